// The calls of the C library that Node has no function for. They run on Node's thread pool, and fail as Node's own do.
import type { FileHandle } from "node:fs/promises";
import { getSystemErrorName } from "node:util";
import koffi from "koffi";
import pLimit from "p-limit";

/** An open file or folder, or a place, which is not followed if it is a link. */
export type Subject = FileHandle | Buffer;
type Argument = Buffer | number | null;

const libc = koffi.load(null);
/** koffi refuses more than 256 calls at once. */
const limitCalls = pLimit(64);
const declared = new Map<string, ReturnType<typeof libc.func>>();

function call(prototype: string, ...given: Argument[]): Promise<number> {
  const func = declared.get(prototype) ?? libc.func(prototype);
  declared.set(prototype, func);
  return limitCalls(
    () =>
      new Promise<number>((resolve, reject) =>
        func.async(...given, (failure: unknown, result: number) => {
          if (failure) return reject(failure);
          if (result >= 0) return resolve(Number(result));
          const errno = -koffi.errno();
          const code = getSystemErrorName(errno);
          reject(Object.assign(new Error(code), { code, errno }));
        }),
      ),
  );
}

function cString(bytes: Buffer | string): Buffer {
  return Buffer.from(`${typeof bytes === "string" ? bytes : bytes.toString("latin1")}\0`, "latin1");
}

function callOn(subject: Subject, returns: string, name: string, rest: string, ...given: Argument[]): Promise<number> {
  return Buffer.isBuffer(subject)
    ? call(`${returns} l${name}(void *, ${rest})`, cString(subject), ...given)
    : call(`${returns} f${name}(int, ${rest})`, subject.fd, ...given);
}

/** This and `getxattr` give the length of their answer. With no buffer, they only measure it. */
export function listxattr(subject: Subject, into: Buffer | null): Promise<number> {
  return callOn(subject, "intptr_t", "listxattr", "void *, size_t", into, into?.length ?? 0);
}

export function getxattr(subject: Subject, name: string, into: Buffer): Promise<number> {
  return callOn(subject, "intptr_t", "getxattr", "void *, void *, size_t", cString(name), into, into.length);
}

export function setxattr(subject: Subject, name: string, value: Buffer): Promise<number> {
  return callOn(subject, "int", "setxattr", "void *, void *, size_t, int", cString(name), value, value.length, 0);
}

export function removexattr(subject: Subject, name: string): Promise<number> {
  return callOn(subject, "int", "removexattr", "void *", cString(name));
}

export function mkfifo(place: Buffer, mode: number): Promise<number> {
  return call("int mkfifo(void *, unsigned int)", cString(place), mode);
}

export function mknod(place: Buffer, mode: number, device: number): Promise<number> {
  return call("int mknod(void *, unsigned int, uint64_t)", cString(place), mode, device);
}
