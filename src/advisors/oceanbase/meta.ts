import { BYTES_PER_MB } from "../../model/quantities.js";
import type { Rounding } from "./columns.js";
import type { Size } from "./sheet.js";

const GIB = 1024 * BYTES_PER_MB;
const ROUND: Record<Rounding, (value: number) => number> = { up: Math.ceil, nearest: Math.round, down: Math.floor };

/** How many of a unit's bytes go to its tenant's META companion. */
export type MetaShare = (wholeBytes: number) => number;

export const metaMemory: MetaShare = (whole) => (whole < 2 * GIB ? GIB / 2 : Math.max(GIB, Math.floor(whole / 10)));
export const metaLogDisk: MetaShare = (whole) => Math.max(GIB / 2, Math.floor(whole / 10));

function printsAs(bytes: number, size: Size, rounding: Rounding): boolean {
  if (size.stepBytes === 0) return Math.abs(bytes - size.bytes) <= 1;
  return ROUND[rounding](bytes / size.stepBytes) === Math.round(size.bytes / size.stepBytes);
}

/**
 * A unit's size from its user row and its META row. Where the META row is missing, or both were rounded, it is the
 * roundest size that OceanBase would split into these rows: 4G and 29G, both rounded up, are a unit of 32G.
 * Of several such sizes it is `likelyBytes`, or else the largest.
 */
export function wholeBytes(share: MetaShare, user: Size, meta: Size | undefined, likelyBytes?: number): number {
  if (meta && user.stepBytes === 0) return user.bytes + meta.bytes;
  const roundings = user.rounding ? [user.rounding] : (Object.keys(ROUND) as Rounding[]);
  const splitsSo = (whole: number): boolean =>
    roundings.some(
      (rounding) => printsAs(whole - share(whole), user, rounding) && (!meta || printsAs(share(whole), meta, rounding)),
    );
  if (likelyBytes !== undefined && splitsSo(likelyBytes)) return likelyBytes;
  const estimates = [user.bytes + GIB / 2, user.bytes + GIB, user.bytes / 0.9];
  for (const grain of [GIB, GIB / 2, BYTES_PER_MB, 1]) {
    const near = estimates.flatMap((bytes) => [-1, 0, 1].map((offset) => (Math.round(bytes / grain) + offset) * grain));
    const sizes = near.filter(splitsSo);
    if (sizes.length > 0) return Math.max(...sizes);
  }
  return user.bytes + (meta?.bytes ?? share(user.bytes / 0.9));
}
