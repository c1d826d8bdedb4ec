import fc from "fast-check";
import { expect, test } from "vitest";
import { proposeSettings } from "../../../src/advisors/hadoop/yarn/size.js";
import { check } from "./support.js";

test("a proposal passes the check, wastes nothing, and has heaps of 75 to 80%", () => {
  const hardware = fc.oneof(
    fc.record({ physicalMb: fc.integer({ min: 1024, max: 8192 }), services: fc.constant([]) }),
    fc.record({
      physicalMb: fc.integer({ min: 16_384, max: 2 ** 21 }),
      services: fc.subarray(["datanode", "hbregion", "mfs", "zk"]),
    }),
  );
  const property = fc.property(
    hardware,
    fc.integer({ min: 1, max: 192 }),
    fc.constantFrom("fair", "capacity"),
    fc.constantFrom("2.7", "3.4.1"),
    (node, cores, scheduler, hadoop) => {
      const { files, nodeMb, reserved, containers, sparkContainers } = proposeSettings({ ...node, cores, scheduler });
      const report = check(Object.assign({}, ...Object.values(files)), { hadoop, physicalMb: node.physicalMb });
      expect([report.findings, report.unknown]).toEqual([[], []]);
      expect(report.containers).toMatchObject(
        [...containers, ...sparkContainers].map((container) => ({ ...container, lostMb: 0 })),
      );
      for (const { heapMb, grantedMb } of containers)
        expect(Math.abs(heapMb / grantedMb - 0.775)).toBeLessThanOrEqual(0.0251);
      expect(reserved.reduce((total, { memoryMb }) => total + memoryMb, nodeMb)).toBeLessThanOrEqual(node.physicalMb);
    },
  );
  fc.assert(property, { seed: 6, numRuns: 80 });
});

test("services that leave no room are refused, with their sizes", () => {
  expect(() => proposeSettings({ physicalMb: 8192, cores: 4, services: ["drill"] })).toThrow("drill-bits 12288");
});

test.each([
  [65_536, 16, "capacity", { askedMb: 13_824, heapMb: 12_568, vcores: 4, perNode: 4 }],
  [65_536, 16, "fair", { askedMb: 18_432, heapMb: 16_757, vcores: 5, perNode: 3 }],
  [262_144, 16, "capacity", { askedMb: 31_232, heapMb: 28_393, vcores: 2, perNode: 8 }],
  [4096, 4, "capacity", { askedMb: 2048, heapMb: 1664, vcores: 2, perNode: 1 }],
  [2048, 2, "capacity", undefined],
])("%i MB and %i cores under %s get the executor %j", (physicalMb, cores, scheduler, executor) => {
  const { sparkContainers } = proposeSettings({ physicalMb, cores, scheduler, services: [] });
  expect(sparkContainers.at(-1)).toEqual(executor && expect.objectContaining(executor));
});
