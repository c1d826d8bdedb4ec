// FIFOs and devices. A chroot holds a few devices whose numbers are the same on every Linux machine, and which open
// nothing private. Any other number could be a different disk at the destination.
import { constants } from "node:fs";
import type { Stat } from "./stat.js";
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
export function specialOf({ kind, device }: Stat): Special | undefined {
  if (kind === "fifo") return "fifo";
  return SPECIALS.find((name) => kind === "characterDevice" && name !== "fifo" && DEVICE_NUMBERS[name] === device);
}

export function makeSpecial(place: Buffer, special: Special): void {
  if (special === "fifo") mkfifo(place, 0o600);
  else mknod(place, constants.S_IFCHR | 0o600, DEVICE_NUMBERS[special]);
}
