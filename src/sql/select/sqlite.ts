// An in-memory SQLite that can reach no file. Values cross by its C interface, since the package's own wrappers
// make no difference between an integer and a whole double, and cost more than the query when called for each row.
import initialise, { type Database, type Sqlite3Static } from "@sqlite.org/sqlite-wasm";
import { messageOf } from "../../model/errors.js";
import { BYTES_PER_MB } from "../../model/quantities.js";
import { SqlError } from "../errors.js";
import { tooLarge, tooSlow } from "./contract.js";
import { FOLDS, ROUTINES, type Routine } from "./routines.js";
import { compareDecimals, parseDecimal } from "./values/decimal.js";
import { finite } from "./values/double.js";
import { compareText } from "./values/text.js";
import type { Value } from "./values/value.js";

type Cell = Value | null;

/** Tells SQLite to duplicate some text, and not to keep the pointer. */
const TRANSIENT = -1;
const POINTER_BYTES = 4;
const STEPS_BETWEEN_CLOCK_READS = 20_000;

export class Sqlite {
  private readonly database: Database;
  private readonly handle: number;
  private readonly c: Sqlite3Static["wasm"]["exports"];
  private view = Buffer.alloc(0);
  private scratch = { pointer: 0, bytes: 0 };
  private readonly groups = new Map<number, Cell>();
  /** What a routine threw, which cannot travel through SQLite's stack. */
  private failure: unknown;
  private deadline = Number.POSITIVE_INFINITY;

  private constructor(
    private readonly api: Sqlite3Static,
    private readonly memoryMb: number,
  ) {
    this.database = new api.oo1.DB(":memory:");
    this.handle = this.database.pointer ?? 0;
    this.c = api.wasm.exports;
    this.database.exec(`PRAGMA hard_heap_limit = ${memoryMb * BYTES_PER_MB}; PRAGMA temp_store = MEMORY`);
    this.database.exec("PRAGMA query_only = ON");
    const isLate = (): number => Number(performance.now() > this.deadline);
    api.capi.sqlite3_progress_handler(this.handle, STEPS_BETWEEN_CLOCK_READS, isLate, 0);
    this.addCollations();
    for (const [name, routine] of Object.entries(ROUTINES)) this.addRoutine(name, routine);
    for (const [name, fold] of Object.entries(FOLDS)) this.addFold(name, fold);
  }

  static async open(memoryMb: number): Promise<Sqlite> {
    return new Sqlite(await initialise(), memoryMb);
  }

  /** Runs one statement once for each list of values. After a failure here, the database is not to be used again. */
  write(sql: string, valueLists: Iterable<readonly Cell[]> = [[]]): void {
    this.database.exec("PRAGMA query_only = OFF; BEGIN");
    this.withStatement(sql, (statement) => {
      for (const values of valueLists) {
        this.bind(statement, values);
        this.step(statement);
        this.c.sqlite3_reset(statement);
      }
    });
    this.database.exec("COMMIT; PRAGMA query_only = ON");
  }

  read(sql: string, values: readonly Cell[], limitMs: number, onRow: (row: Cell[]) => void): void {
    const { c } = this;
    this.deadline = performance.now() + limitMs;
    try {
      this.withStatement(sql, (statement) => {
        this.bind(statement, values.slice(0, c.sqlite3_bind_parameter_count(statement)));
        const columns = Array.from({ length: c.sqlite3_column_count(statement) }, (_, column) => column);
        while (this.step(statement))
          onRow(columns.map((column) => this.cellOf(c.sqlite3_column_value(statement, column))));
      });
    } catch (error) {
      throw performance.now() > this.deadline ? tooSlow(limitMs) : error;
    } finally {
      this.deadline = Number.POSITIVE_INFINITY;
    }
  }

  private withStatement(sql: string, use: (statement: number) => void): void {
    let statement: ReturnType<Database["prepare"]> | undefined;
    try {
      statement = this.database.prepare(sql);
      use(statement.pointer ?? 0);
    } catch (error) {
      if (error instanceof SqlError) throw error;
      const cause = messageOf(error).replace(/^SQLITE_\w+: sqlite3 result code \d+: /, "");
      throw /out of memory|Cannot allocate/.test(cause)
        ? tooLarge(this.memoryMb)
        : new SqlError("unsupported", `this query is not supported: ${cause}`);
    } finally {
      statement?.finalize();
      this.groups.clear();
      this.failure = undefined;
    }
  }

  private step(statement: number): boolean {
    const { capi } = this.api;
    const code = this.c.sqlite3_step(statement);
    if (this.failure) throw this.failure;
    if (code !== capi.SQLITE_ROW && code !== capi.SQLITE_DONE) throw new Error(capi.sqlite3_errmsg(this.handle));
    return code === capi.SQLITE_ROW;
  }

  /** A view of SQLite's memory goes empty whenever that memory grows. */
  private get heap(): Buffer {
    if (this.view.length === 0) this.view = Buffer.from(this.api.wasm.heap8u().buffer as ArrayBuffer);
    return this.view;
  }

