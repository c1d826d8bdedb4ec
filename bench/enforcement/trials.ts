import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { openWorkloads } from "../../src/agent/workload/workloads.js";
import { residentMbOf, treeOf, watchLikeYarn } from "./yarn-rule.js";

export type Rule = "Ballast" | "YARN";

const GROWER = fileURLToPath(new URL("grower.js", import.meta.url));

/** Both rules signal through `process.kill`, so that is where the clock is read, and the tree is weighed. */
function noteFirstSignal(rootPid: number) {
  const { kill } = process;
  const noted = { at: Number.NaN, residentMb: Number.NaN };
  process.kill = (pid, signal) => {
    process.kill = kill;
    noted.at = Date.now();
    noted.residentMb = residentMbOf(treeOf(rootPid));
    return process.kill(pid, signal);
  };
  return noted;
}

/** Runs a shell script under one rule until it is killed or `durationMs` is over. One at a time. */
export async function trial(rule: Rule, script: string, limitMb: number, phaseMs: number, durationMs: number) {
  const folder = mkdtempSync(join(tmpdir(), "ballast-bench-"));
  let ended: (ending) => void;
  const ending = new Promise((resolve) => {
    ended = resolve;
  });
  const workloads = await openWorkloads(folder, { ended: (_, how) => ended(how), nearLimit() {} });
  if (workloads.enforcement.mode !== "polling") throw new Error("run this benchmark outside a delegated cgroup");
  const { pid } = await workloads.launch({
    id: "trial",
    log: "trial",
    command: ["sh", "-c", script],
    env: { PATH: process.env.PATH, NODE: process.execPath, GROWER },
    cwd: folder,
    limitMb: rule === "Ballast" ? limitMb : undefined,
  });
  const signal = noteFirstSignal(pid);
  let yarnKilled = false;
  const onBreach = () => {
    yarnKilled = true;
    workloads.kill("trial");
  };
  const stopYarn = rule === "YARN" ? watchLikeYarn(pid, limitMb, phaseMs, onBreach) : undefined;
  const deadline = setTimeout(() => workloads.kill("trial"), durationMs);
  const { cause, reason, at } = await ending;
  stopYarn?.();
  clearTimeout(deadline);
  const output = (await workloads.readLog("trial", "stdout", 0, 1e8)).data.toString();
  workloads.close();
  rmSync(folder, { recursive: true });
  if (cause !== "memory" && cause !== "signal") throw new Error(`the workload ${reason}`);
  return { killed: cause === "memory" || yarnKilled, signal, goneAt: at, output };
}

/** A shell with two children that together grow 100 MiB a second, and report their sizes as they do. */
export async function steadyGrowth(rule: Rule, limitMb: number, phaseMs: number) {
  const script = '"$NODE" "$GROWER" 50 & "$NODE" "$GROWER" 50 & wait';
  const { killed, signal, goneAt, output } = await trial(rule, script, limitMb, phaseMs, 30_000);
  if (!killed) throw new Error(`${rule} did not kill the growing tree`);
  const sizesKb = new Map<number, number>();
  let [lastUnderAt, usedMb] = [Number.NaN, 0];
  for (const line of output.trim().split("\n")) {
    const [at, pid, anonymousKb, residentKb] = line.split(" ").map(Number);
    // Each rule is timed from the last report at which its own measure was within the limit.
    sizesKb.set(pid, rule === "Ballast" ? anonymousKb : residentKb);
    usedMb = [...sizesKb.values()].reduce((a, b) => a + b) / 1024;
    if (usedMb <= limitMb) lastUnderAt = at;
  }
  return { signalMs: signal.at - lastUnderAt, goneMs: goneAt - lastUnderAt, overshootMb: usedMb - limitMb };
}

/** The worst case for polling: a quiet tree, and then one thread that fills 2000 MiB as fast as the kernel can. */
export async function fastestGrowth(rule: Rule, limitMb: number, phaseMs: number) {
  const script = `sleep ${2 + phaseMs / 8000}; dd if=/dev/zero bs=2000M count=1 | sleep 600`;
  const { killed, signal } = await trial(rule, script, limitMb, phaseMs, 30_000);
  if (!killed) throw new Error(`${rule} did not kill the growing tree`);
  return signal.residentMb - limitMb;
}
