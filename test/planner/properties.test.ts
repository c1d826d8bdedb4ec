import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { plan } from "../../src/planner/questions/plan.js";
import { booksOf } from "../../src/planner/rules/books.js";
import { faultsOf } from "../../src/planner/rules/faults.js";
import { demandOf, failedRules } from "../../src/planner/rules/fit.js";
import { loadOf, zoneLoad } from "../../src/planner/rules/load.js";
import { zonesOf } from "../../src/planner/rules/zones.js";
import { encodeZone } from "../../src/planner/search/encode.js";
import { Layout } from "../../src/planner/search/layout.js";
import { address, clusterOf, disguised, exhaustiveFewest, isReached, playSafely, sizeOf } from "./support.js";

/** For a longer hunt: PLANNER_SEED=1 PLANNER_RUNS=10 npx vitest run test/planner/properties */
const seed = Number(process.env.PLANNER_SEED ?? 7);
const scale = Number(process.env.PLANNER_RUNS ?? 1);
const rarely = (value, otherwise = undefined) => fc.nat(9).map((draw) => (draw === 9 ? value : otherwise));
const between = (min, max) => fc.integer({ min, max });

const anyServer = fc.record({
  cpu: fc.constantFrom(8, 8, 10, 12),
  memory: fc.constantFrom("8G", "8G", "12G"),
  maxCpu: fc.constantFrom(undefined, 14),
  logDisk: rarely("5G"),
  dataDisk: rarely("6G"),
  reserved: rarely({ cpu: 1, memory: "1G" }),
  labels: fc.constantFrom(["ssd"], undefined),
  status: fc.nat(19).map((draw) => ["draining", "inactive"][draw - 18]),
});

const anyUnit = fc.record({
  on: fc.nat(11),
  cpu: between(1, 5),
  memory: between(1, 5).map((gib) => `${gib}G`),
  maxCpu: rarely(6),
  logDisk: between(0, 3).map((gib) => `${gib}G`),
  dataDisk: between(0, 3).map((gib) => `${gib}G`),
  tenant: between(1, 9).map((number) => `t${number}`),
  pinned: rarely(true),
  keepData: fc.nat(3).map((draw) => draw === 3),
  runsOn: rarely(["ssd"]),
  migrates: fc.nat(29).map((draw) => draw === 29),
});

const anyGroups = fc.subarray(["a", "b", "c", "d", "e"], { maxLength: 2 });
const anyLoad = fc.option(fc.record({ milliCpu: between(0, 7000), memoryMb: between(0, 5000) }), { freq: 4 });
/** Small, so that its groups keep it off more servers than its size does. */
const anyGroupedUnit = fc
  .tuple(
    anyUnit,
    fc.record({ groups: anyGroups, load: anyLoad, cpu: between(1, 3), memory: fc.constantFrom("1G", "2G") }),
  )
  .map(([unit, more]) => ({ ...unit, ...more }));

/** Most are sound: each unit goes to the first server from its own where it fits. Some are left as they fell. */
function build(servers, units, sound, goal) {
  const entries = servers.map((server, index) => ({
    ...server,
    ...(goal === "replace" && index === 0 && { status: "lost" }),
    units: [],
  }));
  for (const { on, migrates, ...unit } of units) {
    for (let offset = 0; offset < entries.length; offset++) {
      const index = (on + offset) % entries.length;
      entries[index].units.push({
        ...unit,
        migratingTo: migrates ? address(((index + 1) % entries.length) + 1) : undefined,
      });
      if (!sound || faultsOf(clusterOf(...entries)).length === 0) break;
      entries[index].units.pop();
    }
  }
  return clusterOf(...entries);
}

