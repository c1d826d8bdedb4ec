// The messages of a transfer. docs/transfer.md describes them.
import type { Socket } from "node:net";
import { crc32 } from "node:zlib";
import type { WebSocket } from "ws";
import { z } from "zod";
import { namesOf } from "./beneath.js";
import { KINDS } from "./entries.js";
import { ConnectionLost } from "./failures.js";
import { CHUNK_BYTES, MAX_DEPTH, MAX_NAME_BYTES } from "./limits.js";

export const VERSION_HEADER = "ballast-transfer-version";

export function urlPathOf(migrationId: number): string {
  return `/transfers/${migrationId}`;
}

export function authorizationOf(secret: string): string {
  return `Bearer ${Buffer.from(secret).toString("base64url")}`;
}

function staysInside(path: string): boolean {
  const names = namesOf(path);
  const isPlain = (name: string): boolean => !["", ".", ".."].includes(name) && name.length <= MAX_NAME_BYTES;
  return names.length <= MAX_DEPTH && names.every(isPlain);
}

// A wider character would lose its high byte on the way to the kernel, and could become a slash or a dot.
const bytes = z.string().refine((text) => !/[\0\u0100-\uffff]/.test(text), "is not a string of bytes");
const pathOrTop = bytes.refine(staysInside, "is not a plain path inside the folder");
const path = pathOrTop.refine((text) => text !== "", "is the folder itself");
const count = z.int().min(0);
const owner = z.union([z.string().min(1).max(256), count.max(2 ** 32 - 2)]);
const attributes = z.object({ mode: count.max(0o7777), user: owner, group: owner, mtimeMicros: z.number() });
const listed = z.object({ path: pathOrTop, kind: z.enum(KINDS), inode: z.string(), look: z.string() });
const nothing = z.object({});
const stored = z.object({ inode: z.string(), look: z.string() });

export const requestSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("begin") }),
  z.object({ type: z.literal("list") }),
  z.object({ type: z.literal("remove"), path }),
  z.object({ type: z.literal("makeFolder"), path }),
  z.object({ type: z.literal("settleFolder"), path: pathOrTop, attributes }),
  z.object({ type: z.literal("symlink"), path, target: bytes, attributes }),
  z.object({ type: z.literal("link"), path, existing: path }),
  z.object({ type: z.literal("open"), path, sparse: z.boolean() }),
  z.object({ type: z.literal("hash"), file: count, offset: count, length: count.max(CHUNK_BYTES) }),
  z.object({ type: z.literal("write"), file: count, offset: count }),
  z.object({ type: z.literal("close"), file: count, sizeBytes: count, attributes }),
  z.object({ type: z.literal("seal") }),
]);

export const resultSchemas = {
  begin: z.object({ sealed: z.boolean() }),
  list: z.object({ entries: z.array(listed), more: z.boolean() }),
  remove: nothing,
  makeFolder: nothing,
  settleFolder: stored,
  symlink: stored,
  link: nothing,
  open: z.object({ file: count, sizeBytes: count }),
  hash: z.object({ hashes: z.array(z.string()) }),
  write: nothing,
  close: stored,
  seal: nothing,
};

/** Every message, either way, has the number of its request. An answer has `result` or `error`. */
export const envelopeSchema = z.looseObject({ id: count, error: z.string().optional() });

export type Attributes = z.infer<typeof attributes>;
export type Listed = z.infer<typeof listed>;
export type Stored = z.infer<typeof stored>;
export type Request = z.infer<typeof requestSchema>;
export type RequestOf<Type extends Request["type"]> = Extract<Request, { type: Type }>;
export type ResultOf<Type extends Request["type"]> = z.infer<(typeof resultSchemas)[Type]>;

const PREFIX_BYTES = 8;

/** Builds the frame at the start of `room`, if that is given. */
export function encodeFrame(message: object, data: Buffer = Buffer.alloc(0), room?: Buffer): Buffer {
  const json = Buffer.from(JSON.stringify(message));
  const sizeBytes = PREFIX_BYTES + json.length + data.length;
  const frame = room?.subarray(0, sizeBytes) ?? Buffer.allocUnsafe(sizeBytes);
  frame.set(json, PREFIX_BYTES);
  frame.set(data, PREFIX_BYTES + json.length);
  frame.writeUInt32BE(json.length, 4);
  frame.writeUInt32BE(crc32(frame.subarray(4)), 0);
  return frame;
}

export function decodeFrame(frame: unknown): { message: z.infer<typeof envelopeSchema>; data: Buffer } {
  if (!Buffer.isBuffer(frame) || frame.length < PREFIX_BYTES || frame.readUInt32BE(0) !== crc32(frame.subarray(4))) {
    throw new ConnectionLost("a message was damaged on the way");
  }
  const jsonEnd = PREFIX_BYTES + frame.readUInt32BE(4);
  const message = envelopeSchema.parse(JSON.parse(frame.toString("utf8", PREFIX_BYTES, jsonEnd)));
  return { message, data: frame.subarray(jsonEnd) };
}

const BEATS_OF_SILENCE = 5;

/** Pings the peer, and calls `silent` when no byte comes. It counts beats, so a stall of this process blames nobody. */
export function watchForSilence(peer: WebSocket, socket: Socket, silenceMs: number, silent: () => void): void {
  let [bytesRead, silentBeats] = [socket.bytesRead, 0];
  const timer = setInterval(() => {
    silentBeats = socket.bytesRead === bytesRead ? silentBeats + 1 : 0;
    bytesRead = socket.bytesRead;
    if (silentBeats >= BEATS_OF_SILENCE) silent();
    else peer.ping();
  }, silenceMs / BEATS_OF_SILENCE);
  peer.once("close", () => clearInterval(timer));
}
