import type { Cluster } from "../../../model/cluster.js";
import type { Plan, PlanRequest } from "../../../model/plan.js";
import type { NewUnits, PlanReport } from "../../../model/plan-report.js";
import { joinReasons, worstStatus } from "../plan.js";

/** Runs one search, with the command's effort, and within `maxMoves`. */
export type Search = (cluster: Cluster, request: PlanRequest, maxMoves?: number) => Promise<Plan>;

/** Work that yields each search that it needs, and is given the plan. So it runs with threads or without. */
export type Searching<Result> = Generator<Parameters<Search>, Result, Plan>;

export async function searchWith<Result>(search: Search, work: Searching<Result>): Promise<Result> {
  let step = work.next();
  while (!step.done) step = work.next(await search(...step.value));
  return step.value;
}

export interface Answer {
  readonly report: PlanReport;
  /** The cluster once the moves have ended and units have grown, but without the new units. */
  readonly outcome: Cluster;
  readonly newUnits?: readonly NewUnits[];
}

/** One report for a request that spans zones. Like the statement it stands for, it succeeds only in all of them. */
export function joinReports(first: PlanReport, second: PlanReport): PlanReport {
  const reports = [first, second];
  const status = worstStatus(reports);
  const total = (field: "lowerBound" | "copiedMb"): number => reports.reduce((sum, report) => sum + report[field], 0);
  const servers = status === "done" ? reports.flatMap((report) => report.servers ?? []) : undefined;
  return {
    ...first,
    status,
    ...(status !== "done" && joinReasons(reports)),
    lowerBound: total("lowerBound"),
    moves: reports.flatMap((report) => report.moves).sort((a, b) => a.wave - b.wave),
    server: servers?.[0],
    servers,
    optimal: reports.every((report) => report.optimal),
    copiedMb: total("copiedMb"),
    zones: reports.flatMap((report) => report.zones),
    warnings: reports.flatMap((report) => report.warnings),
    unmended: reports.flatMap((report) => report.unmended),
    refusals: reports.flatMap((report) => report.refusals ?? []),
  };
}
