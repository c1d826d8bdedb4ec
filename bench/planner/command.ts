import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const BALLAST = fileURLToPath(new URL("../../bin/ballast.js", import.meta.url));

/** Makes the measured process report its own peak memory, threads included, on descriptor 3. */
const METER = `data:text/javascript,import { writeSync } from "node:fs";
  process.on("exit", () => writeSync(3, JSON.stringify(process.resourceUsage())));`;

/** Runs the whole command, as a user would. */
export function timedBallast(args: string[]) {
  const begun = performance.now();
  const run = spawnSync(process.execPath, ["--import", METER, BALLAST, ...args], {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const seconds = (performance.now() - begun) / 1000;
  if (!run.stdout) throw new Error(`ballast ${args.join(" ")} printed nothing: ${run.stderr}`);
  const usage = JSON.parse(run.output[3]!);
  return { stdout: run.stdout, seconds, peakMb: usage.maxRSS / 1024 };
}

export function timedPlan(args: string[]) {
  const run = timedBallast(["plan", ...args, "--json"]);
  return { ...run, plan: JSON.parse(run.stdout) };
}

/** Prints a figure beside its target. A miss fails the run. */
export function report(what: string, figure: string, target: string, met: boolean) {
  console.log(`${what.padEnd(44)}${figure.padEnd(34)}target: ${target}${met ? "" : "  MISSED"}`);
  if (!met) process.exitCode = 1;
}
