import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, OperationError } from "../../../model/errors.js";
import { formatDuration } from "../../../model/quantities.js";
import type { Forecast } from "../../../protocol/agent/reports.js";
import { ConnectionLost } from "../files/failures.js";
import type { Link } from "../reading/outbox.js";
import type { ReadingSetUp, ReadingThread } from "../reading/thread.js";
import { Connection } from "./connection.js";
import type { CatchingUp, Sender, SenderOptions } from "./contract.js";
import { PATIENCE, type Patience, SETTLING_MS } from "./limits.js";
import { Meter } from "./meter.js";
import { startThread, type Thread } from "./threads.js";

/** A round's length foretells the pause. Rounds end with one this short, or one that is hardly shorter than the last. */
const SHORT_ROUND_MS = 100;
/** After a first round this long, waiting for fresh files to settle is worth its time. */
const LONG_ROUND_MS = 250;
const WORTHWHILE_SHRINKING = 0.75;
const MAX_LIVE_ROUNDS = 10;
/** One slow round may be bad luck, and must not call a move off. */
const TRIES_OVER_BUDGET = 2;

const REDIAL_MS = 200;
/** Connections in a row that open, and are lost before anything is stored. */
const MAX_FRUITLESS_CONNECTIONS = 5;
const MAX_LOSSES_IN_ROUND = 50;

interface Round extends Forecast {
  readonly settlesAtMs: number;
}

export function createSender(options: SenderOptions, patience: Patience = PATIENCE): Sender {
  return new RoundSender(options, patience);
}

class RoundSender implements Sender {
  private readonly meter: Meter;
  /** It knows what the copy holds, and that is sure only for as long as its connection lasts. */
  private reader: { readonly connection: Connection; readonly thread: Thread<ReadingThread> } | undefined;
  private mayClone = true;
  private readonly closing = new AbortController();
  private connection: Connection | undefined;

  constructor(
    private readonly options: SenderOptions,
    private readonly patience: Patience,
  ) {
    this.meter = new Meter({
      maxBytesPerSecond: () => options.maxBytesPerSecond(),
      // A read that was under way may end after `close`.
      progress: (progress) => {
        if (!this.closing.signal.aborted) options.progress(progress);
      },
    });
  }

  async catchUp(
    signal: AbortSignal,
    { flush, budgetMs = Number.POSITIVE_INFINITY }: CatchingUp = {},
  ): Promise<Forecast> {
    let [latest, previousMs] = [await this.runRound(false, signal), Number.POSITIVE_INFINITY];
    const goOn = async (): Promise<void> => {
      previousMs = latest.lastRoundMs;
      latest = await this.runRound(false, signal);
    };
    const pays = (): boolean =>
      latest.lastRoundMs >= SHORT_ROUND_MS && latest.lastRoundMs < previousMs * WORTHWHILE_SHRINKING;
    // Files written just before the move would otherwise all be read again in the pause.
    if (latest.lastRoundMs >= LONG_ROUND_MS)
      await this.wait(Math.min(2 * SETTLING_MS, latest.settlesAtMs - Date.now()), signal);
    for (let count = 1; count < MAX_LIVE_ROUNDS && pays(); count++) await goOn();
    if (flush) {
      await flush();
      await goOn();
      // That round had the flush's writes to send, and the service has written more meanwhile.
      if (latest.lastRoundMs * WORTHWHILE_SHRINKING > Math.max(previousMs, SHORT_ROUND_MS)) await goOn();
    }
    for (let tries = 0; tries < TRIES_OVER_BUDGET && latest.lastRoundMs > budgetMs; tries++) await goOn();
    return { lastRoundMs: latest.lastRoundMs, method: latest.method };
  }

  async finish(signal: AbortSignal): Promise<void> {
    await this.runRound(true, signal);
    this.connection?.end(new OperationError("the copy is sealed"));
  }

  close(): void {
    this.closing.abort(new OperationError("the copy was stopped"));
    this.connection?.end(this.closing.signal.reason);
  }

