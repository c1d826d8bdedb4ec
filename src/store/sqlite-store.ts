import Database from "libsql";
import type { Change } from "../model/change.js";
import { codeOf, messageOf, OperationError } from "../model/errors.js";
import { type Claim, checkFormat, FORMAT_VERSION, type Store, type Survey } from "./store.js";

const SCHEMA = `
  CREATE TABLE leader (epoch INTEGER NOT NULL);
  INSERT INTO leader VALUES (0);
  CREATE TABLE records (kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, key));
  PRAGMA user_version = ${FORMAT_VERSION};`;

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

function openDatabase(path: string): Database.Database {
  const database = new Database(path, { timeout: 0 });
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

/** The embedded store: one file, and one sync for each batch. The caller holds the lock on its folder. */
export function openSqliteStore(path: string): Store {
  let database: Database.Database;
  try {
    database = openDatabase(path);
  } catch (error) {
    const cause = codeOf(error) === "SQLITE_BUSY" ? "another program is writing to it" : messageOf(error);
    throw new OperationError(`cannot open ${path}: ${cause}`);
  }
  const put = database.prepare("INSERT OR REPLACE INTO records VALUES (?, ?, ?)");
  const remove = database.prepare("DELETE FROM records WHERE kind = ? AND key = ?");
  let held: { epoch: number; over: AbortController } | undefined;
  return {
    isShared: false,
    roots: [],
    async survey(): Promise<Survey> {
      return { isEmpty: !firstValue(database, "SELECT EXISTS (SELECT 1 FROM records)"), isClaimed: false };
    },
    async claim(): Promise<Claim> {
      held?.over.abort(new Error(`epoch ${held.epoch} has been overtaken`));
      return inTransaction(database, () => {
        database.exec("UPDATE leader SET epoch = epoch + 1");
        const rows = database.prepare("SELECT kind, key, value FROM records").raw().all() as [string, string, string][];
        const records = rows.map(([table, key, value]) => ({ table, key, value: JSON.parse(value) }));
        held = { epoch: firstValue(database, "SELECT epoch FROM leader"), over: new AbortController() };
        return { epoch: held.epoch, records, lost: held.over.signal };
      });
    },
    async commit(epoch: number, changes: readonly Change[]): Promise<void> {
      inTransaction(database, () => {
        if (firstValue(database, "SELECT epoch FROM leader") !== epoch)
          throw new Error(`epoch ${epoch} has been overtaken`);
        for (const { table, key, value } of changes) {
          if (value === undefined) remove.run(table, key);
          else put.run(table, key, JSON.stringify(value));
        }
      });
    },
    async confirm(epoch: number): Promise<void> {
      if (epoch !== held?.epoch) throw new Error(`epoch ${epoch} has been overtaken`);
    },
    async close(): Promise<void> {
      database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
      database.close();
    },
  };
}
