import fc from "fast-check";
import { expect, test } from "vitest";
import { budgetNode, budgetService, CORE_CLAIMS } from "../../src/memory/budget.js";

const { cldb, mfs, os, warden, zk } = CORE_CLAIMS;

test.each([
  [192, 1500, "max"],
  [64, 655, "percent"],
  [16, 256, "min"],
])("zk on %i GB gets %i MB by %s", (gigabytes, memoryMb, rule) => {
  expect(budgetService(zk, gigabytes * 1024)).toMatchObject({ memoryMb, rule });
});

test("the 64 GB node leaves 30039 MB", () => {
  const budget = budgetNode(65536, Object.values(CORE_CLAIMS));
  expect(budget.services.map(({ memoryMb }) => memoryMb)).toEqual([4000, 22937, 750, 1000, 4000, 655, 655]);
  expect(budget).toMatchObject({ servicesMb: 33997, marginMb: 1500, marginRule: "fixed", availableMb: 30039 });
});

test("the minimum wins where the bounds cross", () => {
  expect(budgetService({ name: "a", percent: 50, minMb: 900, maxMb: 100 }, 4096)).toMatchObject({
    memoryMb: 900,
    rule: "min",
  });
});

test("a fractional percent loses no megabyte to binary arithmetic", () => {
  expect(budgetService({ name: "a", percent: 2.3 }, 3000).memoryMb).toBe(69);
  expect(budgetService({ name: "a", percent: 0.57 }, 10000).memoryMb).toBe(57);
});

test("only a node with a critical service keeps a margin", () => {
  expect(budgetNode(65536, [mfs, os, warden]).marginMb).toBe(0);
  expect(budgetNode(65536, [cldb, os, warden]).marginMb).toBe(1500);
});

test.each([
  [4000, 1000],
  [6143, 1535],
  [6144, 1500],
])("services of %i MB keep a margin of %i", (minMb, marginMb) => {
  expect(budgetNode(65536, [{ name: "a", minMb, critical: true }]).marginMb).toBe(marginMb);
});

test("every megabyte is accounted for", () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 2 ** 24 }), fc.subarray(Object.values(CORE_CLAIMS)), (physicalMb, claims) => {
      const { services, marginMb, availableMb } = budgetNode(physicalMb, claims);
      expect(services.reduce((sum, { memoryMb }) => sum + memoryMb, marginMb + availableMb)).toBe(physicalMb);
    }),
    { seed: 1 },
  );
});
