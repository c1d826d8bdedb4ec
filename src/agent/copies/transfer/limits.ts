// The sizes and timeouts of a transfer.

export const PROTOCOL_VERSION = 3;

/** Files are compared, and changes sent, in blocks. */
export const BLOCK_BYTES = 64 * 1024;
/** The most file data that one request carries or asks about. */
export const CHUNK_BYTES = 16 * BLOCK_BYTES;
export const MAX_JSON_BYTES = 1024 * 1024;

export const MAX_ENTRIES = 1_000_000;
export const MAX_DEPTH = 256;
export const MAX_NAME_BYTES = 255;
/** Of one file's extended attributes, names and values together. They travel in one message. */
export const MAX_EXTENDED_BYTES = 128 * 1024;
export const MAX_FORMER_PATHS = 32;

export const MAX_OPEN_FILES = 16;
export const MAX_PENDING_REQUESTS = 64;

/** Connections that have not yet proved that they know a secret. */
export const MAX_STRANGERS = 64;

export interface Patience {
  /** A peer that sends nothing for this long, or does not finish the handshake, is gone. */
  readonly silenceMs: number;
  /** How long the sender keeps dialling. */
  readonly reconnectMs: number;
  /** A receiver that is alive but answers no request for this long has a stuck disk. */
  readonly answerMs: number;
}

export const PATIENCE: Patience = { silenceMs: 10_000, reconnectMs: 20_000, answerMs: 120_000 };
