import { constants } from "node:fs";
import { access, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Cluster } from "../../model/cluster.js";
import { InputError } from "../../model/errors.js";
import type { PlanProgress, PlanRequest } from "../../model/plan.js";
import type { PlanReport } from "../../model/plan-report.js";
import { counted } from "../../model/text.js";
import { basisOf } from "../../planner/basis.js";
import { reportOf } from "../../planner/report.js";
import { EXIT, printProgress, printResult } from "../output.js";
import { systemCause } from "../read-text.js";
import { printWarnings, renderPlan } from "../render/plan.js";
import { type CommonOptions, clusterFor, searching } from "./session.js";

export interface MoveOptions extends CommonOptions {
  readonly tolerance?: number;
  readonly maxMoves?: number;
  readonly out?: string;
}

function describeProgress({ zone, fraction, moves, reached }: PlanProgress): string {
  const best = reached ? `reaches the goal in ${counted(moves, "move")}` : "does not reach the goal yet";
  return `zone ${zone}: ${Math.floor(100 * fraction)}% searched; the best plan ${best} (Ctrl-C prints it)`;
}

function refuseOut(path: string): (error: unknown) => never {
  return (error) => {
    throw new InputError(`--out: ${path}: ${systemCause(error)}`);
  };
}

/** Before the search, so that a long one is not wasted, and an input file is never overwritten. */
async function checkOut(path: string, files: readonly string[]): Promise<void> {
  const [existing, ...inputs] = await Promise.all([path, ...files].map((each) => stat(each).catch(() => undefined)));
  if (existing?.isDirectory()) throw new InputError(`--out: ${path} is a folder; name a file`);
  if (existing && inputs.some((input) => input?.ino === existing.ino && input.dev === existing.dev)) {
    throw new InputError(`--out: ${path} is the cluster file; name another`);
  }
  await access(existing ? path : dirname(path), constants.W_OK).catch(refuseOut(path));
}

async function save(path: string, report: PlanReport, cluster: Cluster): Promise<void> {
  const basis = basisOf(
    cluster,
    report.zones.map(({ zone }) => zone),
  );
  await writeFile(path, `${JSON.stringify({ ...report, basis }, null, 2)}\n`).catch(refuseOut(path));
  printProgress(`saved; run it with: ballast plan apply ${path}`);
}

/** Answers `plan balance`, `plan drain` and `plan room`. */
export async function planMoves(files: readonly string[], request: PlanRequest, options: MoveOptions): Promise<void> {
  const { effort, maxMoves, out } = options;
  if (out !== undefined) await checkOut(out, files);
  const given = await clusterFor(files, options, request.goal === "room" ? request.zone : undefined);
  const cluster = { ...given, tolerancePercent: options.tolerance ?? given.tolerancePercent };
  const plan = await searching(({ planners, signal, progress }) =>
    planners.plan(cluster, request, { effort, maxMoves, signal, progress: (now) => progress(describeProgress(now)) }),
  );
  const report = reportOf(cluster, request, plan);
  printWarnings(report.warnings);
  printResult(options, report, () => renderPlan(report, cluster));
  if (out !== undefined) await save(out, report, cluster);
  process.exitCode = report.status === "done" ? EXIT.done : EXIT.failed;
}
