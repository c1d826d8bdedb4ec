export const DEFAULT_HOLD = "60s";
export const DEFAULT_MAX_HELD = 1024;
/** Each keeps a descriptor and at most 128 KiB of what its client has sent. */
export const MAX_HELD_IN_ALL = 8192;
