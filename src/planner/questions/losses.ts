import pMap from "p-map";
import type { Cluster } from "../../model/cluster.js";
import type { FailoverReport, ServerLoss } from "../../model/plan-report.js";
import { faultsOf } from "../rules/faults.js";
import { zonesHolding } from "../rules/zones.js";
import { Failover } from "./failover.js";
import { worstStatus } from "./plan.js";
import type { Search } from "./room/answer.js";

/** How the servers are gone through. */
export interface Pace {
  /** How many searches may run side by side. Default: 1. */
  readonly threads?: number;
  readonly signal?: AbortSignal | undefined;
  onChecked?(count: number, total: number): void;
}

export function failoverReportOf(cluster: Cluster, servers: readonly ServerLoss[]): FailoverReport {
  return { version: 1, goal: "failover", status: worstStatus(servers), servers, warnings: faultsOf(cluster) };
}

export async function answerFailover(
  cluster: Cluster,
  servers: readonly string[],
  search: Search,
  { threads = 1, signal, onChecked }: Pace,
): Promise<FailoverReport> {
  const asked = new Set(servers);
  const checks = zonesHolding(cluster, servers).flatMap((zone) => {
    const failover = new Failover(zone, (lost) => search(lost, { goal: "replace" }));
    return zone.servers.filter(({ address }) => asked.has(address)).map(({ address }) => ({ failover, address }));
  });
  const found = await pMap(
    checks,
    async ({ failover, address }, index) => {
      onChecked?.(index, checks.length);
      const loss = signal?.aborted ? undefined : await failover.lossOf(address);
      // A search that was cut short would call units stranded that are not.
      return loss && !signal?.aborted ? [loss] : [];
    },
    { concurrency: threads },
  );
  const report = failoverReportOf(cluster, found.flat());
  if (report.servers.length === checks.length) return report;
  const reason = `only ${report.servers.length} of ${checks.length} servers were checked`;
  return { ...report, status: worstStatus([report, { status: "partial" }]), code: "interruption", reason };
}
