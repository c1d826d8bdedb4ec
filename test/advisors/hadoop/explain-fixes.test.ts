import fc from "fast-check";
import { expect, test } from "vitest";
import {
  containerOf,
  faultsOf,
  grantOf,
  MAXIMUM,
  MINIMUM,
  MOST_VCORES,
  NODE,
  NODE_VCORES,
  ROLES,
} from "./explain-cluster.js";
import { explain, valuesOf } from "./explain-support.js";

const RUNS = Number(process.env.PROPERTY_RUNS ?? 400);

const size = fc.oneof(
  fc.constantFrom(512, 768, 1024, 1536, 2048, 4096, 5120, 8192, 10_240, 16_384),
  fc.integer({ min: 300, max: 20_000 }),
);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const seldom = (arbitrary) => fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, arbitrary);
const sized = size.map((mb) => `${mb}m`);
const small = fc.constantFrom("64m", "384m", "512m", "1024m", "2048m");

function keysOf(role: string) {
  const [first, second, vcores] = ROLES[role];
  const process = role.replace("flink-", "");
  const options =
    process === "jobmanager"
      ? ["heap.size", "off-heap.size"]
      : ["task.heap.size", "managed.size", "task.off-heap.size", "framework.heap.size"];
  const own = role.startsWith("flink")
    ? {
        [first]: fc.option(sized, { nil: undefined, freq: 8 }),
        [`${process}.memory.flink.size`]: seldom(sized),
        ...Object.fromEntries(options.map((option) => [`${process}.memory.${option}`, seldom(small)])),
      }
    : role.startsWith("spark")
      ? { [first]: maybe(sized), [second]: seldom(small) }
      : { [first]: size, [second]: maybe(size.map((mb) => `-Xmx${mb}m`)) };
  return { ...own, [vcores]: seldom(fc.integer({ min: 1, max: 12 })) };
}

const JOBS = [
  ["am", "map", "reduce"],
  ["tez-am", "tez-task"],
  ["tez-am", "hive-tez"],
  ["spark-am", "spark-executor"],
  ["spark-driver", "spark-executor"],
  ["flink-jobmanager", "flink-taskmanager"],
];

const worlds = fc.constantFrom(...JOBS).chain((roles) => {
  const byRole = (arbitrary) => fc.record(Object.fromEntries(roles.map((role) => [role, arbitrary])));
  return fc.record({
    roles: fc.constant(roles),
    dumps: fc.boolean(),
    overMb: byRole(maybe(fc.integer({ min: 1, max: 3000 }))),
    reservedMb: byRole(seldom(size)),
    settings: fc.record({
      [MINIMUM]: fc.constantFrom(128, 256, 512, 1024),
      [MAXIMUM]: fc.oneof(size, fc.constant(65_536)),
      [NODE]: fc.oneof(size, fc.constant(65_536)),
      [MOST_VCORES]: fc.constantFrom(4, 32),
      [NODE_VCORES]: fc.constantFrom(2, 8),
      "spark.memory.offHeap.size": seldom(small),
      "spark.executor.pyspark.memory": seldom(small),
      "tez.runtime.io.sort.mb": seldom(size),
      ...Object.assign({}, ...roles.map(keysOf)),
    }),
  });
});

/** A program's hunger is known only where it runs: one that is refused is taken to be modest. */
function jobOf({ roles, dumps, overMb, reservedMb, settings }) {
  const job = { roles, dumps, nativeMb: {}, reservedMb: {} };
  const stopped = faultsOf(job, settings).filter(({ id }) => !id.endsWith("killed"));
  for (const role of roles.filter((role) => !stopped.some((fault) => fault.role === role))) {
    const { askMb, heapMb, filledMb = heapMb } = containerOf(role, settings) as { askMb; heapMb; filledMb? };
    if (overMb[role]) job.nativeMb[role] = Math.max(0, grantOf(askMb, settings) + overMb[role] - filledMb);
    job.reservedMb[role] = reservedMb[role];
  }
  return job;
}

