import type { Change } from "../../model/change.js";

/** Stored records by table and key, as an upgrade step sees them. A step replaces a value, and never edits one. */
export class StoredTables {
  private readonly tables = new Map<string, Map<string, unknown>>();

  constructor(private readonly original: readonly Change[]) {
    for (const { table, key, value } of original) this.table(table).set(key, value);
  }

  /** `Row` is the step's own description of what it reads and writes, since today's types will go on changing. */
  table<Row>(name: string): Map<string, Row> {
    const rows = this.tables.get(name) ?? new Map();
    this.tables.set(name, rows);
    return rows;
  }

  rewrite<Row>(name: string, upgraded: (row: Row) => object): void {
    const rows = this.table<unknown>(name);
    for (const [key, row] of rows) rows.set(key, upgraded(row as Row));
  }

  records(): Change[] {
    return [...this.tables].flatMap(([table, rows]) => Array.from(rows, ([key, value]) => ({ table, key, value })));
  }

  /** What turns the original records into these. */
  changes(): Change[] {
    const before = new StoredTables(this.original);
    const removed = this.original.filter(({ table, key }) => !this.table(table).has(key));
    return [
      ...removed.map((record) => ({ ...record, value: undefined })),
      ...this.records().filter(({ table, key, value }) => before.table(table).get(key) !== value),
    ];
  }
}
