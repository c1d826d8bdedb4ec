// What the sender remembers of the copy. It is exact once all that has been sent is stored, and is dropped with its
// connection.
import type { Listed } from "../transfer/wire.js";

/** A file in the copy, which is made equal to one in the folder. Its names all lead to this one record. */
export interface Twin {
  readonly kind: "file";
  sizeBytes: number;
  /** One for each page. Unknown for a large file that was found there, until they are asked for. */
  tags: Buffer | undefined;
  /** That of its file, so that a file keeps its twin when it is renamed. */
  inode: string | undefined;
  /** Its file's stamp, if an unchanged stamp proves that the twin is still right. */
  stamp: string | undefined;
  hasOneName: boolean;
  /** The last round whose scan found it right, and so left it out of the plan. */
  rightInRound: number;
}

export type Held = Twin | { readonly kind: "folder" | "other"; readonly stamp?: string };

export function newTwin(sizeBytes: number, tags: Buffer | undefined): Twin {
  return { kind: "file", sizeBytes, tags, inode: undefined, stamp: undefined, hasOneName: false, rightInRound: 0 };
}

/** `linked` gathers the twins that have several names. */
export function heldAs({ kind, sizeBytes, inode, tags }: Listed, linked: Map<string | undefined, Twin>): Held {
  if (kind !== "file") return { kind };
  const twin = linked.get(inode) ?? newTwin(sizeBytes, tags === undefined ? undefined : Buffer.from(tags, "base64"));
  if (inode !== undefined) linked.set(inode, twin);
  return twin;
}
