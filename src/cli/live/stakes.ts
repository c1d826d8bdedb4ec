import { costOf, costWarnings } from "../../model/move-costs.js";
import type { PlanReport } from "../../model/plan-report.js";
import { tasksAtStake } from "../../model/tasks-at-stake.js";
import type { TaskView } from "../../protocol/api/views.js";
import { connect } from "../connect.js";
import { printWarning } from "../output.js";

/** Adds what a plan's moves would cost on the live cluster, and warns of each task that they would stop. */
export async function withStakes(plain: PlanReport): Promise<PlanReport & { tasksAtStake?: string[] }> {
  if (plain.moves.length === 0) return plain;
  const [client, moving] = [connect(), new Set(plain.moves.map(({ unit }) => unit))];
  const costs = (await client.units()).units.filter(({ id }) => moving.has(id)).map(costOf);
  costWarnings(costs).forEach(printWarning);
  const report = { ...plain, costs };
  if (report.goal === "balance") return report;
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
