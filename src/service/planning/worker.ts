import { parentPort } from "node:worker_threads";
import type { PlanProgress } from "../../model/plan.js";
import type { ZoneResult, ZoneTask } from "../../planner/problem.js";
import { solveZone } from "../../planner/solve.js";

export interface WorkerOrder {
  readonly task: ZoneTask;
  /** Shared memory, because a busy thread reads no messages. Not 0 means stop. */
  readonly stop: Int32Array;
}

export type WorkerReport = { readonly progress: PlanProgress } | { readonly result: ZoneResult };

function report(message: WorkerReport): void {
  parentPort?.postMessage(message);
}

parentPort?.on("message", ({ task, stop }: WorkerOrder) => {
  const result = solveZone(task, {
    progress: (progress) => report({ progress }),
    shouldStop: () => Atomics.load(stop, 0) !== 0,
  });
  report({ result });
});
