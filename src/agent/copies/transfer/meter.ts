import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { SenderOptions } from "./contract.js";
import { CHUNK_BYTES } from "./limits.js";

/** How often a changed cap is noticed, and the most unused allowance that is kept. */
const SLICE_SECONDS = 0.1;
const MIN_PIECE_BYTES = 4096;
const REPORT_EVERY_MS = 200;
const RATE_WINDOW_MS = 3000;

/** Counts what is sent, holds it to the cap, and reports progress. */
export class Meter {
  private readonly inTurn = pLimit(1);
  private allowanceBytes = 0;
  private allowedAtMs = performance.now();
  private round = 0;
  private doneBytes = 0;
  private totalBytes = 0;
  private sentBytes = 0;
  private samples: { atMs: number; sentBytes: number }[] = [];

  constructor(private readonly options: Pick<SenderOptions, "maxBytesPerSecond" | "progress">) {}

  /** Under a low cap, data goes in small pieces, so that it flows evenly. */
  get pieceBytes(): number {
    const sliceBytes = this.options.maxBytesPerSecond() * SLICE_SECONDS;
    return sliceBytes > 0 ? Math.ceil(sliceBytes / MIN_PIECE_BYTES) * MIN_PIECE_BYTES : CHUNK_BYTES;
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
      this.advance(0);
    });
  }

  startRound(totalBytes: number): void {
    this.round++;
    [this.doneBytes, this.totalBytes] = [0, totalBytes];
    this.report();
  }

  advance(bytes: number): void {
    // A file may have grown since the round's total was taken.
    this.doneBytes = Math.min(this.totalBytes, this.doneBytes + bytes);
    const last = this.samples.at(-1);
    if (last && performance.now() - last.atMs >= REPORT_EVERY_MS) this.report();
  }

  endRound(): void {
    this.doneBytes = this.totalBytes;
    this.report();
  }

  private report(): void {
    const { round, doneBytes, totalBytes, sentBytes } = this;
    const atMs = performance.now();
    const [first] = this.samples;
    const elapsedMs = Math.max(REPORT_EVERY_MS, atMs - (first?.atMs ?? atMs));
    const bytesPerSecond = first ? Math.round((1000 * (sentBytes - first.sentBytes)) / elapsedMs) : 0;
    this.samples = [...this.samples.filter((sample) => atMs - sample.atMs < RATE_WINDOW_MS), { atMs, sentBytes }];
    this.options.progress({ round, doneBytes, totalBytes, sentBytes, bytesPerSecond });
  }
}
