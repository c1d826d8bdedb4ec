import { TAGGING_THREADS } from "../transfer/limits.js";
import { startThread, type Thread } from "../transfer/threads.js";
import type { Tagging } from "../transfer/wire.js";
import type { TaggingThread } from "./tagging-thread.js";

/** Reads and tags large files on all cores. The threads start when they are first needed. */
export class Taggers {
  private threads: { readonly thread: Thread<TaggingThread>; calls: number }[] | undefined;

  start(): void {
    this.threads ??= Array.from({ length: TAGGING_THREADS }, () => ({
      thread: startThread("reading/tagging-thread"),
      calls: 0,
    }));
  }

  async tag(file: number, offset: number, length: number, tagging: Tagging): Promise<Buffer> {
    this.start();
    const [idlest] = this.threads?.sort((a, b) => a.calls - b.calls) ?? [];
    if (!idlest) throw new Error("the copy was stopped");
    idlest.calls += 1;
    const tags = await idlest.thread.calls.tag(file, offset, length, tagging);
    idlest.calls -= 1;
    return Buffer.from(tags, "latin1");
  }

  async end(): Promise<void> {
    const threads = this.threads ?? [];
    this.threads = [];
    await Promise.all(threads.map(({ thread }) => thread.end()));
  }
}
