import { expect, test } from "vitest";
import { basisOf, changesSince } from "../../src/planner/rules/basis.js";
import { address, clusterOf } from "./support.js";

const saved = (cluster) => JSON.parse(JSON.stringify(basisOf(cluster, ["z1"])));

test("measured data, and other zones, never make a plan stale", () => {
  const before = clusterOf({ dataDisk: "50G", units: [{ dataDisk: "1G" }] }, { zone: "z2" });
  const now = clusterOf({ dataDisk: "40G", units: [{ dataDisk: "9G" }] }, { zone: "z2", units: [1] });
  expect(changesSince(saved(before), now)).toEqual([]);
});

test("each change of a server is named", () => {
  const now = clusterOf({ status: "draining" }, { memory: "12G" }, { address: address(9) });
  expect(changesSince(saved(clusterOf([], [], [])), now)).toEqual([
    `server ${address(1)} was active and is now draining`,
    `server ${address(2)} was resized from 10 CPU / 10G to 10 CPU / 12G`,
    `server ${address(3)} is gone`,
    `server ${address(9)} was added`,
  ]);
});

test("each change of a unit is named", () => {
  const now = clusterOf([2, { migratingTo: address(2) }, { id: 9 }, { pinned: true }], [1]);
  expect(changesSince(saved(clusterOf([1, 1, 1, 1, 1], [])), now)).toEqual([
    "unit 1 was resized from 1 CPU / 1G to 2 CPU / 2G",
    `unit 2 is moving to ${address(2)}`,
    "unit 3 is gone",
    "unit 4 is now pinned",
    `unit 5 moved from ${address(1)} to ${address(2)}`,
    "unit 9 was added",
  ]);
});
