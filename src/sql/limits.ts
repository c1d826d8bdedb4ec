import { BYTES_PER_MB } from "../model/quantities.js";

export const MAX_STATEMENT_TOKENS = 50_000;
/** Brackets, subqueries and chained operators all count. */
export const MAX_NESTING = 200;

export interface Limits {
  readonly connections: number;
  readonly packetBytes: number;
  readonly loginMs: number;
  /** For a client that stops in the middle of a packet, or stops reading its answer. */
  readonly stallMs: number;
  readonly idleMs: number;
  readonly preparedStatements: number;
  /** For all the prepared statements of one connection, with the values sent ahead for them. */
  readonly preparedBytes: number;
  readonly queryMs: number;
  /** For each of an engine's two heaps, SQLite's and JavaScript's. */
  readonly engineMemoryMb: number;
  readonly resultBytes: number;
}

export const LIMITS: Limits = {
  connections: 256,
  packetBytes: BYTES_PER_MB,
  loginMs: 10_000,
  stallMs: 30_000,
  idleMs: 8 * 3_600_000,
  preparedStatements: 16_384,
  preparedBytes: 4 * BYTES_PER_MB,
  queryMs: 10_000,
  engineMemoryMb: 512,
  resultBytes: 64 * BYTES_PER_MB,
};
