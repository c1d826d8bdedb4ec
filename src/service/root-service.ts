import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Change } from "../model/change.js";
import { messageOf } from "../model/errors.js";
import type { Orders } from "../model/orders.js";
import { Refused } from "../model/refused.js";
import type { AgentStatus } from "../model/reports.js";
import { Unreachable } from "../protocol/client.js";
import { type CommandOptions, Root } from "../root/root.js";
import type { RootState } from "../root/state/state.js";
import type { PlanJob } from "../root/zones/planning.js";
import type { Store } from "../store/store.js";
import type { Planners } from "./planning/planners.js";

const TICK_MS = 100;
const RELOAD_RETRY_MS = 1000;

export interface RootServiceParts {
  readonly store: Store;
  readonly planners: Pick<Planners, "plan">;
  readonly log: Logger;
}

interface RootEvents {
  /** For the agent at an address. */
  orders: [string, Orders];
  /** After each batch that changed something. */
  saved: [{ changes: readonly Change[]; tookMs: number }];
  /** The state has been read afresh, under a new epoch. It is not emitted for the state that `start` read. */
  leading: [];
}

async function loadRoot(store: Store): Promise<Root> {
  const { epoch, records } = await store.claim();
  return new Root(records, { now: Date.now(), epoch, randomId: () => randomBytes(16).toString("hex") });
}

/**
 * Drives the state machine with the real clock, store and planners. Commands build on unsaved changes, and all that
 * arrive during one save go into the next; no answer or order leaves before its batch is durable.
 */
export class RootService {
  readonly events = new EventEmitter<RootEvents>().setMaxListeners(0);
  private nextBatch: Promise<void> | undefined;
  private lastBatch: Promise<unknown> = Promise.resolve();
  private failure: string | undefined;
  private readonly closing = new AbortController();
  private readonly ticker = setInterval(() => this.feed((root) => root.tick(Date.now())), TICK_MS);

  private constructor(
    private root: Root,
    private readonly parts: RootServiceParts,
  ) {}

  static async start(parts: RootServiceParts): Promise<RootService> {
    const service = new RootService(await loadRoot(parts.store), parts);
    await service.durable();
    return service;
  }

  get planners(): Pick<Planners, "plan"> {
    return this.parts.planners;
  }

  /** False while every call would throw `Unreachable`. */
  get isLeading(): boolean {
    return this.failure === undefined && !this.closing.signal.aborted;
  }

  /** Looks at the state at once, unsaved changes included: for checks whose result is not an answer. */
  peek<Result>(view: (state: RootState) => Result): Result {
    return view(this.usableRoot().state);
  }

  /** Runs a command of src/root, all or nothing. Rejects with `Refused` or `InputError` if it is not carried out. */
  async execute<Result>(command: (state: RootState) => Result, options?: CommandOptions): Promise<Result> {
    try {
      const result = this.usableRoot().execute(Date.now(), command, options);
      await this.durable();
      return result;
    } catch (error) {
      if (error instanceof Refused) await this.durable();
      throw error;
    }
  }

  /** Looks at the state, and answers once all that it saw is durable. */
  async read<Result>(view: (state: RootState) => Result): Promise<Result> {
    const result = view(this.usableRoot().state);
    await this.durable();
    return result;
  }

  /** The same, but waits up to `waitMs` for a result that is worth giving. */
  async readWhen<Result>(
    view: (state: RootState) => Result,
    isWorth: (result: Result) => boolean,
    waitMs: number,
  ): Promise<Result> {
    const over = new AbortController();
    const end = (): void => over.abort();
    const timer = setTimeout(end, waitMs);
    this.closing.signal.addEventListener("abort", end, { signal: over.signal });
    try {
      for (;;) {
        const saved = once(this.events, "saved", { signal: over.signal }).catch(() => undefined);
        const result = await this.read(view);
        if (waitMs === 0 || over.signal.aborted || isWorth(result)) return result;
        await saved;
      }
    } finally {
      clearTimeout(timer);
      end();
    }
  }

  /** Throws `Refused` for an agent that may not speak for its address. */
  hear(status: AgentStatus): void {
    this.usableRoot().hear(Date.now(), status);
    this.durable().catch(() => undefined);
  }

  disconnected(address: string): void {
    this.root.disconnected(address);
  }

  async close(): Promise<void> {
    clearInterval(this.ticker);
    this.closing.abort();
    await this.lastBatch;
  }

  private usableRoot(): Root {
    if (this.closing.signal.aborted) throw new Unreachable("the root service is stopping");
    if (this.failure !== undefined) throw new Unreachable(`the root service cannot save: ${this.failure}`);
    return this.root;
  }

  /** For inputs that nobody waits on. A fault in one is logged and rolled back, and must not take the service down. */
  private feed(input: (root: Root) => void): void {
    if (this.failure !== undefined || this.closing.signal.aborted) return;
    try {
      input(this.root);
    } catch (error) {
      this.parts.log.error({ err: error }, "the state machine failed on an input");
    }
    this.durable().catch(() => undefined);
  }

  private durable(): Promise<void> {
    if (!this.nextBatch) {
      const { root } = this;
      this.nextBatch = this.lastBatch.then(() => nextTurn()).then(() => this.saveBatch(root));
      this.lastBatch = this.nextBatch.catch(() => undefined);
    }
    return this.nextBatch;
  }

  private async saveBatch(root: Root): Promise<void> {
    this.nextBatch = undefined;
    if (this.failure !== undefined || root !== this.root)
      throw new Unreachable("the root service could not save an earlier change");
    const { changes, orders, planJobs } = root.takeOutput();
    const began = performance.now();
    try {
      if (changes.length > 0) await this.parts.store.commit(root.state.epoch, changes);
    } catch (error) {
      this.failure = messageOf(error);
      void this.reload();
      throw new Unreachable(`the root service cannot save: ${this.failure}`);
    }
    for (const [address, message] of orders) this.events.emit("orders", address, message);
    for (const job of planJobs) void this.runPlanner(root, job);
    if (changes.length > 0) this.events.emit("saved", { changes, tookMs: performance.now() - began });
  }

  /** Memory is now ahead of the store, so it is thrown away and read again, under a new epoch. */
  private async reload(): Promise<void> {
    while (!this.closing.signal.aborted) {
      this.parts.log.error({ cause: this.failure }, "cannot save; reloading from the store");
      await sleep(RELOAD_RETRY_MS);
      try {
        if (!this.closing.signal.aborted) this.root = await loadRoot(this.parts.store);
        this.failure = undefined;
        this.events.emit("leading");
        return;
      } catch (error) {
        this.failure = messageOf(error);
      }
    }
  }

  private async runPlanner(root: Root, job: PlanJob): Promise<void> {
    const plan = await this.parts.planners
      .plan(job.cluster, job.request, { signal: this.closing.signal })
      .catch((error) => {
        this.parts.log.error({ err: error }, "the planner failed");
        return { status: "partial" as const, moves: [], reason: `the planner failed: ${messageOf(error)}` };
      });
    if (root === this.root) this.feed(() => root.planned(Date.now(), job, plan));
  }
}
