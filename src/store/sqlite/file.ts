import Database from "libsql";
import { codeOf, messageOf } from "../../model/errors.js";
import { checkFormat, FORMAT_VERSION } from "../../model/format.js";

/** A call into SQLite costs more than a row does. */
const ROWS_A_STATEMENT = 50;
const ROWS_A_PAGE = 2000;

const SCHEMA = `
  CREATE TABLE leader (epoch INTEGER NOT NULL);
  INSERT INTO leader VALUES (0);
  CREATE TABLE records (kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, key));
  PRAGMA user_version = ${FORMAT_VERSION};`;

const PAGE = `
  SELECT max(position),
    '[' || group_concat('{"table":' || json_quote(kind) || ',"key":' || json_quote(key) || ',"value":' || value || '}') || ']'
  FROM (SELECT rowid AS position, * FROM records WHERE rowid > ? ORDER BY rowid LIMIT ${ROWS_A_PAGE})`;

/** Each record's JSON, by table and key. One without any is deleted. */
export type Batch = Map<string, Map<string, string | undefined>>;

export interface FileOptions {
  readonly path: string;
  /** How long a call waits for another program's lock. */
  readonly lockWaitMs: number;
}

function firstValue(database: Database.Database, query: string): number {
  return (database.prepare(query).raw().get() as [number])[0];
}

function inTransaction<Result>(database: Database.Database, work: () => Result): Result {
  database.exec("BEGIN IMMEDIATE");
  try {
    const result = work();
    database.exec("COMMIT");
    return result;
  } catch (error) {
    // A full disk rolls the transaction back by itself.
    if (database.inTransaction) database.exec("ROLLBACK");
    throw error;
  }
}

function openDatabase({ path, lockWaitMs }: FileOptions): Database.Database {
  const database = new Database(path, { timeout: lockWaitMs });
  try {
    const format = firstValue(database, "PRAGMA user_version");
    checkFormat(format);
    database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
    if (format === 0) inTransaction(database, () => database.exec(SCHEMA));
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

function isLockedOut(error: unknown): boolean {
  return codeOf(error)?.startsWith("SQLITE_BUSY") ?? false;
}

function causeOf(error: unknown, { lockWaitMs }: FileOptions): string {
  return isLockedOut(error) ? `another program has kept it locked for ${lockWaitMs / 1000} s` : messageOf(error);
}

/** The store's file. Every call blocks until the disk has answered. */
export class SqliteFile {
  private readonly database: Database.Database;
  private readonly statements = new Map<string, Database.Statement>();

  constructor(private readonly options: FileOptions) {
    try {
      this.database = openDatabase(options);
    } catch (error) {
      throw new Error(`cannot open ${options.path}: ${causeOf(error, options)}`);
    }
  }

  isEmpty(): boolean {
    return !firstValue(this.database, "SELECT EXISTS (SELECT 1 FROM records)");
  }

  format(): number {
    return (this.prepared("PRAGMA user_version").raw().get() as [number])[0];
  }

  raiseEpoch(): number {
    return this.write(() => {
      this.database.exec("UPDATE leader SET epoch = epoch + 1");
      return this.epoch();
    });
  }

  /** The next records after a position, as one JSON array of changes. Nothing past the end. */
  page(after: number): { last: number; json: string } | undefined {
    const [last, json] = this.prepared(PAGE).raw().get(after) as [number | null, string];
    return last === null ? undefined : { last, json };
  }

  commit(epoch: number, batch: Batch): void {
    this.write(() => {
      if (this.epoch() !== epoch) throw new Error(`epoch ${epoch} has been overtaken`);
      if (this.format() !== FORMAT_VERSION) this.database.exec(`PRAGMA user_version = ${FORMAT_VERSION}`);
      for (const [table, records] of batch) this.change(table, records);
    });
  }

  close(): void {
    // What another program keeps from being checkpointed is safe in the log, and not worth waiting for.
    this.database.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    this.database.close();
  }

  private change(table: string, records: ReadonlyMap<string, string | undefined>): void {
    const [puts, deleted]: [string[], string[]] = [[], []];
    records.forEach((json, key) => void (json === undefined ? deleted.push(key) : puts.push(key, json)));
    this.runOnRows(
      table,
      puts,
      2,
      (count) => `INSERT OR REPLACE INTO records VALUES ${Array(count).fill("(?1, ?, ?)")}`,
    );
    this.runOnRows(
      table,
      deleted,
      1,
      (count) => `DELETE FROM records WHERE kind = ? AND key IN (${Array(count).fill("?")})`,
    );
  }

  /** `values` has `width` for each row. The table is the statement's first parameter. */
  private runOnRows(table: string, values: readonly string[], width: number, queryFor: (rows: number) => string): void {
    for (let first = 0; first < values.length; first += width * ROWS_A_STATEMENT) {
      const some = values.slice(first, first + width * ROWS_A_STATEMENT);
      this.prepared(queryFor(some.length / width)).run([table, ...some]);
    }
  }

  private write<Result>(work: () => Result): Result {
    const { database, options } = this;
    try {
      return inTransaction(database, work);
    } catch (error) {
      throw isLockedOut(error) ? new Error(`cannot write to ${options.path}: ${causeOf(error, options)}`) : error;
    }
  }

  private epoch(): number {
    return (this.prepared("SELECT epoch FROM leader").raw().get() as [number])[0];
  }

  private prepared(query: string): Database.Statement {
    const statement = this.statements.get(query) ?? this.database.prepare(query);
    this.statements.set(query, statement);
    return statement;
  }
}
