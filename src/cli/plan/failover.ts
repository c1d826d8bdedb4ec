import pMap from "p-map";
import type { Cluster } from "../../model/cluster.js";
import { pictureOf } from "../../model/plan-page.js";
import type { ServerLoss } from "../../model/plan-report.js";
import { failoverReportOf, lossChecks } from "../../planner/losses.js";
import { surveyLines } from "../oceanbase/render-survey.js";
import { EXIT, printResult, printWarning } from "../output.js";
import { printWarnings } from "../render/plan.js";
import { renderFailover } from "../render/plan-failover.js";
import { checkOutFiles } from "./out-files.js";
import { oceanBaseNotes, sourceOf, writePlanPage } from "./page.js";
import { type CommonOptions, inputFor, searching } from "./session.js";

const REBUILDING =
  "OceanBase rebuilds a lost server's units from their other zones, after server_permanent_offline_time. It moves no other unit to make room.";

export interface FailoverOptions extends CommonOptions {
  readonly server?: readonly string[];
}

async function lossesOf(cluster: Cluster, servers: readonly string[], effort?: number): Promise<ServerLoss[]> {
  return searching(async ({ planners, signal, progress }) => {
    const checks = lossChecks(cluster, servers, (lost) => planners.plan(lost, { goal: "replace" }, { effort, signal }));
    const losses = await pMap(
      checks,
      async (check, index) => {
        progress(`checked ${index} of ${checks.length} servers (Ctrl-C prints those)`);
        const loss = signal.aborted ? undefined : await check();
        // A search that was cut short would call units stranded that are not.
        return loss && !signal.aborted ? [loss] : [];
      },
      { concurrency: planners.threads },
    );
    return losses.flat();
  });
}

/** Answers `plan failover`. */
export async function planFailover(files: readonly string[], options: FailoverOptions): Promise<void> {
  await checkOutFiles(options, files);
  const { cluster, survey } = await inputFor("failover", files, options);
  const asked = [...new Set(options.server ?? cluster.servers.map((server) => server.address))];
  const servers = await lossesOf(cluster, asked, options.effort);
  const complete = servers.length === asked.length;
  const report = failoverReportOf(cluster, servers, complete);
  printWarnings(report.warnings);
  if (!complete) printWarning(`only ${servers.length} of ${asked.length} servers were checked`);
  const oceanbase = survey && { counted: survey.counted, assumed: survey.assumed, cautions: [REBUILDING] };
  const preface = survey ? `${[...surveyLines(survey), "", REBUILDING].join("\n")}\n\n` : "";
  printResult(options, { ...report, oceanbase }, () => preface + renderFailover(report, cluster));
  if (options.html !== undefined) {
    const notes = oceanBaseNotes(survey, [REBUILDING]);
    await writePlanPage(options.html, { ...pictureOf(report, cluster), source: sourceOf(files, options.from), notes });
  }
  process.exitCode = report.status === "done" ? EXIT.done : EXIT.failed;
}