  /** Starts the round again on a new connection after each loss. */
  private async runRound(isLast: boolean, signal: AbortSignal): Promise<Round> {
    const { to } = this.options;
    const { reconnectMs } = this.patience;
    let [reachedAtMs, losses, fruitless] = [performance.now(), 0, 0];
    for (;;) {
      this.throwIfStopped(signal);
      if (!this.connection || this.connection.signal.aborted) {
        this.connection = new Connection(this.options, this.meter, this.patience);
      }
      const { connection } = this;
      try {
        return await whileConnected(connection, signal, () => this.attemptRound(connection, isLast));
      } catch (error) {
        connection.end(error);
        this.throwIfStopped(signal);
        if (!(error instanceof ConnectionLost)) throw error;
        if (connection.wasOpened) {
          reachedAtMs = performance.now();
          losses++;
          fruitless = connection.hasStored ? 0 : fruitless + 1;
        }
        if (fruitless >= MAX_FRUITLESS_CONNECTIONS || losses >= MAX_LOSSES_IN_ROUND) {
          throw new OperationError(`the connection to the destination ${to} keeps failing: ${error.message}`);
        }
        if (performance.now() - reachedAtMs >= reconnectMs) {
          const span = formatDuration(reconnectMs);
          throw new OperationError(`could not reach the destination ${to} for ${span}: ${error.message}`);
        }
        await this.wait(REDIAL_MS, signal);
      }
    }
  }

  private async attemptRound(connection: Connection, isLast: boolean): Promise<Round> {
    const paths = [...(this.options.formerPaths ?? []), this.options.folder];
    if (this.reader?.connection !== connection) {
      const { sealed, folder: copyFolder } = await connection.ask({ type: "begin" });
      if (sealed) return { lastRoundMs: 0, settlesAtMs: 0, method: "reading" };
      this.reader = { connection, thread: this.startReader(connection, { ...this.options, paths, copyFolder }) };
    }
    const began = performance.now();
    const outcome = await this.reader.thread.calls.round(isLast).catch((error) => {
      throw new OperationError(messageOf(error));
    });
    this.meter.endRound();
    const lastRoundMs = Math.round(Math.max(0, performance.now() - began - outcome.sparedMs));
    if (isLast) await connection.ask({ type: "seal", paths });
    return { lastRoundMs, settlesAtMs: outcome.settlesAtMs, method: outcome.usesClones ? "clones" : "reading" };
  }

  private startReader(
    connection: Connection,
    { folder, paths, copyFolder }: Omit<ReadingSetUp, "mayClone">,
  ): Thread<ReadingThread> {
    const { meter, mayClone } = this;
    const { signal } = connection;
    signal.throwIfAborted();
    const link: Link = {
      ask: (request, data) =>
        new Promise((resolve) =>
          connection.ask(request, data).then(
            (result) => resolve({ result, pieceBytes: meter.pieceBytes }),
            (error) => connection.end(error),
          ),
        ),
      startRound: async (total) => void (signal.aborted || meter.startRound(total)),
      advance: async (done) => void (signal.aborted || meter.advance(done)),
      diskIsLow: async () => {
        this.mayClone = false;
        connection.end(new ConnectionLost("the clones had to give their room back"));
      },
    };
    const thread = startThread<ReadingThread>("reading/thread", { folder, paths, copyFolder, mayClone }, link);
    signal.addEventListener("abort", () => void thread.end());
    return thread;
  }

  private async wait(durationMs: number, signal: AbortSignal): Promise<void> {
    if (durationMs <= 0) return;
    const stopped = AbortSignal.any([signal, this.closing.signal]);
    await sleep(durationMs, undefined, { signal: stopped }).catch(() => this.throwIfStopped(signal));
  }

  private throwIfStopped(signal: AbortSignal): void {
    signal.throwIfAborted();
    this.closing.signal.throwIfAborted();
  }
}

/** Rejects as soon as the connection ends, without waiting for a slow disk. What is left of `work` can send nothing. */
async function whileConnected<T>(connection: Connection, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  const listening = new AbortController();
  try {
    return await new Promise<T>((resolve, reject) => {
      const until = { signal: listening.signal };
      signal.addEventListener("abort", () => connection.end(signal.reason), until);
      connection.signal.addEventListener("abort", () => reject(connection.signal.reason), until);
      work().then(resolve, reject);
    });
  } finally {
    listening.abort();
  }
}
