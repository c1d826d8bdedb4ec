import { expect, test } from "vitest";
import { migrate } from "../../src/root/core/moves/manual.js";
import { submitTask } from "../../src/root/core/tasks/submit.js";
import { Scene } from "./scene.js";

const [MOVING, STILL] = [1001, 1002];
const [ONE, TWO, THREE] = [1, 2, 3].map((number) => `127.0.0.${number}:2882`);

const BREACHES = {
  "unit 1002 has no home": (state) => state.copies.delete(STILL),
  "unit 1002 is gone, but has a copy": (state) => state.units.delete(STILL),
  "unit 1002 has no pool": (state) => state.units.update(STILL, { poolId: 1 }),
  "unit 1002 has a copy on an unknown server": (state) => state.copies.update(STILL, { server: "nowhere" }),
  "unit 1002 has an incoming copy, but no move": (state) =>
    state.copies.put({ role: "incoming", unitId: STILL, server: THREE }),
  "unit 1001 has two moves": (state) => state.migrations.put({ ...state.migrations.get(1), id: 2 }),
  "the copies of unit 1001 are not the ends of move 1": (state) => state.migrations.update(1, { phase: "starting" }),
  "the orders of unit 1002 went back": (state) => state.units.update(STILL, { generation: 0 }),
  "task 1 runs away from its unit's home": (state) => state.copies.update(STILL, { server: ONE }),
  [`${TWO} is gone, but holds a unit`]: (state) => state.servers.delete(TWO),
  "pool 1002 is gone, but has units": (state) => state.pools.delete(1002),
  "config 1002 is gone, but has pools": (state) => state.configs.delete(1002),
  "zone z1 runs two plans": (state) => [1, 2].map((id) => state.plans.put({ id, zone: "z1", state: "running" })),
};

test.each(Object.entries(BREACHES))("a command is taken back whole when %s", (fault, breach) => {
  const scene = new Scene(3);
  scene.tenant("db");
  scene.tenant("web", { memoryMb: 2048, serviceMb: 512 });
  scene.run((state) => submitTask(state, { tenant: "web", command: ["forever"], env: {}, memoryMb: 256 }));
  scene.run((state) => migrate(state, MOVING, THREE));
  const records = () => new Set(scene.state.dump().map((record) => JSON.stringify(record)));
  const before = records();
  expect(() => scene.run(breach)).toThrow(`broke an invariant: ${fault}`);
  expect(records()).toEqual(before);
});

test("a move that has ended cannot go on", () => {
  const scene = new Scene(2);
  const [{ id }] = scene.tenant("db");
  scene.run((state) => migrate(state, id, scene.address(2)));
  scene.until(() => scene.moves[0].phase === "done");
  expect(() => scene.run((state) => state.migrations.update(1, { phase: "failed" }))).toThrow("went on after its end");
});
