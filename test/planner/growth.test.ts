import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_RESOURCES } from "../../src/model/resources.js";
import { ask } from "../../src/planner/questions/ask.js";
import { plan } from "../../src/planner/questions/plan.js";
import { faultsOf } from "../../src/planner/rules/faults.js";
import { afterMoves, Replay } from "../../src/planner/rules/replay.js";

const sized = (memoryMb) => ({ ...NO_RESOURCES, milliCpu: 1, maxMilliCpu: 1, memoryMb });
const servers = ["a:1", "b:1", "c:1"].map((address) => ({
  address,
  zone: "z",
  status: "active",
  capacity: { ...sized(16), milliCpu: 99, maxMilliCpu: 99 },
}));
const door = {
  nameOf: String,
  plan: async (cluster, request, { maxMoves }) => plan(cluster, request, { maxMoves, effort: 0.05 }),
};

const clusters = fc
  .tuple(
    fc.integer({ min: 1, max: 2 }),
    fc.array(fc.tuple(fc.nat(2), fc.integer({ min: 2, max: 9 })), { minLength: 2, maxLength: 4 }),
  )
  .map(([count, others]) => {
    const own = Array.from({ length: count }, (_, home) => ["grows", home, 4]);
    const units = [...own, ...others.map((other, index) => [`t${index}`, ...other])].map(
      ([tenant, home, memoryMb], id) => {
        return { id, tenant, server: servers[home].address, size: sized(memoryMb), pinned: false, keepData: true };
      },
    );
    return { servers, units, tolerancePercent: 5 };
  })
  .filter((cluster) => faultsOf(cluster).length === 0);

function anyLayoutHolds(units, placed = []) {
  if (faultsOf({ servers, units: placed }).length > 0) return false;
  const next = units[placed.length];
  return !next || servers.some(({ address }) => anyLayoutHolds(units, [...placed, { ...next, server: address }]));
}

test("a growth plan is safe wave by wave and makes the room, and impossible means that no layout has it", async () => {
  const seen = new Set();
  const property = fc.asyncProperty(clusters, fc.integer({ min: 6, max: 16 }), async (cluster, memory) => {
    const report = await ask(cluster, { goal: "room", grow: "grows", memory: `${memory}M` }, door);
    const grown = ({ units }) =>
      units.map((unit) => (unit.tenant === "grows" ? { ...unit, size: sized(memory) } : unit));
    seen.add(`${report.status} ${Math.min(2, report.moves.length)}`);
    if (report.status === "impossible") expect(anyLayoutHolds(grown(cluster))).toBe(false);
    if (report.status !== "done") return;
    const replay = new Replay(cluster);
    for (const wave of new Set(report.moves.map((move) => move.wave))) {
      const moves = report.moves.filter((move) => move.wave === wave);
      for (const move of moves) replay.start(move);
      for (const move of moves) replay.finish(move);
    }
    expect(faultsOf({ servers, units: grown(afterMoves(cluster, report.moves)) })).toEqual([]);
    expect(report.moves.length).toBeGreaterThanOrEqual(report.lowerBound);
  });
  await fc.assert(property, { seed: 4624, numRuns: 200 });
  expect([...seen]).toEqual(expect.arrayContaining(["done 0", "done 1", "done 2", "impossible 0"]));
});