  /** Puts the text in `scratch`, and gives its length in bytes. */
  private stage(text: string): number {
    const bytes = text.length * 3 + 1;
    if (bytes > this.scratch.bytes) {
      const pointer = this.api.wasm.alloc(bytes * 2);
      this.api.wasm.dealloc(this.scratch.pointer);
      this.scratch = { pointer, bytes: bytes * 2 };
    }
    return this.heap.write(text, this.scratch.pointer);
  }

  private bind(statement: number, values: readonly Cell[]): void {
    const { c } = this;
    values.forEach((value, position) => {
      if (value === null) c.sqlite3_bind_null(statement, position + 1);
      else if (typeof value === "bigint") c.sqlite3_bind_int64(statement, position + 1, value);
      else if (typeof value === "number") c.sqlite3_bind_double(statement, position + 1, value);
      else {
        const bytes = this.stage(value);
        if (c.sqlite3_bind_text(statement, position + 1, this.scratch.pointer, bytes, TRANSIENT) !== 0)
          throw tooLarge(this.memoryMb);
      }
    });
  }

  private cellOf(value: number): Cell {
    const { c, api } = this;
    const type = c.sqlite3_value_type(value);
    if (type === api.capi.SQLITE_NULL) return null;
    if (type === api.capi.SQLITE_INTEGER) return c.sqlite3_value_int64(value);
    if (type === api.capi.SQLITE_FLOAT) return c.sqlite3_value_double(value);
    const start = c.sqlite3_value_text(value);
    if (start === 0) throw tooLarge(this.memoryMb);
    const end = start + c.sqlite3_value_bytes(value);
    return this.heap.toString("utf8", start, end);
  }

  private argument(list: number, position: number): Cell {
    return this.cellOf(this.heap.readUInt32LE(list + position * POINTER_BYTES));
  }

  private answer(context: number, cell: Cell): void {
    const { c } = this;
    if (typeof cell === "bigint") c.sqlite3_result_int64(context, cell);
    else if (typeof cell === "number") c.sqlite3_result_double(context, finite(cell));
    else if (cell !== null) {
      const bytes = this.stage(cell);
      c.sqlite3_result_text(context, this.scratch.pointer, bytes, TRANSIENT);
    }
  }

  private callback(signature: string, body: (context: number, count: number, list: number) => void): number {
    return this.api.wasm.installFunction(signature, (context: number, count: number, list: number) => {
      try {
        body(context, count, list);
      } catch (error) {
        this.failure ??= error;
        this.c.sqlite3_result_error_code(context, this.api.capi.SQLITE_ERROR);
      }
    });
  }

  private register(name: string, scalar: number, step: number, final: number): void {
    const { SQLITE_UTF8, SQLITE_DETERMINISTIC } = this.api.capi;
    this.stage(`my_${name}\0`);
    const flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    this.c.sqlite3_create_function_v2(this.handle, this.scratch.pointer, -1, flags, 0, scalar, step, final, 0);
  }

  private addRoutine(name: string, routine: Routine): void {
    const scalar = this.callback("v(pip)", (context, count, list) => {
      const args: Cell[] = [];
      for (let position = 0; position < count; position += 1) args.push(this.argument(list, position));
      if (!args.includes(null)) this.answer(context, routine(...(args as never[])));
    });
    this.register(name, scalar, 0, 0);
  }

  private addFold(name: string, fold: (soFar: Cell | undefined, value: Cell) => Cell): void {
    const { groups, c } = this;
    const step = this.callback("v(pip)", (context, _, list) => {
      const group = c.sqlite3_aggregate_context(context, 1);
      groups.set(group, fold(groups.get(group), this.argument(list, 0)));
    });
    const final = this.callback("v(p)", (context) => {
      const group = c.sqlite3_aggregate_context(context, 0);
      this.answer(context, groups.get(group) ?? null);
      groups.delete(group);
    });
    this.register(name, 0, step, final);
  }

  private addCollations(): void {
    const { capi, wasm } = this.api;
    const add = (
      name: string,
      compare: (_: number, bytesA: number, a: number, bytesB: number, b: number) => number,
    ): void => {
      const callback = wasm.installFunction("i(pipip)", compare);
      this.stage(`${name}\0`);
      this.c.sqlite3_create_collation_v2(this.handle, this.scratch.pointer, capi.SQLITE_UTF8, 0, callback, 0);
    };
    const decimalAt = (start: number, bytes: number): ReturnType<typeof parseDecimal> =>
      parseDecimal(this.heap.toString("latin1", start, start + bytes));
    add("general_ci", (_, bytesA, a, bytesB, b) => compareText(this.heap, a, a + bytesA, b, b + bytesB));
    add("decimal", (_, bytesA, a, bytesB, b) => compareDecimals(decimalAt(a, bytesA), decimalAt(b, bytesB)));
  }
}
