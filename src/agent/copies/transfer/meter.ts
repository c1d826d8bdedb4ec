import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { Work } from "../reading/outbox.js";
import type { SenderOptions } from "./contract.js";
import { BATCH_BYTES } from "./limits.js";

/** How often a changed cap is noticed, and the most unused allowance that is kept. */
const SLICE_SECONDS = 0.1;
const REPORT_EVERY_MS = 200;
const RATE_WINDOW_MS = 10_000;
/** A file costs about as much as this many of its bytes do. */
const BYTES_PER_FILE = 32 * 1024;
/** Sooner than this, the rate only shows buffers filling. */
const FORESEE_AFTER_MS = 1000;

function effortOf({ bytes, files }: Work): number {
  return bytes + files * BYTES_PER_FILE;
}

/** Counts what is sent, holds it to the cap, and reports progress. */
export class Meter {
  private readonly inTurn = pLimit(1);
  private allowanceBytes = 0;
  private allowedAtMs = performance.now();
  private round = 0;
  private done: Work = { bytes: 0, files: 0 };
  private total = this.done;
  private sentBytes = 0;
  private samples: { atMs: number; sentBytes: number; effort: number }[] = [];

  constructor(private readonly options: Pick<SenderOptions, "maxBytesPerSecond" | "progress">) {}

  /** Under a low cap, data goes in small pieces, so that it flows evenly. */
  get pieceBytes(): number {
    const sliceBytes = this.options.maxBytesPerSecond() * SLICE_SECONDS;
    return sliceBytes > 0 ? Math.ceil(Math.min(sliceBytes, BATCH_BYTES)) : BATCH_BYTES;
  }

  /** Resolves when `bytes` more may be sent. */
  spend(bytes: number, signal: AbortSignal): Promise<void> {
    return this.inTurn(async () => {
      for (let cap = this.options.maxBytesPerSecond(); cap > 0; cap = this.options.maxBytesPerSecond()) {
        signal.throwIfAborted();
        const nowMs = performance.now();
        const earnedBytes = (cap * (nowMs - this.allowedAtMs)) / 1000;
        this.allowanceBytes = Math.min(this.allowanceBytes + earnedBytes, Math.max(bytes, cap * SLICE_SECONDS));
        this.allowedAtMs = nowMs;
        if (this.allowanceBytes >= bytes) break;
        await sleep(1000 * Math.min(SLICE_SECONDS, (bytes - this.allowanceBytes) / cap));
      }
      signal.throwIfAborted();
      this.allowanceBytes = Math.max(0, this.allowanceBytes - bytes);
      this.sentBytes += bytes;
      this.advance({ bytes: 0, files: 0 });
    });
  }

  startRound(total: Work): void {
    this.round++;
    [this.done, this.total, this.samples] = [{ bytes: 0, files: 0 }, total, []];
    this.report();
  }

  advance({ bytes, files }: Work): void {
    // A file may have grown since the round's total was taken.
    this.done = { bytes: Math.min(this.total.bytes, this.done.bytes + bytes), files: this.done.files + files };
    const last = this.samples.at(-1);
    if (last && performance.now() - last.atMs >= REPORT_EVERY_MS) this.report();
  }

  endRound(): void {
    this.done = this.total;
    this.report();
  }

  private report(): void {
    const { round, done, total, sentBytes } = this;
    const now = { atMs: performance.now(), sentBytes, effort: effortOf(done) };
    const [first = now] = this.samples;
    const seconds = Math.max(REPORT_EVERY_MS, now.atMs - first.atMs) / 1000;
    const bytesPerSecond = Math.round((sentBytes - first.sentBytes) / seconds);
    const isSteady = now.atMs - first.atMs >= FORESEE_AFTER_MS && now.effort > first.effort;
    const secondsLeft = isSteady
      ? (seconds * Math.max(0, effortOf(total) - now.effort)) / (now.effort - first.effort)
      : undefined;
    this.samples = [...this.samples.filter((sample) => now.atMs - sample.atMs < RATE_WINDOW_MS), now];
    this.options.progress({
      round,
      doneBytes: done.bytes,
      totalBytes: total.bytes,
      sentBytes,
      bytesPerSecond,
      secondsLeft,
    });
  }
}