/** Makes the changes, and meets what the fix says that it needs. */
function applied(fix, settings) {
  const after = { ...settings, ...valuesOf(fix) };
  for (const { key, atLeast = 0, atMost = Number.POSITIVE_INFINITY } of fix.needs ?? [])
    after[key] = Math.min(atMost, Math.max(atLeast, Number(after[key] ?? 100)));
  return after;
}

/** Whether a doubt that the fix names is well founded here. */
function isWarnedOf(clause: string, role: string, settings) {
  const set = (pattern: RegExp) =>
    Object.keys(settings).some((key) => pattern.test(key) && settings[key] !== undefined);
  if (/Python memory adds/.test(clause)) return set(/offHeap|pyspark/);
  if (/memoryOverhead is set/.test(clause)) return set(/memoryOverhead|offHeap|pyspark/);
  if (/any other \w+.memory size is set|jvm-overhead.min or its fraction/.test(clause))
    return set(/manager\.memory\.(?!process)/);
  if (/the heap's size/.test(clause))
    return (
      settings[ROLES[role][1]] !== undefined || grantOf(settings[ROLES[role][0]], settings) !== settings[ROLES[role][0]]
    );
  return /YARN grants the/.test(clause);
}

test("every fix, applied, ends the fault and raises no other", async () => {
  const tried = new Set<string>();
  const property = fc.asyncProperty(worlds, async (world) => {
    const { settings } = world;
    // Flink reports one contradiction at a time, and these two would hide a second.
    fc.pre(!(settings["taskmanager.memory.flink.size"] && settings["taskmanager.memory.task.heap.size"]));
    const job = jobOf(world);
    const before = faultsOf(job, settings);
    for (const fault of before.filter(({ hidden }) => !hidden)) {
      const findings = await explain(fault.log);
      expect(findings, fault.log).toMatchObject([{ severity: "error" }]);
      const [finding] = findings;
      const fix = finding.alternatives?.find(({ role }) => role === fault.role) ?? finding;
      expect(finding.role ?? fault.role).toBe(fault.role);
      expect(fix.changes, fault.log).toBeDefined();
      if (fix.unknown?.some((clause) => isWarnedOf(clause, fault.role, settings))) continue;
      const others = before.filter((other) => other !== fault).map(({ id }) => id);
      const after = faultsOf(job, applied(fix, settings)).filter(({ id }) => !others.includes(id));
      expect(after, `${fault.log}\n${fix.fix}`).toEqual([]);
      tried.add(fault.id);
    }
  });
  await fc.assert(property, { seed: 11, numRuns: RUNS });
  for (const role of Object.keys(ROLES))
    expect([...tried]).toEqual(expect.arrayContaining([`${role} refused`, `${role} killed`]));
});

test("the share for AMs, raised as told, lets the waiting job start", async () => {
  const limitOf = (queueMb, share) => Math.ceil((queueMb * share) / 1024) * 1024;
  const property = fc.asyncProperty(
    fc.integer({ min: 2, max: 2000 }),
    fc.integer({ min: 1, max: 16 }),
    fc.integer({ min: 1, max: 16 }),
    async (queueGb, runningGb, askedGb) => {
      const [queueMb, eachMb, askedMb] = [queueGb, runningGb, askedGb].map((gigabytes) => gigabytes * 1024);
      const limitMb = limitOf(queueMb, 0.1);
      // The first AM always starts.
      const usedMb = eachMb * Math.max(1, Math.floor(limitMb / eachMb));
      fc.pre(usedMb + askedMb > limitMb && 2 * (usedMb + askedMb) <= queueMb);
      const [asked, limit, used] = [askedMb, limitMb, usedMb].map((mb) => `<memory:${mb}, vCores:1>`);
      const [finding] = await explain(
        `Queue's AM resource limit exceeded. Details : AM Resource Request = ${asked}; Queue Resource Limit for AM = ${limit}; User AM Resource Limit of the queue = ${limit}; Queue AM Resource Usage = ${used};`,
      );
      const share = Number(finding.changes[0].value);
      expect(limitOf(queueMb, share)).toBeGreaterThanOrEqual(usedMb + askedMb);
      expect(share).toBeLessThanOrEqual(0.5);
    },
  );
  await fc.assert(property, { seed: 12, numRuns: RUNS });
});
