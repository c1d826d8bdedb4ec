import type { Cluster } from "../../model/cluster.js";
import type { FailoverReport, PlanReport } from "../../model/plan-report.js";
import { formatResources } from "../../model/resources.js";

/** By id. */
export type UnitLabels = Readonly<Record<number, { readonly tenant?: string; readonly size: string }>>;

/** All that the plan view draws, in the console or in a file. */
export interface PlanPicture {
  readonly report: PlanReport | FailoverReport;
  readonly units: UnitLabels;
}

/** What `plan --html` puts into its file. */
export interface PlanPage extends PlanPicture {
  /** The files or the cluster that it was made from. */
  readonly source: string;
  readonly madeAt: number;
  /** What OceanBase's own rules make of it, and what was read and assumed, as the command prints them. */
  readonly notes: readonly { readonly title: string; readonly lines: readonly string[] }[];
  /** What `--sql` prints. */
  readonly script?: string;
}

/** The id of the element that holds the page's data. */
export const PLAN_PAGE_DATA_ID = "plan";

/** Only the units that the report names are described, so that a page tells no more than it shows. */
export function pictureOf(report: PlanReport | FailoverReport, cluster: Cluster): PlanPicture {
  const rows =
    report.goal === "failover"
      ? report.servers.flatMap((loss) => loss.stranded)
      : [...report.moves, ...(report.stranded ?? []), ...(report.obstacles ?? [])];
  const named = new Set(rows.map(({ unit }) => unit));
  const labels = cluster.units
    .filter(({ id }) => named.has(id))
    .map(({ id, tenant, pool, size }) => [id, { tenant: tenant ?? pool, size: formatResources(size) }]);
  return { report, units: Object.fromEntries(labels) };
}
