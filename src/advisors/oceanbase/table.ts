/** Both are far above the largest clusters, whose GV$OB_UNITS has some ten thousand rows of 22 columns. */
export const MAX_ROWS = 1_000_000;
export const MAX_LINE_LENGTH = 100_000;
/** How clients print NULL. */
export const NULL = /^(|null|\\n|\(null\)|<null>|\[null\])$/i;

export interface TableRow {
  /** Its line in the file, or its number in a live result. */
  readonly line: number;
  readonly cells: readonly string[];
}

/** One result set, as text. NULL is the word NULL, as clients print it. */
export interface Table {
  /** The file, or the view that was read live. */
  readonly source: string;
  readonly line?: number;
  readonly headings: readonly string[];
  readonly rows: TableRow[];
  /** The statement that gave it, where the transcript shows one. */
  readonly query?: string;
  /** What is broken, with its place. That matters only if the table is used. */
  fault?: string;
  /** The count in the client's `3 rows in set`. */
  statedRows?: number;
  /** Its UNIT_ID column is Ballast's own numbering. */
  readonly hasMadeUpIds?: boolean;
}
