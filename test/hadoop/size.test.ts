import fc from "fast-check";
import { expect, test } from "vitest";
import { proposeSettings } from "../../src/hadoop/yarn/size.js";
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
      const { files, nodeMb, reserved, containers } = proposeSettings({ ...node, cores, scheduler });
      const report = check(
        { ...files["yarn-site.xml"], ...files["mapred-site.xml"] },
        { hadoop, physicalMb: node.physicalMb },
      );
      expect(report.findings).toEqual([]);
      expect(report.containers).toMatchObject(containers.map((container) => ({ ...container, lostMb: 0 })));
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
