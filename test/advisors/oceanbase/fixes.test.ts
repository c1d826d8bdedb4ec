// Every yes and every script, carried out before the referee, ends the fault and raises no other.
import fc from "fast-check";
import { expect, test } from "vitest";
import { requireUnits } from "../../../src/advisors/oceanbase/advice/ask.js";
import { InputError } from "../../../src/model/errors.js";
import { parseMilliCpu, parseSizeMb } from "../../../src/model/quantities.js";
import { drain, exportOf, failover, room } from "./asking.js";
import { Referee } from "./referee.js";
import { GB, MB, server, survey, unit } from "./support.js";

const RUNS = { seed: Number(process.env.SEED ?? 1235), numRuns: Number(process.env.RUNS ?? 100) };
const CONFIGS = [
  [1, 1, 6, 18],
  [2, 4, 8, 12],
  [2, 4, 8, 12],
  [5, 5, 14, 30],
];
const rarely = (arbitrary) =>
  fc.option(arbitrary, { freq: 2, nil: undefined }).chain((value) => fc.constantFrom(value, undefined));

/** Tenants are placed at random, and left out where they do not fit. */
function worldOf({ zoneCount, perZone, sizes, tenants, trouble, hasReadOnly, ...settings }) {
  const zones = ["z1", "z2", "z3"].slice(0, zoneCount);
  const servers = zones.flatMap((zone, row) =>
    Array.from({ length: perZone }, (_, column) => {
      const scale = sizes[3 * row + column];
      return server(10 * (row + 1) + column, {
        zone,
        cpu: 4 + scale,
        memory: (10 + 3 * scale) * GB,
        logDisk: (30 + 7 * scale) * GB,
      });
    }),
  );
  const sys = zones.map((_, row) => unit(row + 1, 1, 10 * (row + 1), 1, 5, { config: 1, logDisk: 5 * GB }));
  const world = {
    ...settings,
    servers,
    units: sys,
    readOnlyZone: hasReadOnly && zoneCount > 1 ? zones.at(-1) : undefined,
  };
  for (const [index, { config, unitNum, start, isUngranted }] of tenants.entries()) {
    const [cpu, maxCpu, memoryGb, logGb] = CONFIGS[config];
    const more = { maxCpu, logDisk: logGb * GB, config: 1001 + config, pool: 1001 + index };
    const own = zones.flatMap((_, row) =>
      Array.from({ length: Math.min(unitNum, perZone) }, (_, nth) => {
        const host = 10 * (row + 1) + ((start + row + nth) % perZone);
        return unit(
          1001 + 10 * index + 2 * row + nth,
          isUngranted ? null : 1002 + 2 * index,
          host,
          cpu,
          memoryGb,
          more,
        );
      }),
    );
    const referee = new Referee(world);
    if (own.every((each) => referee.hasRoom(referee.server(each.address), each))) world.units.push(...own);
  }
  if (trouble) Object.assign(servers[trouble.index % servers.length], trouble.state);
  return world;
}

const worlds = fc
  .record({
    zoneCount: fc.constantFrom(1, 2, 3, 3),
    perZone: fc.constantFrom(1, 2, 3, 3),
    sizes: fc.array(fc.integer({ min: 2, max: 12 }), { minLength: 9, maxLength: 9 }),
    tenants: fc.array(
      fc.record({
        config: fc.nat(3),
        unitNum: fc.constantFrom(1, 1, 2),
        start: fc.nat(2),
        isUngranted: rarely(fc.constant(true)),
      }),
      { minLength: 2, maxLength: 4 },
    ),
    trouble: fc.option(
      fc.record({
        index: fc.nat(8),
        state: fc.constantFrom(
          { status: "INACTIVE" },
          { status: "INACTIVE" },
          { status: "DELETING" },
          { blockTime: "2025-03-01 09:30:00" },
        ),
      }),
      { freq: 2 },
    ),
    hasReadOnly: rarely(fc.constant(true)),
    hardLimit: fc.constantFrom(100, 200),
    floor: fc.constantFrom(5 * GB, 5 * GB, 2 * GB),
    memstoreFill: fc.constantFrom(0.125, 0.75),
    frozenTenant: rarely(fc.constant(1002)),
    rereplicates: fc.constantFrom(true, true, true, false),
  })
  .map(worldOf)
  // A cluster whose sys tenant has stopped answers no query.
  .filter((world) => new Referee(world).serves(1));

