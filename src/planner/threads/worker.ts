import { constants, getPriority, setPriority } from "node:os";
import { parentPort } from "node:worker_threads";
import type { Cluster, ClusterUnit } from "../../model/cluster.js";
import type { Plan, PlanProgress, PlanRequest } from "../../model/plan.js";
import { type PlanLimits, plan } from "../questions/plan.js";
import type { ZoneResult, ZoneTask } from "../search/problem.js";
import { solveZone } from "../search/solve.js";

/** One zone's search, or all of planning. */
export type Assignment =
  | { readonly task: ZoneTask }
  | { readonly cluster: Omit<Cluster, "units">; readonly request: PlanRequest; readonly limits: PlanLimits };

/** A cluster's units go ahead of it, in parts. `stop` is shared, because a busy thread reads no messages; not 0 means stop. */
export type WorkerOrder = { readonly units: readonly ClusterUnit[] } | (Assignment & { readonly stop: Int32Array });

export type WorkerReport = { readonly progress: PlanProgress } | { readonly result: ZoneResult | Plan };

const unitsAhead: (readonly ClusterUnit[])[] = [];

function report(message: WorkerReport): void {
  parentPort?.postMessage(message);
}

parentPort?.on("message", (order: WorkerOrder) => {
  if ("units" in order) return void unitsAhead.push(order.units);
  const hooks = {
    progress: (progress: PlanProgress) => report({ progress }),
    shouldStop: () => Atomics.load(order.stop, 0) !== 0,
  };
  if ("task" in order) return report({ result: solveZone(order.task, hooks) });
  // A long plan must not take the core that answers calls. Only on Linux does each thread have a priority of its own.
  if (process.platform === "linux") setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
  const cluster = { ...order.cluster, units: unitsAhead.splice(0).flat() };
  report({ result: plan(cluster, order.request, { ...order.limits, ...hooks }) });
});
