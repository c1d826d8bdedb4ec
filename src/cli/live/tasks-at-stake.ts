import type { PlanReport } from "../../model/plan-report.js";
import { tasksAtStake } from "../../model/tasks-at-stake.js";
import type { TaskView } from "../../protocol/api/views.js";
import { connect } from "../connect.js";
import { printWarning } from "../output.js";

/** Warns of each task of the live cluster that a plan would stop, and adds the same lines to its report. */
export async function withTasksAtStake(report: PlanReport): Promise<PlanReport & { tasksAtStake?: string[] }> {
  if (report.goal === "balance") return report;
  const client = connect();
  let running: readonly TaskView[] = [];
  let before: number | undefined;
  do {
    const page = await client.tasks({ state: "running", before, limit: 10_000 });
    [running, before] = [[...page.tasks, ...running], page.nextBefore];
  } while (before !== undefined);
  const lines = tasksAtStake(report.moves, running, (await client.parameters()).parameters);
  lines.forEach(printWarning);
  return lines.length === 0 ? report : { ...report, tasksAtStake: lines };
}
