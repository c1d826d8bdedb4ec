// FIFOs and devices. A chroot holds a few devices whose numbers are the same on every Linux machine, and which open
// nothing private. Any other number could be a different disk at the destination.
import { type BigIntStats, constants } from "node:fs";
import { mkfifo, mknod } from "./system-calls.js";

export const SPECIALS = ["fifo", "null", "zero", "full", "random", "urandom", "tty", "whiteout"] as const;
export type Special = (typeof SPECIALS)[number];

const DEVICE_NUMBERS: Record<Exclude<Special, "fifo">, number> = {
  null: 0x103,
  zero: 0x105,
  full: 0x107,
  random: 0x108,
  urandom: 0x109,
  tty: 0x500,
  whiteout: 0,
};

/** Nothing for a device that cannot be carried. */
export function specialOf(stats: BigIntStats): Special | undefined {
  if (stats.isFIFO()) return "fifo";
  if (!stats.isCharacterDevice()) return undefined;
  return SPECIALS.find((name) => name !== "fifo" && DEVICE_NUMBERS[name] === Number(stats.rdev));
}

export async function makeSpecial(place: Buffer, special: Special): Promise<void> {
  await (special === "fifo" ? mkfifo(place, 0o600) : mknod(place, constants.S_IFCHR | 0o600, DEVICE_NUMBERS[special]));
}
