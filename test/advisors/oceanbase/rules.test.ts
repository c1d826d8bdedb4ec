import { describe, expect, test } from "vitest";
import { arrivalsOf } from "../../../src/advisors/oceanbase/accounts.js";
import { ownPlacement } from "../../../src/advisors/oceanbase/placement.js";
import { DEFAULT_SETTINGS } from "../../../src/advisors/oceanbase/queries.js";
import { ownRounds } from "../../../src/advisors/oceanbase/rebalance.js";
import { NO_RESOURCES } from "../../../src/model/resources.js";
import { at, GB, server, survey, sysUnit, transcriptOf, unit } from "./support.js";

/** Each list is one server's units, as [cores, GB of memory, more]. Servers have 100 of each, and no log disk. */
function zoneOf(...lists) {
  const capacity = { milliCpu: 100_000, maxMilliCpu: 100_000, memoryMb: 102_400, logDiskMb: Infinity, dataDiskMb: 100 };
  let id = 1000;
  return {
    tolerancePercent: 5,
    servers: lists.map((_, index) => ({ address: at(index + 1), zone: "z1", status: "active", capacity })),
    units: lists.flatMap((list, index) =>
      list.map(([cpu, memory = cpu, { dataDiskMb = 0, ...more } = {}]) => ({
        id: ++id,
        tenant: `t${id}`,
        server: at(index + 1),
        size: { ...NO_RESOURCES, milliCpu: 1000 * cpu, maxMilliCpu: 1000 * cpu, memoryMb: 1024 * memory, dataDiskMb },
        ...more,
      })),
    ),
  };
}
const times = (count, cpu) => Array.from({ length: count }, () => [cpu]);
const roundOf = (cluster, settings = {}) => ownRounds(cluster, { ...DEFAULT_SETTINGS, ...settings })[0];

describe("OceanBase's own balancer", () => {
  test("evens six and four with one move", () => {
    const round = roundOf(zoneOf(times(6, 10), times(4, 10)));
    expect(round.limit).toBeCloseTo(0.525);
    expect(round.moves).toEqual([{ unit: 1001, from: at(1), to: at(2) }]);
  });

  test("has a relative limit, so it acts inside Ballast's band", () => {
    expect(roundOf(zoneOf(times(11, 2), times(9, 2))).moves).toHaveLength(1);
    expect(roundOf(zoneOf(times(11, 2), times(9, 2)), { server_balance_cpu_mem_tolerance_percent: 11 }).over).toEqual(
      [],
    );
  });

  test("ignores a server far below the average", () => {
    expect(roundOf(zoneOf(times(26, 2), times(26, 2), times(26, 2), times(22, 2))).over).toEqual([]);
  });

  test("stalls where each move would put the destination over", () => {
    expect(roundOf(zoneOf(times(2, 30), [], []))).toMatchObject({ over: [at(1)], moves: [] });
  });

  test("takes ungranted pools first, and neither sys nor a tenant that the destination holds", () => {
    const fixed = [
      [10, 10, { pinned: true }],
      [10, 10, { tenant: "both" }],
    ];
    const cluster = zoneOf(
      [...fixed, [10], [10], [10], [10, 10, { tenant: undefined, pool: "spare" }]],
      [[20, 20, { tenant: "both" }]],
    );
    expect(roundOf(cluster).moves.map((move) => move.unit)).toEqual([1006, 1003]);
  });

  test("puts the data disk before load", () => {
    const cluster = zoneOf(
      [
        [10, 10, { dataDiskMb: 60 }],
        [10, 10, { dataDiskMb: 25 }],
      ],
      [[20, 20, { dataDiskMb: 30 }]],
    );
    expect(roundOf(cluster)).toMatchObject({ by: "dataDisk", limit: 0.8, moves: [{ unit: 1002 }] });
  });
});

describe("OceanBase's own placement", () => {
  const size = { ...NO_RESOURCES, milliCpu: 40_000, maxMilliCpu: 40_000, memoryMb: 5120 };
  const cluster = zoneOf([[10, 60, { tenant: "a" }]], [[50, 10, { tenant: "a" }]]);
  const place = (more) => ownPlacement(cluster, { zone: "z1", size, count: 1, ...more });

  test("prefers room in what the unit needs to the least load", () => expect(place({})).toEqual({ servers: [at(1)] }));

  test("fails with the error that OceanBase gives", () => {
    expect(place({ count: 3 })).toEqual({ error: 4656 });
    expect(place({ owner: "tenant a" })).toEqual({ error: 4734 });
    expect(place({ count: 2, size: { ...size, memoryMb: 50 * 1024 } })).toEqual({ error: 4733 });
  });
});

test("a move that fits only by rounding is found out in bytes", () => {
  const units = [
    sysUnit(1, 1),
    unit(1001, 1002, 2, 1, 0, { memory: 8 * GB - 10, logDisk: 8 * GB }),
    unit(1002, 1004, 1, 1, 8),
  ];
  const found = survey(transcriptOf({ servers: [server(1), server(2, { memory: 8 * GB - 10 })], units }));
  const moves = [
    { unit: 1001, from: at(2), to: at(1) },
    { unit: 1002, from: at(1), to: at(2) },
  ];
  expect(arrivalsOf(found, found.cluster, moves)[1].left.memory).toBe(-10);
});