function cases(goal, isGrouped, [fewestServers, mostServers], [fewestUnits, mostUnits]) {
  return fc
    .record({
      servers: fc.array(anyServer, { minLength: fewestServers, maxLength: mostServers }),
      units: fc.array(isGrouped ? anyGroupedUnit : anyUnit, {
        minLength: fewestUnits,
        maxLength: mostUnits,
        size: "max",
      }),
      sound: rarely(false, true),
      tolerancePercent: fc.constantFrom(2, 5, 10, 20),
      room: fc.record({
        cores: between(2, 8),
        gib: between(2, 8),
        tenant: fc.constantFrom("t1", undefined),
        units: between(1, 2),
        ...(isGrouped && { groups: anyGroups }),
      }),
    })
    .map(({ servers, units, sound, tolerancePercent, room: { cores, gib, ...room } }) => {
      const details = { drain: { servers: [address(1)] }, room: { zone: "z1", size: sizeOf(cores, gib), ...room } };
      return [
        { ...build(servers, units, sound, goal), tolerancePercent },
        { goal, ...details[goal] },
      ];
    });
}

function check(arbitrary, numRuns, predicate) {
  fc.assert(
    fc.property(arbitrary, ([cluster, request]) => predicate(cluster, request)),
    { seed, numRuns: numRuns * scale, endOnFailure: true, unbiased: true },
  );
}

function expectTruthful(cluster, request, options) {
  const result = plan(cluster, request, options);
  const end = playSafely(cluster, request, result);
  const fewest = exhaustiveFewest(cluster, request);
  expect(result.status === "done").toBe(isReached(end, request));
  expect(result.lowerBound).toBeLessThanOrEqual(fewest);
  if (result.status === "impossible") expect(fewest).toBe(Number.POSITIVE_INFINITY);
  expect(faultsOf(end).length).toBeLessThanOrEqual(faultsOf(cluster).length);
  return { result, end, fewest };
}

const GOALS = ["balance", "drain", "room", "replace"].flatMap((goal) => [
  [goal, false],
  [goal, true],
]);

describe.each(GOALS)("%s; with groups and loads: %s", (goal, isGrouped) => {
  test("a tiny cluster gets the shortest plan there is, or a proof that there is none", () => {
    check(cases(goal, isGrouped, [2, 3], [1, 6]), 40, (cluster, request) => {
      const { result, fewest } = expectTruthful(cluster, request, {});
      if (faultsOf(cluster).length > 0) return;
      if (Number.isFinite(fewest)) expect([result.moves.length, result.lowerBound]).toEqual([fewest, fewest]);
      else expect(result.status).toBe("impossible");
    });
  });

  test("beyond what it enumerates, plans are safe, and bounds and proofs are true", () => {
    check(cases(goal, isGrouped, [4, 4], [9, 10]), 12, (cluster, request) => {
      expectTruthful(cluster, request, { effort: 0.05 });
    });
  });

  test("planning again moves nothing, and names and order do not matter", () => {
    check(cases(goal, isGrouped, [3, 8], [6, 24]), 10, (cluster, request) => {
      const options = { effort: 0.02 };
      const result = plan(cluster, request, options);
      expect(plan(playSafely(cluster, request, result), request, options).moves).toEqual([]);
      const other = plan(...disguised(cluster, request), options);
      expect([other.moves.length, other.status]).toEqual([result.moves.length, result.status]);
    });
  });

  test("a limit on moves is kept", () => {
    check(cases(goal, isGrouped, [3, 6], [6, 18]), 6, (cluster, request) => {
      const result = plan(cluster, request, { effort: 0.02, maxMoves: 2 });
      expect(result.moves.length).toBeLessThanOrEqual(2);
      expect(result.status === "done").toBe(isReached(playSafely(cluster, request, result), request));
    });
  });
});

test.each([false, true])("the search's arrays agree with the one fit and load rule; groups: %s", (isGrouped) => {
  check(cases("balance", isGrouped, [2, 6], [1, 16]), 200, (cluster, request) => {
    const { zone, problem, items } = encodeZone(zonesOf(cluster)[0], request);
    const layout = new Layout(problem);
    const books = [...booksOf(zone).values()];
    const { weights, average } = zoneLoad(books);
    expect(layout.average).toBeCloseTo(100 * average, 10);
    for (const [server, book] of books.entries()) {
      expect(layout.load[server]).toBeCloseTo(100 * loadOf(book, weights), 10);
      for (const [index, { unit }] of items.entries()) {
        if (unit) expect(layout.fits(server, index)).toBe(failedRules(book, demandOf(unit)).length === 0);
      }
    }
  });
});
