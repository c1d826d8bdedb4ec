import type { Change } from "../model/change.js";

/** The version of the stored records. A store that was written in a newer one is refused untouched. */
export const FORMAT_VERSION = 1;

export interface Claim {
  /** Higher than that of every earlier claim. */
  readonly epoch: number;
  readonly records: readonly Change[];
}

/** Where the root service keeps its records. */
export interface Store {
  /** Becomes the only writer, and reads everything. */
  claim(): Promise<Claim>;
  /** Resolves once all of the changes are durable. Stores none of them if it fails, or if `epoch` has been overtaken. */
  commit(epoch: number, changes: readonly Change[]): Promise<void>;
  close(): Promise<void>;
}
