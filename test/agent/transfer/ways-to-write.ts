// The ways of changing a file that Node has no call for.
import { closeSync, fstatSync, openSync } from "node:fs";
import koffi from "koffi";

const libc = koffi.load(null);
const mmap = libc.func("uintptr_t mmap(void *, size_t, int, int, int, int64_t)");
const munmap = libc.func("int munmap(uintptr_t, size_t)");
const memset = libc.func("uintptr_t memset(uintptr_t, int, size_t)");
const fallocate = libc.func("int fallocate(int, int, int64_t, int64_t)");
const [READ_WRITE, SHARED, PUNCH_HOLE] = [3, 1, 3];

/** A shared mapping of the whole file. */
export function mapped(path: string | Buffer) {
  const file = openSync(path, "r+");
  const { size: length } = fstatSync(file);
  const address = length > 0 ? BigInt(mmap(null, length, READ_WRITE, SHARED, file, 0)) : 0n;
  closeSync(file);
  const store = (offset: number, byte: number) => memset(address + BigInt(offset), byte, 1);
  return { length, store, close: () => munmap(address, length) };
}

function allocating(mode: number) {
  return (path: string | Buffer, offset: number, length: number) => {
    const file = openSync(path, "r+");
    const result = fallocate(file, mode, offset, length);
    closeSync(file);
    if (result !== 0) throw new Error(`fallocate failed with errno ${koffi.errno()}`);
  };
}

export const punch = allocating(PUNCH_HOLE);
export const reserve = allocating(0);
