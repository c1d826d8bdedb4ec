import { setTimeout as sleep } from "node:timers/promises";
import { OperationError } from "../../../model/errors.js";
import { formatDuration } from "../../../model/quantities.js";
import { Connection } from "./connection.js";
import type { Sender, SenderOptions } from "./contract.js";
import { ConnectionLost } from "./failures.js";
import { retargeting } from "./former-paths.js";
import { PATIENCE, type Patience } from "./limits.js";
import { Meter } from "./meter.js";
import { Owners } from "./owners.js";
import { type Move, Round } from "./round.js";
import { SETTLING_MS } from "./vouch.js";

/** A round's length foretells the pause. Rounds end with one this short, or one that is hardly shorter than the last. */
const SHORT_ROUND_MS = 250;
const WORTHWHILE_SHRINKING = 0.75;
const MAX_LIVE_ROUNDS = 10;

const REDIAL_MS = 200;
/** Connections in a row that open, and are lost before anything is stored. */
const MAX_FRUITLESS_CONNECTIONS = 5;
const MAX_LOSSES_IN_ROUND = 50;

export function createSender(options: SenderOptions, patience: Patience = PATIENCE): Sender {
  return new RoundSender(options, patience);
}

class RoundSender implements Sender {
  private readonly move: Move;
  private readonly closing = new AbortController();
  private connection: Connection | undefined;

  constructor(
    private readonly options: SenderOptions,
    private readonly patience: Patience,
  ) {
    const receipts = { files: new Map(), others: new Map() };
    const meter = new Meter({
      maxBytesPerSecond: () => options.maxBytesPerSecond(),
      // A read that was under way may end after `close`.
      progress: (progress) => {
        if (!this.closing.signal.aborted) options.progress(progress);
      },
    });
    this.move = { folder: options.folder, meter, owners: new Owners(), receipts };
  }

  async catchUp(signal: AbortSignal): Promise<void> {
    let previousMs = Number.POSITIVE_INFINITY;
    for (let count = 1; count <= MAX_LIVE_ROUNDS; count++) {
      const startedMs = performance.now();
      const round = await this.runRound(false, signal);
      const tookMs = performance.now() - startedMs;
      if (!round || tookMs < SHORT_ROUND_MS || tookMs > previousMs * WORTHWHILE_SHRINKING) return;
      previousMs = tookMs;
      // Files written just before the move would otherwise all be read again in the pause.
      if (count === 1) await this.wait(Math.min(2 * SETTLING_MS, round.settlesAtMs - Date.now()), signal);
    }
  }

  async finish(signal: AbortSignal): Promise<void> {
    await this.runRound(true, signal);
  }

  close(): void {
    this.closing.abort(new OperationError("the copy was stopped"));
    this.connection?.end(this.closing.signal.reason);
  }

  /** Starts the round again on a new connection after each loss. Gives no round if the copy was sealed already. */
  private async runRound(isLast: boolean, signal: AbortSignal): Promise<Round | undefined> {
    const { to } = this.options;
    const { reconnectMs } = this.patience;
    let [reachedAtMs, losses, fruitless] = [performance.now(), 0, 0];
    for (;;) {
      this.throwIfStopped(signal);
      if (!this.connection || this.connection.signal.aborted) {
        this.connection = new Connection(this.options, this.move.meter, this.patience);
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

  private async attemptRound(connection: Connection, isLast: boolean): Promise<Round | undefined> {
    const { sealed, folder } = await connection.ask({ type: "begin" });
    if (sealed) return undefined;
    const paths = [...(this.options.formerPaths ?? []), this.options.folder];
    const round = new Round(this.move, connection, isLast, await retargeting(paths, folder));
    await round.run();
    if (isLast) await connection.ask({ type: "seal", paths });
    return round;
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
