import { table } from "../src/cli/render/table.js";
import { measureAgent } from "./enforcement/agent-cost.js";
import { fastestGrowth, type Rule, steadyGrowth, trial } from "./enforcement/trials.js";
import { YARN_INTERVAL_MS } from "./enforcement/yarn-rule.js";

const RULES: Rule[] = ["Ballast", "YARN"];
const GROWTH_LIMIT_MB = 384;
const GROWTH_TRIALS = 7;
const FORK_LIMIT_MB = 200;
const FORK_TRIAL_MS = 5000;

/** The shell itself holds 120 MiB, which each fork shares. */
const HOLD = "part=$(head -c 10M /dev/zero | tr '\\0' x); for i in $(seq 11); do eval \"part$i=\\$part\"; done";
const FORK_HEAVY = {
  "eight lasting forks": `${HOLD}; for i in $(seq 8); do (sleep 600; :) & done; wait`,
  "waves of eight brief forks": `${HOLD}; while :; do for i in $(seq 8); do (sleep 0.05; :) & done; wait; done`,
  "one fork at a time, as for a snapshot": `${HOLD}; while :; do (sleep 4; :); done`,
  "vfork and exec in a loop": `${HOLD}; while :; do /bin/true; done`,
  "Node spawning commands": `exec "$NODE" -e 'held = Buffer.alloc(150 << 20, 1); for (;;) child_process.execSync(":")'`,
};

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
const verdict = (met: boolean) => (met ? "met" : "MISSED");

/** Spreads the trials evenly over YARN's interval, as chance would. */
async function overPhases<T>(count: number, runOne: (phaseMs: number) => Promise<T>) {
  const results: T[] = [];
  for (let index = 0; index < count; index++) results.push(await runOne(((index + 0.5) / count) * YARN_INTERVAL_MS));
  return results;
}

async function growthRows() {
  const figures = [];
  for (const rule of RULES) {
    const steady = await overPhases(GROWTH_TRIALS, (phaseMs) => steadyGrowth(rule, GROWTH_LIMIT_MB, phaseMs));
    const fastest = await overPhases(3, (phaseMs) => fastestGrowth(rule, GROWTH_LIMIT_MB, phaseMs));
    figures.push({
      medianMs: median(steady.map(({ signalMs }) => signalMs)),
      worstMs: Math.max(...steady.map(({ signalMs }) => signalMs)),
      goneMs: median(steady.map(({ goneMs }) => goneMs)),
      steadyMb: Math.max(...steady.map(({ overshootMb }) => overshootMb)),
      fastestMb: Math.max(...fastest),
    });
  }
  const both = (name: string, unit: string) => figures.map((figure) => `${Math.round(figure[name])} ${unit}`);
  const met = figures[0].medianMs <= figures[1].medianMs / 10;
  return [
    ["breach to signal at 100 MiB/s, median", ...both("medianMs", "ms"), "a tenth of YARN's", verdict(met)],
    ["breach to signal, worst", ...both("worstMs", "ms")],
    ["breach to all processes gone, median", ...both("goneMs", "ms")],
    ["worst overshoot at 100 MiB/s", ...both("steadyMb", "MiB")],
    ["worst overshoot, a sudden burst of 2000 MiB", ...both("fastestMb", "MiB")],
  ];
}

async function forkRows() {
  const [rows, kills] = [[], { Ballast: 0, YARN: 0 }];
  for (const [name, script] of Object.entries(FORK_HEAVY)) {
    const row = [`  ${name}`];
    for (const rule of RULES) {
      const { killed } = await trial(rule, script, FORK_LIMIT_MB, 1000, FORK_TRIAL_MS);
      kills[rule] += Number(killed);
      row.push(killed ? "killed" : "lived");
    }
    rows.push(row);
  }
  return [
    ["false kills among fork-heavy workloads", kills.Ballast, kills.YARN, 0, verdict(kills.Ballast === 0)],
    ...rows,
  ];
}

async function agentRows() {
  const { corePercent, agentMb, wrapperMb, runTimesMs } = await measureAgent();
  const under = (what: string, value: number, target: number, unit: string) => [
    what,
    `${Number(value.toPrecision(3))}${unit}`,
    undefined,
    `under ${target}${unit}`,
    verdict(value < target),
  ];
  return [
    under("200 quiet workloads: share of a core", corePercent, 3, "%"),
    under("  the agent's resident size", agentMb, 150, " MB"),
    under("  PSS of each workload's wrapper", wrapperMb, 2, " MB"),
    under("ballast run -- true, median", median(runTimesMs), 500, " ms"),
  ];
}

export async function run() {
  const rows = [...(await growthRows()), ...(await forkRows()), ...(await agentRows())];
  console.log(table(["WHAT", ">BALLAST", ">YARN'S RULE", "TARGET", ""], rows));
}
