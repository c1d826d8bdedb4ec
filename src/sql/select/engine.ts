import { type ChildProcess, fork } from "node:child_process";
import { createHash } from "node:crypto";
import { on, once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { SqlError } from "../errors.js";
import type { Limits } from "../limits.js";
import type { Row, Rows } from "../results.js";
import type { Contents } from "../views/view.js";
import { BATCH_ROWS, type Order, type Report, type Selection, tooLarge, tooSlow } from "./contract.js";

/** A process needs compiled code, so this path leads to dist/ from there and from src/ alike. */
const PROCESS_FILE = new URL("../../../dist/sql/select/process.js", import.meta.url);
/** An engine stops a query by itself. This much later it is killed, time to start and to load included. */
const GRACE_MS = 10_000;

/** One process that runs one query at a time, on its own cache of the views. */
export class Engine {
  private readonly child: ChildProcess;
  private readonly reports: AsyncIterator<[Report]>;
  private readonly ending = new AbortController();
  private readonly cached = new Map<string, { version: string; batchDigests: string[] }>();
  readonly ended: Promise<unknown>;

  constructor(private readonly limits: Limits) {
    this.child = fork(PROCESS_FILE, [String(limits.engineMemoryMb)], {
      execArgv: [`--max-old-space-size=${limits.engineMemoryMb}`],
      env: {},
      serialization: "advanced",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    this.reports = on(this.child, "message", { signal: this.ending.signal }) as AsyncIterator<[Report]>;
    this.ended = once(this.child, "exit").then(
      ([code, signal]) => {
        const failed = new SqlError("internal", `the query engine ended (${signal ?? `status ${code}`})`);
        // V8 aborts when its heap is full.
        this.ending.abort(signal === "SIGABRT" ? tooLarge(limits.engineMemoryMb) : failed);
      },
      (error) => this.ending.abort(error),
    );
  }

  get isAlive(): boolean {
    return !this.ending.signal.aborted;
  }

  versionOf(view: string): string | undefined {
    return this.cached.get(view)?.version;
  }

  stop(reason?: unknown): void {
    this.ending.abort(reason);
    this.child.kill("SIGKILL");
  }

  /** `fresh` holds the views that are out of date here. */
  async run(selection: Selection, fresh: readonly Contents[], limitMs: number, signal: AbortSignal): Promise<Rows> {
    const cancel = (): void => this.stop(signal.reason);
    const timer = setTimeout(() => this.stop(tooSlow(limitMs)), limitMs + GRACE_MS);
    signal.addEventListener("abort", cancel);
    try {
      signal.throwIfAborted();
      for (const contents of fresh) await this.load(contents);
      await this.send({ kind: "run", selection, limitMs, limitBytes: this.limits.resultBytes });
      return await this.collect();
    } catch (error) {
      throw this.ending.signal.reason ?? error;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", cancel);
    }
  }

  private send(order: Order): Promise<unknown> {
    // A failure to send means that the process has ended, which `reports` tells with its cause.
    return new Promise((sent) => this.child.send(order, sent));
  }

  /** Sends only the batches that differ from what the engine has. */
  private async load({ view, version, columns, rowCount, rows }: Contents): Promise<void> {
    const known = this.cached.get(view)?.batchDigests ?? [];
    const batchDigests: string[] = [];
    await this.send({ kind: "define", view, columns, rowCount });
    for (let batch = 0; batch * BATCH_ROWS < rowCount && this.isAlive; batch += 1) {
      const json = JSON.stringify(rows(batch * BATCH_ROWS, (batch + 1) * BATCH_ROWS));
      batchDigests.push(createHash("sha256").update(json).digest("base64"));
      if (batchDigests[batch] !== known[batch]) await this.send({ kind: "load", view, batch, json });
      await nextTurn();
    }
    this.cached.set(view, { version, batchDigests });
  }

  private async collect(): Promise<Rows> {
    const rows: Row[] = [];
    for (;;) {
      const [report]: [Report] = (await this.reports.next()).value;
      if (report.kind === "done") return { columns: report.columns, rows };
      if (report.kind === "rows") rows.push(...JSON.parse(report.json));
      else {
        const error = new SqlError(report.number, report.message);
        // WebAssembly never gives memory back, and a failed load leaves a view in doubt.
        if (error.number === tooLarge(0).number) this.stop(error);
        throw error;
      }
      if (rows.length > BATCH_ROWS) await nextTurn();
    }
  }
}
