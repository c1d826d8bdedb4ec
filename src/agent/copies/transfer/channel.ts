// Frames on a socket. What arrives is copied to its place at once, because holding on to it makes for costly garbage.
import type { Socket } from "node:net";
import { MessageChannel } from "node:worker_threads";
import { formatDuration } from "../../../model/quantities.js";
import { ConnectionLost, causeOf } from "../files/failures.js";
import { BATCH_BYTES, MAX_JSON_BYTES } from "./limits.js";
import { type Envelope, envelopeSchema } from "./wire.js";

const HEADER_BYTES = 8;
const BEATS_OF_SILENCE = 5;
const NO_DATA = Buffer.alloc(0);

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/** Left to the collector, each 64 MB that arrives would cost a full collection. What is sent to a closed port is freed. */
function free({ buffer, length }: Buffer): void {
  if (buffer instanceof ArrayBuffer && buffer.byteLength === length) nowhere.postMessage(undefined, [buffer]);
}

export interface ChannelListener {
  message(message: Envelope, data: Uint8Array): void;
  /** Where the next message's data is to go, if not to new memory. */
  roomFor?(bytes: number): Uint8Array;
  /** Called once. */
  lost(reason: ConnectionLost): void;
}

export class Channel {
  private readonly header = Buffer.alloc(HEADER_BYTES);
  private body: [json: Buffer, data: Uint8Array] | undefined;
  /** What is still to be filled of the header, or of the body. */
  private unfilled: Uint8Array[] = [this.header];
  private silentBeats = 0;
  private readonly heart: NodeJS.Timeout;
  private isClosed = false;

  constructor(
    private readonly socket: Socket,
    silenceMs: number,
    private readonly listener: ChannelListener,
  ) {
    socket.setNoDelay();
    socket.on("data", (bytes) => this.receive(bytes));
    socket.on("error", (error) => this.close(causeOf(error)));
    for (const event of ["end", "close"]) socket.on(event, () => this.close());
    // Beats are counted, not time, so that a stall of this process is not blamed on the peer.
    this.heart = setInterval(() => {
      if (++this.silentBeats > BEATS_OF_SILENCE) this.close(`it was silent for ${formatDuration(silenceMs)}`);
      else this.send(frameOf());
    }, silenceMs / BEATS_OF_SILENCE);
  }

  /** Sent, but not yet taken by the peer. */
  get backlogBytes(): number {
    return this.socket.writableLength;
  }

  send(frame: Uint8Array[]): void {
    for (const part of frame) this.socket.write(part);
  }

  close(cause = "the connection was closed"): void {
    if (this.isClosed) return;
    this.isClosed = true;
    clearInterval(this.heart);
    this.socket.destroy();
    this.listener.lost(new ConnectionLost(cause));
  }

  private receive(bytes: Buffer): void {
    this.silentBeats = 0;
    try {
      for (let read = 0; read < bytes.length && !this.isClosed; ) {
        const [part = NO_DATA] = this.unfilled;
        const copied = Math.min(part.length, bytes.length - read);
        // Into shared memory, `copy` goes a byte at a time, and this does not.
        Buffer.prototype.fill.call(part, bytes.subarray(read, read + copied), 0, copied);
        read += copied;
        if (copied < part.length) this.unfilled[0] = part.subarray(copied);
        else this.unfilled.shift();
        while (this.unfilled.length === 0) this.nextPart();
      }
    } catch {
      this.close("a message could not be understood");
    }
    free(bytes);
  }

  private nextPart(): void {
    const { body, header, listener } = this;
    if (body) {
      [this.body, this.unfilled] = [undefined, [header]];
      if (body[0].length > 0) listener.message(envelopeSchema.parse(JSON.parse(body[0].toString())), body[1]);
      return;
    }
    const [jsonBytes, dataBytes] = [header.readUInt32BE(0), header.readUInt32BE(4)];
    if (jsonBytes > MAX_JSON_BYTES || dataBytes > BATCH_BYTES) throw new RangeError("too large");
    const data = dataBytes === 0 ? NO_DATA : (listener.roomFor?.(dataBytes) ?? Buffer.allocUnsafe(dataBytes));
    this.body = [Buffer.allocUnsafe(jsonBytes), data];
    this.unfilled = this.body.filter((part) => part.length > 0);
  }
}

export function bytesIn(parts: Uint8Array[]): number {
  return parts.reduce((sum, part) => sum + part.length, 0);
}

/** With no message, a heartbeat. */
export function frameOf(message?: object, data: Uint8Array = NO_DATA): Uint8Array[] {
  const json = message ? Buffer.from(JSON.stringify(message)) : NO_DATA;
  const head = Buffer.concat([Buffer.alloc(HEADER_BYTES), json]);
  head.writeUInt32BE(json.length, 0);
  head.writeUInt32BE(data.length, 4);
  return [head, data].filter((part) => part.length > 0);
}
