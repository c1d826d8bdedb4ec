import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import type { Cluster } from "../../model/cluster.js";
import { OperationError } from "../../model/errors.js";
import type { Plan, PlanProgress, PlanRequest } from "../../model/plan.js";
import { type PlanLimits, planning } from "../../planner/plan.js";
import type { ZoneResult } from "../../planner/problem.js";
import type { WorkerOrder, WorkerReport } from "./worker.js";

/** A thread needs compiled code, so this path leads to dist/ from there and from src/ alike. */
const WORKER_FILE = new URL("../../../dist/service/planning/worker.js", import.meta.url);
const MAX_THREADS = 8;

export interface PlannersOptions extends PlanLimits {
  /** Aborting ends the search early, and the best plan so far is the answer. */
  readonly signal?: AbortSignal;
  readonly progress?: (progress: PlanProgress) => void;
}

interface Job {
  readonly order: WorkerOrder;
  readonly progress: PlannersOptions["progress"];
  resolve(result: ZoneResult): void;
  reject(error: Error): void;
}

/** Runs the searches on worker threads, a zone to a thread. Threads start on demand and never hold the process open. */
export class Planners {
  /** At least two, so that one long search does not keep a lost server's units waiting. */
  readonly threads = Math.max(2, Math.min(MAX_THREADS, availableParallelism()));
  private readonly workers = new Map<Worker, Job | undefined>();
  private readonly waiting: Job[] = [];
  private closed = false;

  async plan(cluster: Cluster, request: PlanRequest, options: PlannersOptions = {}): Promise<Plan> {
    const { signal, progress } = options;
    const stop = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
    const halt = (): void => void Atomics.store(stop, 0, 1);
    if (signal?.aborted) halt();
    signal?.addEventListener("abort", halt);
    try {
      const steps = planning(cluster, request, options);
      let step = steps.next();
      while (!step.done) {
        step = steps.next(await Promise.all(step.value.map((task) => this.run({ task, stop }, progress))));
      }
      return step.value;
    } finally {
      // If one zone failed, the others have nobody left to answer.
      halt();
      signal?.removeEventListener("abort", halt);
    }
  }

  /** Ends every thread. Plans that are still being made are rejected. */
  async close(): Promise<void> {
    this.closed = true;
    const workers = [...this.workers.keys()];
    const jobs = [...this.waiting.splice(0), ...this.workers.values()];
    this.workers.clear();
    for (const job of jobs) job?.reject(new OperationError("planning was shut down"));
    await Promise.all(workers.map((worker) => worker.terminate()));
  }

  private run(order: WorkerOrder, progress: Job["progress"]): Promise<ZoneResult> {
    if (this.closed) return Promise.reject(new OperationError("planning was shut down"));
    return new Promise((resolve, reject) => {
      this.waiting.push({ order, progress, resolve, reject });
      this.dispatch();
    });
  }

  private dispatch(): void {
    const [job] = this.waiting;
    if (!job) return;
    const idle = [...this.workers].find(([, busyWith]) => !busyWith)?.[0];
    const worker = idle ?? (this.workers.size < this.threads ? this.startWorker() : undefined);
    if (!worker) return;
    this.waiting.shift();
    this.workers.set(worker, job);
    worker.ref();
    worker.postMessage(job.order);
  }

  private startWorker(): Worker {
    const worker = new Worker(WORKER_FILE, { execArgv: [] });
    worker.on("message", (report: WorkerReport) => {
      const job = this.workers.get(worker);
      if (!job) return;
      if ("progress" in report) return job.progress?.(report.progress);
      this.workers.set(worker, undefined);
      worker.unref();
      job.resolve(report.result);
      this.dispatch();
    });
    worker.on("error", (error) => {
      this.workers.get(worker)?.reject(error);
      this.workers.delete(worker);
      this.dispatch();
    });
    return worker;
  }
}
