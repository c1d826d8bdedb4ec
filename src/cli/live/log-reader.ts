import type { LogStream } from "../../model/workload.js";
import { MAX_LOG_CHUNK_BYTES } from "../../protocol/agent-link.js";
import type { Client } from "../../protocol/client.js";
import { printWarning } from "../output.js";

export type LogSource =
  | { readonly unit: number }
  | { readonly task: number }
  | { readonly server: string; readonly service: string | undefined };

export async function writeBytes(stream: NodeJS.WriteStream, data: Buffer): Promise<void> {
  await new Promise((written) => stream.write(data, written));
}

/** Reads on through one stream of a log, from where it last stopped. */
export class LogReader {
  /** Bytes that were rotated away before it got to them. */
  missedBytes = 0;
  private server: string | undefined;

  constructor(
    private readonly client: Client,
    private readonly source: LogSource,
    private readonly stream: LogStream,
    private offset: number,
    private readonly hold: boolean = false,
  ) {}

  /** Hands over all that has been written since, and says whether there was any. */
  async drainTo(write: (data: Buffer) => unknown, signal?: AbortSignal): Promise<boolean> {
    let any = false;
    while (!signal?.aborted) {
      const { server, offset, nextOffset, base64 } = await this.client.logs({
        ...this.source,
        stream: this.stream,
        offset: this.offset,
        hold: String(this.hold),
      });
      const moved = this.server !== undefined && server !== this.server;
      if (!moved && this.offset >= 0 && offset > this.offset) {
        this.missedBytes += offset - this.offset;
        printWarning(`${offset - this.offset} bytes of ${this.stream} were rotated away`);
      }
      this.server = server;
      // A unit starts a new log on each server.
      this.offset = moved ? 0 : nextOffset;
      if (moved) continue;
      if (base64 !== "") await write(Buffer.from(base64, "base64"));
      any ||= base64 !== "";
      if (nextOffset - offset < MAX_LOG_CHUNK_BYTES) break;
    }
    return any;
  }
}
