import pMap from "p-map";
import type { Cluster } from "../../model/cluster.js";
import type { FailoverReport, ServerLoss } from "../../model/plan-report.js";
import { Failover } from "../../planner/failover.js";
import { faultsOf } from "../../planner/faults.js";
import { worstStatus, zonesConcerned } from "../../planner/plan.js";
import { surveyLines } from "../oceanbase/render-survey.js";
import { EXIT, printResult, printWarning } from "../output.js";
import { printWarnings } from "../render/plan.js";
import { renderFailover } from "../render/plan-failover.js";
import { type CommonOptions, inputFor, searching } from "./session.js";

const REBUILDING =
  "OceanBase rebuilds a lost server's units from their other zones, after server_permanent_offline_time. It moves no other unit to make room.";

export interface FailoverOptions extends CommonOptions {
  readonly server?: readonly string[];
}

async function lossesOf(cluster: Cluster, servers: readonly string[], effort?: number): Promise<ServerLoss[]> {
  const asked = new Set(servers);
  return searching(async ({ planners, signal, progress }) => {
    const checks = zonesConcerned(cluster, { goal: "drain", servers }).flatMap((zone) => {
      const failover = new Failover(zone, (lost) => planners.plan(lost, { goal: "replace" }, { effort, signal }));
      return zone.servers.filter(({ address }) => asked.has(address)).map(({ address }) => ({ failover, address }));
    });
    const losses = await pMap(
      checks,
      async ({ failover, address }, index) => {
        progress(`checked ${index} of ${checks.length} servers (Ctrl-C prints those)`);
        const loss = signal.aborted ? undefined : await failover.lossOf(address);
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
  const { cluster, survey } = await inputFor("failover", files, options);
  const asked = [...new Set(options.server ?? cluster.servers.map((server) => server.address))];
  const servers = await lossesOf(cluster, asked, options.effort);
  const complete = servers.length === asked.length;
  const status = worstStatus([...servers, { status: complete ? "done" : "partial" }]);
  const report: FailoverReport = { version: 1, goal: "failover", status, servers, warnings: faultsOf(cluster) };
  printWarnings(report.warnings);
  if (!complete) printWarning(`only ${servers.length} of ${asked.length} servers were checked`);
  const oceanbase = survey && { counted: survey.counted, assumed: survey.assumed, cautions: [REBUILDING] };
  const preface = survey ? `${[...surveyLines(survey), "", REBUILDING].join("\n")}\n\n` : "";
  printResult(options, { ...report, oceanbase }, () => preface + renderFailover(report, cluster));
  process.exitCode = status === "done" ? EXIT.done : EXIT.failed;
}