/** Views and columns that an export may lack. */
const GAPS = [
  ...[
    "DBA_OB_UNITS",
    "GV$OB_UNITS",
    "DBA_OB_TENANTS",
    "DBA_OB_RESOURCE_POOLS",
    "DBA_OB_UNIT_CONFIGS",
    "GV$OB_MEMSTORE",
  ],
  ...[
    "LOCALITY",
    "UNIT_CONFIG_ID",
    "LOG_DISK_CAPACITY",
    "LOG_DISK_ASSIGNED",
    "LOG_DISK_SIZE",
    "CPU_ASSIGNED_MAX",
    "MAX_CPU",
    "UNIT_ID",
  ],
];
const gaps = fc.oneof(fc.constant([]), fc.subarray(GAPS, { maxLength: 4 }));
const shuffles = fc
  .nat()
  .map((seed) => (list) => fc.sample(fc.shuffledSubarray(list, { minLength: list.length }), { seed, numRuns: 1 })[0]);

/** Checks a property on seeded cases, and that they reach each kind of answer. Input may be refused only if it has gaps. */
async function holds(question, kinds, check) {
  const seen = new Set();
  const property = fc.asyncProperty(worlds, gaps, shuffles, question, async (world, lacks, shuffle, asked) => {
    try {
      seen.add(
        await check(
          {
            world,
            isWhole: lacks.length === 0,
            text: exportOf(world, lacks),
            referee: () => new Referee(world, shuffle),
          },
          asked,
        ),
      );
    } catch (error) {
      if (!(error instanceof InputError && lacks.length > 0)) throw error;
    }
  });
  await fc.assert(property, RUNS);
  expect([...seen]).toEqual(expect.arrayContaining(kinds));
}

/** Asks again with the sizes that a refusal names, which must then be refused for no size. */
async function withLeastSizes(text, question) {
  const first = await room(text, question);
  const flags = [...(/passes is (.*)/.exec(first.reason ?? "")?.[1] ?? "").matchAll(/--([\w-]+) (\S+)/g)];
  if (flags.length === 0) return [question, first];
  const sizes = flags.map(([, flag, value]) =>
    flag === "cpu" ? [flag, parseMilliCpu(value)] : [flag.replace("-d", "D"), parseSizeMb(value)],
  );
  const mended = { ...question, ...Object.fromEntries(sizes) };
  const second = await room(text, mended);
  expect(second.reason ?? "").not.toMatch(/4659|1235/);
  return [mended, second];
}

const [cpus, memories] = [
  fc.constantFrom(500, 1000, 2000, 6000),
  fc.constantFrom(512, 2048, 5120, 7168, 12_288, 20_480),
];

test("a new pool is created after the script, and before it gets the error that is named", () =>
  holds(
    fc.record({
      cpu: cpus,
      memory: memories,
      logDisk: rarely(fc.constantFrom(1024, 40_960)),
      units: fc.constantFrom(1, 1, 2),
    }),
    ["now", "after moves", "unsure", "no"],
    async ({ world, isWhole, text, referee }, first) => {
      const zones = [...new Set(world.servers.map(({ zone }) => zone))];
      const create = (judge, { cpu, memory, logDisk = 3 * memory, units }) =>
        Referee.errorOf(() =>
          judge.createPool(
            { cpu: cpu / 1000, maxCpu: cpu / 1000, memory: memory * MB, logDisk: logDisk * MB },
            zones,
            units,
          ),
        );
      if (isWhole) expect((await room(text, first)).oceanbase.error?.code).toBe(create(referee(), first));
      const [question, answer] = await withLeastSizes(text, first);
      if (answer.status !== "done") return answer.unchecked ? "unsure" : "no";
      const judge = referee();
      expect(Referee.errorOf(() => judge.run(answer.script)) ?? create(judge, question)).toBeUndefined();
      return answer.moves.length > 0 ? "after moves" : "now";
    },
  ));

