import pMap from "p-map";
import { pick } from "remeda";
import { Failover } from "../../advisors/oceanbase/failover.js";
import type { Survey } from "../../advisors/oceanbase/survey.js";
import type { Cluster } from "../../model/cluster.js";
import type { FailoverReport, ServerLoss } from "../../model/plan-report.js";
import { failoverReportOf, lossChecks } from "../../planner/questions/losses.js";
import { pictureOf } from "../../planner/report/page.js";
import { zonesConcerned } from "../../planner/rules/zones.js";
import { hasRoom } from "../oceanbase/own-error.js";
import { surveyLines } from "../oceanbase/render-survey.js";
import { EXIT, printResult, printWarning } from "../output.js";
import { printWarnings } from "../render/plan.js";
import { renderFailover, renderReplicaFailover } from "../render/plan-failover.js";
import { checkOutFiles } from "./out-files.js";
import { oceanBaseNotes, sourceOf, writePlanPage } from "./page.js";
import { type CommonOptions, inputFor, searching, tellStartup } from "./session.js";

const REBUILDING = [
  "A tenant goes on serving while most of the voting replicas in its LOCALITY are up.",
  "OceanBase rebuilds a lost server's units in the same zone, after server_permanent_offline_time. It moves no other unit to make room.",
];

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

export function failoverOnOceanBase(cluster: Cluster, survey: Survey, asked: readonly string[]): FailoverReport {
  const failover = new Failover(cluster, survey, hasRoom);
  const wanted = new Set(asked);
  const losses = zonesConcerned(cluster, { goal: "drain", servers: asked }).flatMap((zone) =>
    zone.servers.filter(({ address }) => wanted.has(address)).map(({ address }) => failover.lossOf(address, zone.name)),
  );
  return failover.judged(failoverReportOf(cluster, losses, true));
}

async function failoverOnBallast(cluster: Cluster, asked: readonly string[], effort?: number): Promise<FailoverReport> {
  const servers = await lossesOf(cluster, asked, effort);
  const complete = servers.length === asked.length;
  if (!complete) printWarning(`only ${servers.length} of ${asked.length} servers were checked`);
  return failoverReportOf(cluster, servers, complete);
}

/** Answers `plan failover`. */
export async function planFailover(files: readonly string[], options: FailoverOptions): Promise<void> {
  await checkOutFiles(options, files);
  const input = await inputFor("failover", files, options);
  if (!input.cluster) return tellStartup(input.startup, options);
  const { cluster, survey } = input;
  const asked = [...new Set(options.server ?? cluster.servers.map((server) => server.address))];
  const report = survey
    ? failoverOnOceanBase(cluster, survey, asked)
    : await failoverOnBallast(cluster, asked, options.effort);
  printWarnings(report.warnings);
  const oceanbase = survey && { ...pick(survey, ["counted", "assumed", "skipped"]), cautions: REBUILDING };
  printResult(options, { ...report, oceanbase }, () =>
    survey
      ? [...surveyLines(survey), "", ...REBUILDING, "", renderReplicaFailover(report, cluster)].join("\n")
      : renderFailover(report, cluster),
  );
  if (options.html !== undefined) {
    const notes = oceanBaseNotes(survey, REBUILDING);
    await writePlanPage(options.html, { ...pictureOf(report, cluster), source: sourceOf(files, options.from), notes });
  }
  process.exitCode = report.status === "done" ? EXIT.done : EXIT.failed;
}
