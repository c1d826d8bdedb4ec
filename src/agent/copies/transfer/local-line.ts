import { OperationError } from "../../../model/errors.js";
import type { WritingSetUp, WritingThread } from "../writing/thread.js";
import type { Line } from "./connection.js";
import type { SenderOptions } from "./contract.js";
import { startThread, type Thread } from "./threads.js";
import type { Request, ResultOf } from "./wire.js";

/** Leads to a scratch folder on this machine, through memory that the two threads share. */
export class LocalLine implements Line {
  readonly hasStored = true;
  readonly wasOpened = true;
  /** Resolves once it has ended, and nothing more will be written. */
  readonly ended: Promise<void>;
  private readonly ending = new AbortController();
  private readonly writer: Thread<WritingThread>;

  constructor(private readonly folders: Pick<SenderOptions, "folder" | "to">) {
    this.writer = startThread("writing/thread", { top: folders.to, leavesRoom: true } satisfies WritingSetUp);
    this.ended = new Promise((resolve) => this.signal.addEventListener("abort", () => resolve(this.writer.end())));
  }

  get signal(): AbortSignal {
    return this.ending.signal;
  }

  async ask<Asked extends Request>(request: Asked, data?: Uint8Array): Promise<ResultOf<Asked["type"]>> {
    return (await this.answer(request, data ?? new Uint8Array())) as ResultOf<Asked["type"]>;
  }

  end(reason: unknown): void {
    this.ending.abort(reason);
  }

  private async answer(request: Request, data: Uint8Array): Promise<unknown> {
    // Its links stay as they are: the copy will be read, and never run.
    if (request.type === "begin" || request.type === "seal") return { sealed: false, folder: this.folders.folder };
    const unsynced: typeof request = request.type === "sync" ? { type: "change", steps: [] } : request;
    const { result, failure } = await this.writer.calls.carryOut(unsynced, data);
    if (failure) throw new OperationError(`its local copy ${failure.message}`);
    return result;
  }
}
