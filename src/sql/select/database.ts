import { formatBytes } from "../../model/quantities.js";
import { SqlError } from "../errors.js";
import type { Column, Row } from "../results.js";
import { compileQuery } from "./compile/query.js";
import { BATCH_ROWS, type Order, type ViewCell } from "./contract.js";
import type { Sqlite } from "./sqlite.js";
import { timeAtMs } from "./values/time.js";
import { printValue, type Value } from "./values/value.js";

type OrderOf<Kind> = Extract<Order, { kind: Kind }>;

function storedValue(cell: ViewCell, { type }: Column): Value | null {
  if (cell === null) return null;
  if (type.kind === "integer") return BigInt(cell);
  return type.kind === "datetime" ? timeAtMs(Number(cell)) : type.kind === "text" ? String(cell) : cell;
}

/** The cached views, and the running of queries over them. Columns are named by position: c0, c1, ... */
export class ViewDatabase {
  private readonly views = new Map<string, readonly Column[]>();
  private readonly changed = new Set<string>();

  constructor(private readonly sqlite: Sqlite) {}

  define({ view, columns, rowCount }: OrderOf<"define">): void {
    if (!this.views.has(view)) {
      const storage = ({ type }: Column): string =>
        type.kind === "integer" ? "INTEGER" : type.kind === "double" ? "REAL" : "TEXT";
      this.sqlite.write(`CREATE TABLE "${view}" (${columns.map((column, at) => `c${at} ${storage(column)}`)})`);
      for (const [at, { name }] of columns.entries())
        if (name.endsWith("_ID")) this.sqlite.write(`CREATE INDEX "${view} ${name}" ON "${view}" (c${at})`);
      this.views.set(view, columns);
    }
    this.sqlite.write(`DELETE FROM "${view}" WHERE rowid >= ?`, [[BigInt(rowCount)]]);
  }

  load({ view, batch, json }: OrderOf<"load">): void {
    const columns = this.views.get(view) ?? [];
    const rows: ViewCell[][] = JSON.parse(json);
    this.sqlite.write(
      `REPLACE INTO "${view}" (rowid, ${columns.map((_, at) => `c${at}`)}) VALUES (?, ${columns.map(() => "?")})`,
      rows.map((row, position) => [
        BigInt(batch * BATCH_ROWS + position),
        ...columns.map((column, at) => storedValue(row[at] ?? null, column)),
      ]),
    );
    this.changed.add(view);
  }

  run({ selection, limitMs, limitBytes }: OrderOf<"run">, onBatch: (json: string) => void): readonly Column[] {
    const { sql, columns, values } = compileQuery(selection.query, this.views, selection.variables);
    if (selection.describe) return columns;
    for (const view of this.changed) this.sqlite.write(`ANALYZE "${view}"`);
    this.changed.clear();
    let batch: Row[] = [];
    let bytes = 0;
    const flush = (): void => {
      onBatch(JSON.stringify(batch));
      batch = [];
    };
    this.sqlite.read(sql, values, limitMs, (cells) => {
      const row = columns.map(({ type }, at) => (cells[at] == null ? null : printValue(cells[at], type)));
      // The root service holds each value as a string of its own, which costs more than its characters.
      bytes += row.reduce((sum, text) => sum + 8 + (text?.length ?? 0), 16);
      if (bytes > limitBytes)
        throw new SqlError("tooBig", `the result is larger than ${formatBytes(limitBytes)}; add WHERE or LIMIT`);
      if (batch.push(row) === BATCH_ROWS) flush();
    });
    if (batch.length > 0) flush();
    return columns;
  }
}
