import type { Cluster } from "../../model/cluster.js";
import type { FailoverReport, ServerLoss } from "../../model/plan-report.js";
import { faultsOf } from "../rules/faults.js";
import { zonesConcerned } from "../rules/zones.js";
import { Failover, type Replace } from "./failover.js";
import { worstStatus } from "./plan.js";

/** One check for each of these servers, for the caller to run in turn or side by side. */
export function lossChecks(
  cluster: Cluster,
  servers: readonly string[],
  replace: Replace,
): (() => Promise<ServerLoss>)[] {
  const asked = new Set(servers);
  return zonesConcerned(cluster, { goal: "drain", servers }).flatMap((zone) => {
    const failover = new Failover(zone, replace);
    return zone.servers
      .filter(({ address }) => asked.has(address))
      .map(
        ({ address }) =>
          () =>
            failover.lossOf(address),
      );
  });
}

export function failoverReportOf(cluster: Cluster, servers: readonly ServerLoss[], complete: boolean): FailoverReport {
  const status = worstStatus([...servers, { status: complete ? "done" : "partial" }]);
  return { version: 1, goal: "failover", status, servers, warnings: faultsOf(cluster) };
}
