import { constants } from "node:fs";
import { access, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { InputError } from "../../model/errors.js";
import type { PlanProgress, PlanRequest } from "../../model/plan.js";
import type { PlanReport } from "../../model/plan-report.js";
import { counted } from "../../model/text.js";
import { basisOf } from "../../planner/basis.js";
import { afterMoves } from "../../planner/replay.js";
import { reportOf } from "../../planner/report.js";
import { advised } from "../oceanbase/advice.js";
import type { Input } from "../oceanbase/input.js";
import { adviceLines, renderScript } from "../oceanbase/render-advice.js";
import { surveyLines } from "../oceanbase/render-survey.js";
import { EXIT, print, printProgress, printResult } from "../output.js";
import { systemCause } from "../read-text.js";
import { printWarnings, renderPlan } from "../render/plan.js";
import type { Answer, Search } from "../../planner/room/answer.js";
import { answerRoom, checkRoomQuestion, type RoomQuestion } from "./room.js";
import { type CommonOptions, inputFor, searching } from "./session.js";

export interface MoveOptions extends CommonOptions {
  readonly tolerance?: number;
  readonly maxMoves?: number;
  readonly out?: string;
  readonly sql?: boolean;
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

async function save(path: string, report: PlanReport, { cluster, survey }: Input): Promise<void> {
  const basis = basisOf(
    cluster,
    report.zones.map(({ zone }) => zone),
  );
  await writeFile(path, `${JSON.stringify({ ...report, basis }, null, 2)}\n`).catch(refuseOut(path));
  printProgress(
    survey ? "saved; --sql prints the statements to run" : `saved; run it with: ballast plan apply ${path}`,
  );
}

async function tell(answer: Answer, input: Input, options: MoveOptions): Promise<void> {
  const { cluster, survey } = input;
  const report = survey ? advised(cluster, answer, survey) : { ...answer.report, oceanbase: undefined };
  const advice = report.oceanbase;
  printWarnings(report.warnings);
  if (options.sql) print(renderScript(report, cluster, advice));
  else {
    const preface = advice ? `${surveyLines(advice).join("\n")}\n\n` : "";
    printResult(options, report, () => preface + renderPlan(report, cluster, advice && adviceLines(advice)));
  }
  if (options.out !== undefined) await save(options.out, report, input);
  process.exitCode = report.status === "done" ? EXIT.done : EXIT.failed;
}

function withSearch(effort: number | undefined, ask: (search: Search) => Promise<Answer>): Promise<Answer> {
  return searching(({ planners, signal, progress }) =>
    ask((cluster, request, maxMoves) =>
      planners.plan(cluster, request, { effort, maxMoves, signal, progress: (now) => progress(describeProgress(now)) }),
    ),
  );
}

/** Answers `plan balance` and `plan drain`. */
export async function planMoves(files: readonly string[], request: PlanRequest, options: MoveOptions): Promise<void> {
  if (options.out !== undefined) await checkOut(options.out, files);
  const { cluster: given, survey } = await inputFor(request.goal, files, options);
  const cluster = { ...given, tolerancePercent: options.tolerance ?? given.tolerancePercent };
  const answer = await withSearch(options.effort, async (search) => {
    const plan = await search(cluster, request, options.maxMoves);
    return { report: reportOf(cluster, request, plan), outcome: afterMoves(cluster, plan.moves) };
  });
  await tell(answer, { cluster, survey }, options);
}

/** Answers `plan room`. */
export async function planRoom(files: readonly string[], options: MoveOptions & RoomQuestion): Promise<void> {
  checkRoomQuestion(options);
  if (options.out !== undefined) await checkOut(options.out, files);
  const input = await inputFor("room", files, options, options.zone?.length === 1 ? options.zone[0] : undefined);
  await tell(await withSearch(options.effort, (search) => answerRoom(input, options, search)), input, options);
}
