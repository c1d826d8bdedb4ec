import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../enforcement/cluster.js";
import { percentile } from "../figures.js";
import { Fleet, tenantEntry } from "./fleet.js";

export const UNITS_PER_SERVER = 20;
const UNITS_PER_TENANT = 10;
const TENANTS_PER_REQUEST = 1000;
const SETTLE_MS = 5000;
const QUIET_MS = 10_000;
const SCRAPES = 10;
const CALLS_PER_SECOND = 200;
const STATUS_EVERY_MS = 1000;
const LONGEST_WATCH_MS = 30_000;
/** Servers that join empty, which gives the balancer work. */
const NEW_SERVERS_SHARE = 0.04;

async function fill(fleet: Fleet, tenantCount: number) {
  for (let first = 0; first < tenantCount; first += TENANTS_PER_REQUEST) {
    const numbers = Array.from({ length: TENANTS_PER_REQUEST }, (_, offset) => first + offset);
    const entries = numbers.map((number) => [`t${number}`, tenantEntry(number, UNITS_PER_TENANT, true)]);
    await fleet.api.call("/v1/apply", { tenants: Object.fromEntries(entries) });
  }
  await fleet.untilRunning(tenantCount * UNITS_PER_TENANT);
}

async function measureQuiet(fleet: Fleet) {
  await sleep(SETTLE_MS);
  const [beganAt, cpuBeforeMs] = [performance.now(), fleet.rootCpuMs()];
  let memoryMb = 0;
  for (; performance.now() < beganAt + QUIET_MS; await sleep(250))
    memoryMb = Math.max(memoryMb, fleet.rootMemoryMb("VmRSS"));
  return { memoryMb, cores: (fleet.rootCpuMs() - cpuBeforeMs) / (performance.now() - beganAt) };
}

async function measureScrapes(fleet: Fleet) {
  const timed = async (path: string) => {
    const beganAt = performance.now();
    await fleet.api.send(path);
    return performance.now() - beganAt;
  };
  const [scrapes, calls] = [[], []];
  const caller = setInterval(() => calls.push(timed("/v1/parameters")), 10);
  while (scrapes.length < SCRAPES) scrapes.push(await timed("/metrics"));
  clearInterval(caller);
  const series = String(await fleet.api.send("/metrics")).match(/^[a-z]/gm).length;
  return { series, medianMs: percentile(scrapes, 0.5), callsP99Ms: percentile(await Promise.all(calls), 0.99) };
}

async function measureRestart(fleet: Fleet) {
  const { epoch } = await fleet.askAgents();
  const killedAt = Date.now();
  await fleet.killRoot();
  await fleet.startRoot();
  const answersMs = Date.now() - killedAt;
  const { settledAt } = await until(async () => {
    const agents = await fleet.askAgents();
    return agents.epoch > epoch && agents.isSettled && agents;
  });
  return { answersMs, settledMs: settledAt - killedAt };
}

/** Calls go out on a schedule and are timed from when they were due, so a stall counts against all that it delays. */
function startSmallCalls(fleet: Fleet, tenantCount: number) {
  const kinds = [
    () => fleet.api.send("/v1/events?limit=10"),
    () => fleet.api.send("/v1/parameters"),
    (number: number) => fleet.api.send("/v1/tasks", { tenant: `t${number % tenantCount}`, command: ["true"] }),
  ];
  const calls = [];
  const beganAt = Date.now();
  const nextDueAt = () => beganAt + (1000 * calls.length) / CALLS_PER_SECOND;
  const timer = setInterval(() => {
    while (nextDueAt() <= Date.now()) {
      const at = nextDueAt();
      const answer = kinds[calls.length % kinds.length](calls.length);
      calls.push(
        answer.then(
          () => ({ at, tookMs: Date.now() - at }),
          (error) => ({ error }),
        ),
      );
    }
  }, 1);
  return () => {
    clearInterval(timer);
    return Promise.all(calls);
  };
}

/** Polls as a console does. The time begins one poll early, so that it takes in the start of the planning. */
async function watchPlanning(fleet: Fleet) {
  let [from, to] = [Date.now(), undefined];
  for (const deadline = from + 3 * LONGEST_WATCH_MS; Date.now() < deadline; await sleep(STATUS_EVERY_MS)) {
    const askedAt = Date.now();
    const { zones } = await fleet.api.call("/v1/status?limit=0");
    const isPlanning = zones.some(({ balancer }) => balancer === "planning");
    if (isPlanning || to) to = Date.now();
    else from = askedAt;
    if (to && (!isPlanning || to - from > LONGEST_WATCH_MS)) return { from, to };
  }
  throw new Error("the balancer was never seen planning");
}

async function measurePlanning(fleet: Fleet, servers: number, tenantCount: number) {
  await fleet.addServers(servers * NEW_SERVERS_SHARE);
  const stopCalls = startSmallCalls(fleet, tenantCount);
  const { from, to } = await watchPlanning(fleet).finally(stopCalls);
  const calls = await stopCalls();
  const failed = calls.find(({ error }) => error);
  if (failed) throw failed.error;
  const times = calls.flatMap(({ at, tookMs }) => (at >= from && at <= to ? [tookMs] : []));
  const [medianMs, p99Ms, longestMs] = [0.5, 0.99, 1].map((share) => percentile(times, share));
  return { planningMs: to - from, calls: times.length, medianMs, p99Ms, longestMs };
}

/** One zone, with a running service in every unit. */
export function measureSize(etcdUrls: string[] | undefined, servers: number, withPlanning: boolean) {
  return Fleet.during(etcdUrls, async (fleet) => {
    const tenantCount = (servers * UNITS_PER_SERVER) / UNITS_PER_TENANT;
    await fleet.addServers(servers);
    await fill(fleet, tenantCount);
    const quiet = await measureQuiet(fleet);
    const scrapes = await measureScrapes(fleet);
    const restart = await measureRestart(fleet);
    if (withPlanning) await sleep(SETTLE_MS);
    const planning = withPlanning ? await measurePlanning(fleet, servers, tenantCount) : undefined;
    return {
      quiet,
      scrapes,
      restart,
      planning,
      peakMb: fleet.rootMemoryMb("VmHWM"),
      inactive: await fleet.timesInactive(),
    };
  });
}
