import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { Root } from "../../src/root/root.js";
import { statusView } from "../../src/service/views/status.js";
import { openSqliteStore } from "../../src/store/sqlite-store.js";
import { scratchFolder } from "../support/cli.js";

const storePath = () => join(scratchFolder(), "ballast.db");
const change = (key: string, value: unknown) => ({ table: "units", key, value });

test("what is committed is there after reopening, under a higher epoch", async () => {
  const path = storePath();
  const first = openSqliteStore(path);
  const { epoch } = await first.claim();
  await first.commit(epoch, [change("1", { name: "it's\0 ünïcode" }), change("2", 2), change("3", 3)]);
  await first.commit(epoch, [change("2", undefined), change("3", [4])]);
  await first.close();
  const second = openSqliteStore(path);
  expect(await second.claim()).toEqual({
    epoch: epoch + 1,
    records: [change("1", { name: "it's\0 ünïcode" }), change("3", [4])],
  });
  await second.close();
});

test("a batch of any size is stored whole or not at all", async () => {
  const store = openSqliteStore(storePath());
  const { epoch } = await store.claim();
  const many = Array.from({ length: 20_000 }, (_, index) => change(String(index), index));
  await expect(store.commit(epoch, [...many, change("unstorable", 1n)])).rejects.toThrow();
  const again = await store.claim();
  expect(again.records).toEqual([]);
  await store.commit(again.epoch, many);
  expect((await store.claim()).records).toHaveLength(many.length);
  await store.close();
});

test("a writer whose epoch has been overtaken changes nothing", async () => {
  const store = openSqliteStore(storePath());
  const { epoch } = await store.claim();
  await store.claim();
  await expect(store.commit(epoch, [change("1", 1)])).rejects.toThrow("overtaken");
  expect((await store.claim()).records).toEqual([]);
  await store.close();
});

test("a newer format, or a file that is no store, is refused untouched", () => {
  const [newer, other] = [storePath(), storePath()];
  new Database(newer).exec("PRAGMA user_version = 99");
  writeFileSync(other, "not a database, but long enough to be looked at. ".repeat(100));
  for (const [path, cause] of [
    [newer, "it is in format 99"],
    [other, "not a database"],
  ]) {
    const before = readFileSync(path);
    expect(() => openSqliteStore(path)).toThrow(cause);
    expect(readFileSync(path)).toEqual(before);
  }
});

test("a store in format 1 opens whole", async () => {
  const path = storePath();
  new Database(path).exec(readFileSync(new URL("fixtures/format-1.sql", import.meta.url), "utf8"));
  const store = openSqliteStore(path);
  const { epoch, records } = await store.claim();
  const { state } = new Root(records, { now: Date.UTC(2030, 0, 2), epoch, randomId: () => "id" });
  expect(statusView(state)).toMatchObject({
    servers: [{ reservedMb: 2048 }, { reservedMb: 2048 }],
    tenants: [{ name: "db" }, { name: "web" }, { name: "batch", runningTasks: 1 }],
    units: [
      { id: 1001, state: "migrating", keepData: true },
      { id: 1002, state: "running" },
      { id: 1003, state: "reserved" },
    ],
    migrations: [{ unit: 1001, phase: "pausing" }],
  });
  expect(state.settings.server_permanent_offline_time).toBe(14_000);
  await store.close();
});
