import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { BALLAST, report, timedPlan } from "./command.js";
import { raceHbal } from "./hbal.js";

const PROVEN_TARGET = 12;

/** Runs the folder's own referee, `run.mjs`, which replays every plan, and sums up the table that it prints. */
export function refereeCases(folder: string, scratch: string) {
  const cases = JSON.parse(readFileSync(join(folder, "cases.json"), "utf8"));
  const { stdout } = spawnSync(process.execPath, [join(folder, "run.mjs"), "--", process.execPath, BALLAST], {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
  });
  console.log(stdout);
  const rows = stdout.split("\n").map((line) => line.split(/ {2,}/));
  const results = cases.map(({ name, best }) => {
    const [, moves, , bound, , fault] = rows.find((row) => row[0] === name)!;
    return { best, moves: Number(moves), bound: Number(bound), fault };
  });
  const passed = results.filter((result) => !result.fault).length;
  report("cases that pass", `${passed} of ${cases.length}`, "all", passed === cases.length);
  const reachable = results.filter((result) => result.best.done);
  const moves = reachable.reduce((sum, result) => sum + result.moves, 0);
  const best = reachable.reduce((sum, result) => sum + result.best.moves, 0);
  report(`moves on the ${reachable.length} reachable cases`, `${moves}`, `at most ${best}`, moves <= best);
  const proven = results.filter((result) => result.moves === result.bound).length;
  report("plans proven optimal", `${proven}`, `${PROVEN_TARGET}`, proven >= PROVEN_TARGET);

  const largest = timedPlan(["balance", join(folder, "cases/tianchi-6000.json")]);
  report("time, tianchi-6000", `${largest.seconds.toFixed(1)} s`, "about 30 s", largest.seconds < 33);
  report("memory, tianchi-6000", `${largest.peakMb.toFixed(0)} MB`, "under 1024 MB", largest.peakMb < 1024);
  raceHbal(join(folder, "cases/fleet-40-mixed.json"), 10, scratch);
  raceHbal(join(folder, "cases/fleet-100-tight.json"), 100, scratch);
}
