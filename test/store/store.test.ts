import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { openSqliteStore } from "../../src/store/sqlite/sqlite-store.js";
import { claimUpgraded } from "../../src/store/upgrades/upgrade.js";
import { scratchFolder } from "../support/cli.js";
import { expectFormatOneCluster, storeContract } from "./contract.js";

const storePath = () => join(scratchFolder(), "ballast.db");

storeContract(() => {
  const path = storePath();
  return async () => openSqliteStore(path);
});

test("a newer format, or a file that is no store, is refused untouched", async () => {
  const [newer, other] = [storePath(), storePath()];
  new Database(newer).exec("PRAGMA user_version = 99");
  writeFileSync(other, "not a database, but long enough to be looked at. ".repeat(100));
  for (const [path, cause] of [
    [newer, "it is in format 99"],
    [other, "not a database"],
  ]) {
    const before = readFileSync(path);
    const store = openSqliteStore(path);
    await expect(store.claim()).rejects.toThrow(cause);
    await store.close();
    expect(readFileSync(path)).toEqual(before);
  }
});

test("a store in format 1 opens whole", async () => {
  const path = storePath();
  new Database(path).exec(readFileSync(new URL("fixtures/format-1.sql", import.meta.url), "utf8"));
  const store = openSqliteStore(path);
  expectFormatOneCluster(await claimUpgraded(store));
  await store.close();
});

test("an upgrade that fails halfway leaves the store wholly in format 1, and the next one succeeds", async () => {
  const path = storePath();
  const database = new Database(path);
  database.exec(readFileSync(new URL("fixtures/format-1.sql", import.meta.url), "utf8"));
  const [table] = database.prepare("SELECT name FROM sqlite_master WHERE sql LIKE '%value%'").raw().get();
  const claimOnce = async (claim) => {
    const store = openSqliteStore(path);
    return claim(store).finally(() => store.close());
  };
  const before = await claimOnce((store) => store.claim());
  database.exec(
    `CREATE TRIGGER dies AFTER INSERT ON ${table} WHEN NEW.value LIKE '%"home"%' BEGIN SELECT RAISE(FAIL, 'cut short'); END`,
  );
  await expect(claimOnce(claimUpgraded)).rejects.toThrow("cut short");
  database.exec("DROP TRIGGER dies");
  expect(await claimOnce((store) => store.claim())).toMatchObject({ format: 1, records: before.records });
  expectFormatOneCluster(await claimOnce(claimUpgraded));
  expect((await claimOnce((store) => store.claim())).format).toBe(2);
});
