// A commit on this machine waits for all that the copy has in the disk's queue and cache. So the copy listens for
// others' writes now and then, and while it hears some, it writes a little at a time and leaves the disk idle in between.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { syncToDisk } from "../../../platform/durable.js";
import { orNothing } from "../../../platform/proc.js";

const MB = 1024 * 1024;
const BURST_BYTES = { gentle: 2 * MB, quick: 512 * MB };
/** At full speed the disk's own cache is emptied along the way, which keeps the round's last sync short. */
const FLUSH_EVERY_BYTES = 32 * MB;
const LISTEN_MS = { least: 6, most: 100 };
/** Each time that it hears a write, it waits for this many more silences before it speeds up, up to the most. */
const SILENCES = { each: 4, most: 40 };
const WRITES_FIELD = 7;

function writesCompleted(): number {
  const lines =
    orNothing(() => readFileSync("/proc/diskstats", "latin1"))
      ?.trim()
      .split("\n") ?? [];
  return lines.reduce((sum, line) => sum + Number(line.trim().split(/ +/)[WRITES_FIELD]), 0);
}

export class Pace {
  private silencesWanted = SILENCES.each;
  private burstBytes = 0;
  private unflushedBytes = 0;
  private flushing: Promise<void> | undefined;

  constructor(private readonly top: string) {}

  get isGentle(): boolean {
    return this.silencesWanted > 0;
  }

  /** `drain` is to put on the disk what has been written to the files that are open. */
  async after(writtenBytes: number, drain: () => void): Promise<void> {
    this.burstBytes += writtenBytes;
    this.unflushedBytes += writtenBytes;
    if (this.burstBytes < BURST_BYTES[this.isGentle ? "gentle" : "quick"]) {
      if (this.unflushedBytes >= FLUSH_EVERY_BYTES) this.flushing ??= this.flush();
      return;
    }
    const began = performance.now();
    await this.flushing;
    drain();
    const [before, busyMs] = [writesCompleted(), this.isGentle ? performance.now() - began : 0];
    await sleep(Math.min(LISTEN_MS.most, Math.max(LISTEN_MS.least, busyMs)));
    const isHeard = writesCompleted() > before;
    this.silencesWanted = isHeard
      ? Math.min(SILENCES.most, this.silencesWanted + SILENCES.each)
      : Math.max(0, this.silencesWanted - 1);
    [this.burstBytes, this.unflushedBytes] = [0, 0];
  }

  /** A failure is left for the round's own sync to find. */
  private async flush(): Promise<void> {
    this.unflushedBytes = 0;
    await syncToDisk(this.top).catch(() => {});
    this.flushing = undefined;
  }
}
