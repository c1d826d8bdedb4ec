// Frames on a socket. File data is never joined into one buffer: that copy and its garbage are costly.
import type { Socket } from "node:net";
import { formatDuration } from "../../../model/quantities.js";
import { ConnectionLost, causeOf } from "../files/failures.js";
import { BATCH_BYTES, MAX_JSON_BYTES } from "./limits.js";
import { type Envelope, envelopeSchema } from "./wire.js";

const HEADER_BYTES = 8;
const BEATS_OF_SILENCE = 5;
const NO_DATA = Buffer.alloc(0);

export interface ChannelListener {
  message(message: Envelope, data: Buffer[]): void;
  /** Called once. */
  lost(reason: ConnectionLost): void;
}

interface Header {
  readonly jsonBytes: number;
  readonly dataBytes: number;
}

export class Channel {
  private readonly unread: Buffer[] = [];
  private unreadBytes = 0;
  private header: Header | undefined;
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
    this.socket.cork();
    for (const part of frame) this.socket.write(part);
    this.socket.uncork();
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
    this.unread.push(bytes);
    this.unreadBytes += bytes.length;
    try {
      while (!this.isClosed && this.readPart());
    } catch {
      this.close("a message could not be understood");
    }
  }

  /** Reads the next header or body. False if it has not all come yet. */
  private readPart(): boolean {
    const { header } = this;
    if (this.unreadBytes < (header ? header.jsonBytes + header.dataBytes : HEADER_BYTES)) return false;
    this.header = header ? undefined : parseHeader(Buffer.concat(this.take(HEADER_BYTES)));
    if (!header) return true;
    const [json, data] = [Buffer.concat(this.take(header.jsonBytes)), this.take(header.dataBytes)];
    if (json.length > 0) this.listener.message(envelopeSchema.parse(JSON.parse(json.toString())), data);
    return true;
  }

  private take(bytes: number): Buffer[] {
    this.unreadBytes -= bytes;
    return takeBytes(this.unread, bytes);
  }
}

/** Removes the first `bytes` from `parts`, and gives them without copying. */
function takeBytes(parts: Buffer[], bytes: number): Buffer[] {
  const taken: Buffer[] = [];
  for (let left = bytes; left > 0; ) {
    const part = parts.shift();
    if (!part) break;
    if (part.length > left) parts.unshift(part.subarray(left));
    taken.push(part.subarray(0, left));
    left -= part.length;
  }
  return taken;
}

export function bytesIn(parts: Uint8Array[]): number {
  return parts.reduce((sum, part) => sum + part.length, 0);
}

/** With no message, a heartbeat. */
export function frameOf(message?: object, data: Uint8Array = NO_DATA): Uint8Array[] {
  const json = message ? Buffer.from(JSON.stringify(message)) : NO_DATA;
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt32BE(json.length, 0);
  header.writeUInt32BE(data.length, 4);
  return [header, json, data].filter((part) => part.length > 0);
}

function parseHeader(header: Buffer): Header {
  const [jsonBytes, dataBytes] = [header.readUInt32BE(0), header.readUInt32BE(4)];
  if (jsonBytes > MAX_JSON_BYTES || dataBytes > BATCH_BYTES) throw new RangeError("too large");
  return { jsonBytes, dataBytes };
}
