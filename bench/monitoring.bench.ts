// What scraping costs a root service of 5,000 servers and 100,000 units, and what it costs other callers.
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "remeda";
import { Fleet, tenantEntry } from "./fleet/fleet.js";

const [SERVERS, TENANTS, UNITS_PER_TENANT, TENANTS_PER_REQUEST] = [5000, 10_000, 10, 20];
const SCRAPES = 10;
const TARGET_P99_MS = 100;

async function timed(call: () => Promise<unknown>) {
  const beganAt = performance.now();
  await call();
  return performance.now() - beganAt;
}

const percentile = (times: number[], share: number) =>
  times.toSorted((a, b) => a - b)[Math.ceil(share * times.length) - 1].toFixed(0);

export function run() {
  return Fleet.during(undefined, async (fleet) => {
    await fleet.addServers(SERVERS);
    for (let first = 0; first < TENANTS; first += TENANTS_PER_REQUEST) {
      const entries = range(first, first + TENANTS_PER_REQUEST).map((n) => [
        `t${n}`,
        tenantEntry(n, UNITS_PER_TENANT, true),
      ]);
      await fleet.api.call("/v1/apply", { tenants: Object.fromEntries(entries) });
    }
    await fleet.untilRunning(TENANTS * UNITS_PER_TENANT);
    await sleep(5000);
    const [scrapes, calls, cpuBeforeMs] = [[], [], fleet.rootCpuMs()];
    const caller = setInterval(() => calls.push(timed(() => fleet.api.send("/v1/parameters"))), 10);
    for (let n = 0; n < SCRAPES; n++) scrapes.push(await timed(() => fleet.api.send("/metrics")));
    clearInterval(caller);
    const [times, cpuMs] = [await Promise.all(calls), (fleet.rootCpuMs() - cpuBeforeMs) / SCRAPES];
    const series = String(await fleet.api.send("/metrics")).match(/^[a-z]/gm).length;
    console.log(
      `a scrape: ${series} series, median ${percentile(scrapes, 0.5)} ms, at most ${cpuMs.toFixed(0)} ms of CPU`,
    );
    console.log(
      `${times.length} small calls during scrapes: 99% under ${percentile(times, 0.99)} ms (target ${TARGET_P99_MS})`,
    );
  });
}