test("a growth script gives the tenant its size and number, and changes no other unit's", () =>
  holds(
    fc.record({
      cpu: rarely(cpus),
      memory: memories,
      units: rarely(fc.constant(2)),
      zone: rarely(fc.constant(["z1"])),
    }),
    ["ALTER RESOURCE UNIT", "CREATE RESOURCE UNIT", "SPLIT", "unsure", "no"],
    async ({ world, text, referee }, first) => {
      const tenant = world.units.find((each) => each.tenant > 1)?.tenant;
      if (!tenant) return "no tenant";
      const [{ cpu, memory, units, zone }, answer] = await withLeastSizes(text, { ...first, grow: String(tenant) });
      if (answer.status !== "done") return answer.unchecked ? "unsure" : "no";
      if (answer.provisos.some((text) => text.includes("ungranted")) && world.units.some((each) => !each.tenant))
        return "proviso";
      const judge = referee();
      expect(Referee.errorOf(() => judge.run(answer.script, tenant))).toBeUndefined();
      const isAsked = (each) => each.tenant === tenant && (zone?.includes(judge.zoneOf(each)) ?? true);
      for (const each of judge.units) {
        const before =
          world.units.find(({ id }) => id === each.id) ?? world.units.find((other) => other.tenant === tenant);
        const wanted = isAsked(each) ? { cpu: cpu ? cpu / 1000 : before.cpu, memory: memory * MB } : before;
        expect([each.cpu, each.memory, each.logDisk]).toEqual([wanted.cpu, wanted.memory, before.logDisk]);
      }
      expect(judge.units.filter((each) => isAsked(each) && judge.zoneOf(each) === "z1").length).toBeGreaterThanOrEqual(
        units ?? 1,
      );
      return ["SPLIT", "CREATE RESOURCE UNIT", "ALTER RESOURCE UNIT"].find((words) => answer.script.includes(words));
    },
  ));

test("a drain script runs to its end, and leaves the servers empty if it says so", () =>
  holds(
    fc.array(fc.nat(8), { minLength: 1, maxLength: 2 }),
    ["by hand", "deleted", "by hand, then deleted", "no"],
    async ({ world, text, referee }, picks) => {
      const troubled = world.servers.find(({ status }) => status !== "ACTIVE");
      const servers = [
        ...new Set(picks.map((pick) => ((pick % 2 && troubled) || world.servers[pick % world.servers.length]).address)),
      ];
      requireUnits(survey(text), "drain");
      const { status, reason = "", script } = await drain(text, ...servers);
      if (/does not show/.test(reason)) return "unsure";
      const judge = referee();
      expect(Referee.errorOf(() => judge.run(script))).toBeUndefined();
      if (status !== "done") return "no";
      expect(judge.units.filter(({ address }) => servers.includes(address))).toEqual([]);
      return [/^ALTER SYSTEM MIGRATE/m.test(script) && "by hand", /^ALTER SYSTEM DELETE/m.test(script) && "deleted"]
        .filter(Boolean)
        .join(", then ");
    },
  ));

test("a server that can be lost leaves every tenant serving, and its units are rebuilt in any order", () =>
  holds(fc.nat(8), ["done", "stops", "noRoom"], async ({ world, isWhole, text, referee }, pick) => {
    const { address } = world.servers[pick % world.servers.length];
    requireUnits(survey(text), "failover");
    const { status, servers } = failover(text, address);
    const [judge, [{ replicas }]] = [referee(), servers];
    judge.server(address).status = "INACTIVE";
    const allServe = judge.units.every(({ tenant }) => !tenant || judge.serves(tenant));
    if (isWhole && replicas.stops.length > 0) expect(allServe).toBe(false);
    const error = Referee.errorOf(() => judge.evacuate(address));
    if (status === "done") expect([allServe, error]).toEqual([true, undefined]);
    return status === "done" ? status : replicas.stops.length > 0 ? "stops" : replicas.rebuild;
  }));
