import fc from "fast-check";
import { expect, test } from "vitest";
import { budgetNode, CORE_CLAIMS } from "../../src/memory/budget.js";
import { gaugesOf, levelsOf, serverAccount, unitAccount } from "../../web/src/server/account.js";

const sum = (parts) => parts.reduce((total, { sizeMb }) => total + sizeMb, 0);
const sizes = ({ parts }) => Object.fromEntries(parts.map(({ label, sizeMb }) => [label, sizeMb]));
const unit = (id, memoryMb, more = {}) => ({ id, tenant: `t${id}`, server: "a:1", memoryMb, serviceMb: 0, ...more });
const task = (id, unitId, grantedMb) => ({ id, unit: unitId, state: "running", grantedMb, heapMb: grantedMb >> 1 });
const server = (more) => ({ address: "a:1", reservedMb: 0, systemUsedMb: {}, ...more });

test("every part is the sum of its parts, and the gauges tile the machine with no gap", () => {
  const size = fc.integer({ min: 1, max: 900 });
  const shapes = fc.array(fc.tuple(size, fc.array(size, { maxLength: 3 }), fc.nat(500)), { maxLength: 5 });
  const property = fc.property(
    fc.integer({ min: 65_536, max: 2 ** 20 }),
    fc.nat(999),
    fc.nat(999),
    shapes,
    (ramMb, keptMb, heldMb, shapes) => {
      const budget = budgetNode(ramMb, Object.values(CORE_CLAIMS));
      const tasks = shapes.flatMap(([, grants], id) =>
        grants.map((grantMb, index) => task(10 * id + index, id, grantMb)),
      );
      const units = shapes.map(([serviceMb, grants, spareMb], id) =>
        unit(
          id,
          grants.reduce((a, b) => a + b, serviceMb + spareMb),
          { serviceMb, heapMb: serviceMb >> 1 },
        ),
      );
      const reservedMb = units.reduce((total, { memoryMb }) => total + memoryMb, heldMb);
      const whole = serverAccount(server({ budget, memoryMb: budget.availableMb - keptMb, reservedMb }), units, tasks);
      const check = (part) => {
        if (part.parts) expect(sum(part.parts)).toBe(part.sizeMb);
        part.parts?.forEach(check);
      };
      check(whole);
      let endMb = 0;
      for (const { part, startMb } of gaugesOf(whole)) {
        expect(startMb).toBe(endMb);
        endMb += part.sizeMb;
      }
      expect(endMb).toBe(ramMb);
    },
  );
  fc.assert(property, { seed: 1500 });
});

test("a unit on its way here is held room, and a server over its capacity shows the overdraft", () => {
  const units = [unit(1, 600), unit(2, 500, { server: "b:1", migratingTo: "a:1" })];
  const account = serverAccount(server({ memoryMb: 1000, reservedMb: 1100 }), units, []);
  expect(sizes(account)).toEqual({ t1: 600, "held for moves": 500, free: -100 });
});

test("a task that borrows a stopped service's memory is not counted twice", () => {
  const stopped = unit(1, 512, { serviceMb: 512, heapMb: 409, state: "stopped" });
  expect(sizes(unitAccount(stopped, [task(7, 1, 128)]))).toEqual({ service: 384, "task 7": 128 });
});

test("the chosen parts are opened, and the largest once a chosen one has gone", () => {
  const units = [unit(1, 100), unit(2, 500)];
  const whole = serverAccount(server({ memoryMb: 1000, reservedMb: 600 }), units, [task(7, 1, 64)]);
  const titles = (chosen) => levelsOf(whole, chosen).map(({ title }) => title);
  expect(titles(["unit 1"])).toEqual(["Capacity", "Unit 1 of t1", "Task 7"]);
  expect(titles(["unit 3", "task 7"])).toEqual(["Capacity", "Unit 2 of t2"]);
});
