// What the root service and an engine process say to each other.
import { formatDuration, formatSize } from "../../model/quantities.js";
import { SqlError } from "../errors.js";
import type { Column } from "../results.js";
import type { Query } from "../syntax/query-tree.js";

/** Rows travel in batches, so that making or reading one never holds up the root service for long. */
export const BATCH_ROWS = 500;

/** A time is in milliseconds since 1970. An integer may be text, where a double could not hold it. */
export type ViewCell = string | number | null;

export interface Variable extends Pick<Column, "type"> {
  readonly text: string | null;
}

export interface Selection {
  readonly query: Query;
  /** By name in lower case, with its `@` or `@@`. A function such as `DATABASE` is here as `database()`. */
  readonly variables: ReadonlyMap<string, Variable>;
  /** Asks for the columns alone. */
  readonly describe: boolean;
}

export type Order =
  | { readonly kind: "define"; readonly view: string; readonly columns: readonly Column[]; readonly rowCount: number }
  | { readonly kind: "load"; readonly view: string; readonly batch: number; readonly json: string }
  | { readonly kind: "run"; readonly selection: Selection; readonly limitMs: number; readonly limitBytes: number };

export type Report =
  | { readonly kind: "rows"; readonly json: string }
  | { readonly kind: "done"; readonly columns: readonly Column[] }
  | { readonly kind: "failed"; readonly number: number; readonly message: string };

export function tooSlow(limitMs: number): SqlError {
  return new SqlError("timeout", `the query was stopped at its deadline of ${formatDuration(limitMs)}`);
}

export function tooLarge(memoryMb: number): SqlError {
  return new SqlError("outOfMemory", `the query was stopped at its memory cap of ${formatSize(memoryMb)}`);
}
