import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { startCluster, until } from "./cluster.js";
import { treeOf } from "./yarn-rule.js";

const WORKLOADS = 200;
/** `sleep` counts as 1 MiB, which leaves it 512 MiB under its limit. */
const QUIET_TASK = { tenant: "t", memory: "513M", command: ["sleep", "3600"] };
const SETTLE_MS = 5000;
const WATCH_MS = 20_000;
const RUNS = 11;
const MS_PER_TICK = 10;

const megabytes = (path: string, field: string) =>
  (Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(readFileSync(path, "utf8"))[1]) * 1024) / 1e6;

/** User and system time of all its threads. */
function cpuMs(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * MS_PER_TICK;
}

/** Measures the real agent process of a real cluster. */
export async function measureAgent() {
  const { ballast, client, agentPid, stop } = await startCluster();
  try {
    const runTimesMs = [];
    for (let run = 0; run < RUNS; run++) {
      const began = performance.now();
      await ballast(["run", "--tenant", "t", "--memory", "64M", "--", "true"]);
      runTimesMs.push(performance.now() - began);
    }

    for (let task = 0; task < WORKLOADS; task++) await client.submitTask(QUIET_TASK);
    const agent = agentPid();
    await until(() => treeOf(agent).filter(({ name }) => name === "sleep").length === WORKLOADS);
    await sleep(SETTLE_MS);
    const [beganAt, cpuBeforeMs] = [performance.now(), cpuMs(agent)];
    await sleep(WATCH_MS);
    const corePercent = (100 * (cpuMs(agent) - cpuBeforeMs)) / (performance.now() - beganAt);
    const wrappers = treeOf(agent).filter(({ pid, name }) => pid !== agent && name !== "sleep");
    const wrappersMb = wrappers.reduce((sum, { pid }) => sum + megabytes(`/proc/${pid}/smaps_rollup`, "Pss"), 0);
    const agentMb = megabytes(`/proc/${agent}/status`, "VmRSS");
    return { corePercent, agentMb, wrapperMb: wrappersMb / WORKLOADS, runTimesMs };
  } finally {
    await stop();
  }
}
