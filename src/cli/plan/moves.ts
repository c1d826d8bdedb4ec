import type { PlanProgress, PlanRequest } from "../../model/plan.js";
import type { PlanReport } from "../../model/plan-report.js";
import { counted } from "../../model/text.js";
import type { Search } from "../../planner/questions/room/answer.js";
import { pictureOf } from "../../planner/report/page.js";
import { reportOf } from "../../planner/report/report.js";
import { basisOf } from "../../planner/rules/basis.js";
import { afterMoves } from "../../planner/rules/replay.js";
import { advised, type OwnAnswer } from "../oceanbase/advice.js";
import { answerDrain } from "../oceanbase/drain.js";
import type { Input } from "../oceanbase/input.js";
import { adviceLines, ownVerdict, renderScript } from "../oceanbase/render-advice.js";
import { surveyLines } from "../oceanbase/render-survey.js";
import { EXIT, print, printProgress, printResult } from "../output.js";
import { printWarnings, renderPlan } from "../render/plan.js";
import { checkOutFiles, writeOutFile } from "./out-files.js";
import { oceanBaseNotes, sourceOf, writePlanPage } from "./page.js";
import { answerRoom, checkRoomQuestion, type RoomQuestion } from "./room.js";
import { type CommonOptions, inputFor, searching, tellStartup } from "./session.js";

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

async function save(path: string, report: PlanReport, { cluster, survey }: Input): Promise<void> {
  const basis = basisOf(
    cluster,
    report.zones.map(({ zone }) => zone),
  );
  await writeOutFile("--out", path, `${JSON.stringify({ ...report, basis }, null, 2)}\n`);
  printProgress(
    survey ? "saved; --sql prints the statements to run" : `saved; run it with: ballast plan apply ${path}`,
  );
}

async function tell(answer: OwnAnswer, input: Input, files: readonly string[], options: MoveOptions): Promise<void> {
  const { cluster, survey } = input;
  const own = survey && advised(cluster, answer, survey);
  const report = own?.report ?? answer.report;
  const advice = own ? adviceLines(own.report.oceanbase) : [];
  printWarnings(report.warnings);
  if (options.sql) print(renderScript(report, cluster, own));
  else {
    const preface = survey ? `${surveyLines(survey).join("\n")}\n\n` : "";
    printResult(options, report, () => preface + renderPlan(report, cluster, advice, own && ownVerdict(own.report)));
  }
  if (options.out !== undefined) await save(options.out, report, input);
  if (options.html !== undefined) {
    await writePlanPage(options.html, {
      ...pictureOf(report, cluster),
      source: sourceOf(files, options.from),
      notes: oceanBaseNotes(survey, advice),
      script: own && own.waves.length + own.finale.length > 0 ? renderScript(report, cluster, own) : undefined,
    });
  }
  process.exitCode = report.status === "done" ? EXIT.done : EXIT.failed;
}

function withSearch(effort: number | undefined, ask: (search: Search) => Promise<OwnAnswer>): Promise<OwnAnswer> {
  return searching(({ planners, signal, progress }) =>
    ask((cluster, request, maxMoves) =>
      planners.plan(cluster, request, { effort, maxMoves, signal, progress: (now) => progress(describeProgress(now)) }),
    ),
  );
}

/** Answers `plan balance` and `plan drain`. */
export async function planMoves(files: readonly string[], request: PlanRequest, options: MoveOptions): Promise<void> {
  await checkOutFiles(options, files);
  const input = await inputFor(request.goal, files, options);
  if (!input.cluster) return tellStartup(input.startup, options);
  const { cluster: given, survey } = input;
  const cluster = { ...given, tolerancePercent: options.tolerance ?? given.tolerancePercent };
  const answer = await withSearch(options.effort, async (search) => {
    if (survey && request.goal === "drain")
      return answerDrain(cluster, survey, request.servers, search, options.maxMoves);
    const plan = await search(cluster, request, options.maxMoves);
    return { report: reportOf(cluster, request, plan), outcome: afterMoves(cluster, plan.moves) };
  });
  await tell(await withLiveTasks(answer, files, options), { cluster, survey }, files, options);
}

/** Answers `plan room`. */
export async function planRoom(files: readonly string[], options: MoveOptions & RoomQuestion): Promise<void> {
  // Only a deployment file can be asked for its room with no size.
  const isBare = files.length > 0 && (options.cpu ?? options.memory ?? options.grow ?? options.units) === undefined;
  if (!isBare) checkRoomQuestion(options);
  await checkOutFiles(options, files);
  const input = await inputFor("room", files, options, options.zone?.length === 1 ? options.zone[0] : undefined);
  if (!input.cluster) return tellStartup(input.startup, options);
  if (isBare && input.startup) return tellStartup(input.startup, options);
  checkRoomQuestion(options);
  const answer = await withSearch(options.effort, (search) => answerRoom(input, options, search));
  await tell(await withLiveTasks(answer, files, options), input, files, options);
}

async function withLiveTasks<Given extends { report: PlanReport }>(
  answer: Given,
  files: readonly string[],
  options: MoveOptions,
): Promise<Given> {
  return files.length > 0 || options.from
    ? answer
    : (await import("../live/tasks-at-stake.js")).withTasksAtStake(answer);
}
