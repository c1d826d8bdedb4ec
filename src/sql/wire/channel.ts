import type { Socket } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { type SecureContext, TLSSocket } from "node:tls";
import { formatBytes } from "../../model/quantities.js";
import { SqlError } from "../errors.js";
import { integer } from "./fields.js";

const HEADER_BYTES = 4;
const MAX_PAYLOAD_BYTES = 0xffffff;
const FLUSH_BYTES = 64 * 1024;
/** Time for a refused client to finish sending, without which it would see a reset and not the error. */
const LINGER_MS = 1000;

export class Disconnected extends Error {}

/** Numbered packets over a socket. It reads only what is asked for, so a client that floods is held back by TCP. */
export class Channel {
  private sequence = 0;
  private wake: (() => void) | undefined;

  constructor(
    private socket: Socket,
    private readonly stallMs: number,
  ) {
    this.watch();
  }

  startTls(secureContext: SecureContext): void {
    this.socket.removeAllListeners("readable");
    this.socket = new TLSSocket(this.socket, { isServer: true, secureContext });
    this.watch();
  }

  /** With `idleMs`, it is the first packet of a command, which the client may be that long in starting. */
  async read(limitBytes: number, idleMs?: number): Promise<Buffer> {
    if (idleMs !== undefined) this.sequence = 0;
    const first = await this.within(idleMs ?? this.stallMs, () => this.take(1));
    return this.within(this.stallMs, async () => {
      const header = Buffer.concat([first, await this.take(HEADER_BYTES - 1)]);
      const bytes = header.readUIntLE(0, 3);
      if (header[3] !== this.sequence++ % 256) throw new SqlError("packetsOutOfOrder", "got packets out of order");
      if (bytes > limitBytes)
        throw new SqlError("packetTooLarge", `got a packet bigger than the limit of ${formatBytes(limitBytes)}`);
      return bytes === 0 ? Buffer.alloc(0) : this.take(bytes);
    });
  }

  /** A long answer is made as the client takes it, and lets other work in between. */
  async write(payloads: Iterable<Buffer>): Promise<void> {
    let pending: Buffer[] = [];
    let pendingBytes = 0;
    for (const payload of payloads) {
      for (let at = 0; at <= payload.length; at += MAX_PAYLOAD_BYTES) {
        const part = payload.subarray(at, at + MAX_PAYLOAD_BYTES);
        pending.push(integer(part.length + (this.sequence++ % 256) * 2 ** 24, HEADER_BYTES), part);
      }
      pendingBytes += payload.length;
      if (pendingBytes < FLUSH_BYTES) continue;
      await this.flush(pending);
      [pending, pendingBytes] = [[], 0];
    }
    await this.flush(pending);
  }

  close(): void {
    const { socket } = this;
    socket.removeAllListeners("readable").end().resume();
    setTimeout(() => socket.destroy(), LINGER_MS).unref();
  }

  private watch(): void {
    for (const event of ["readable", "drain", "end", "close", "error"]) this.socket.on(event, () => this.wake?.());
  }

  private change(): Promise<void> {
    if (this.socket.destroyed || this.socket.readableEnded) throw new Disconnected();
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }

  private async take(bytes: number): Promise<Buffer> {
    for (;;) {
      const taken: Buffer | null = this.socket.read(bytes);
      if (taken?.length === bytes) return taken;
      if (taken) throw new Disconnected();
      await this.change();
    }
  }

  private async flush(parts: readonly Buffer[]): Promise<void> {
    if (!this.socket.writable) throw new Disconnected();
    this.socket.write(Buffer.concat(parts));
    await this.within(this.stallMs, async () => {
      while (this.socket.writableNeedDrain) await this.change();
    });
    await nextTurn();
  }

  private async within<Result>(limitMs: number, work: () => Promise<Result>): Promise<Result> {
    const timer = setTimeout(() => this.socket.destroy(), limitMs);
    return work().finally(() => clearTimeout(timer));
  }
}
