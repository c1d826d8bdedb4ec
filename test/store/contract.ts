import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Root } from "../../src/root/core/root.js";
import { statusView } from "../../src/root/views/status.js";
import type { Claim, Store } from "../../src/store/store.js";

export const change = (key: string, value: unknown, table = "units") => ({ table, key, value });

export function contents({ records }: Claim) {
  return Object.fromEntries(records.map(({ table, key, value }) => [`${table}/${key}`, value]));
}

/** Closes with the test, unless the test has closed it. */
export function closedAfterTest(store: Store) {
  const close = store.close.bind(store);
  let closed: Promise<void> | undefined;
  store.close = () => (closed ??= close());
  onTestFinished(store.close);
  return store;
}

/** Both stores' fixtures of format 1 hold the same cluster. */
export function expectFormatOneCluster({ epoch, records }: Claim) {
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
}

/** What every store must do. `newPlace` gives a function that opens one new, empty store each time that it is called. */
export function storeContract(newPlace: () => () => Promise<Store>) {
  const opener = () => {
    const open = newPlace();
    return async () => closedAfterTest(await open());
  };

  test("what is committed is there after reopening, under a higher epoch", async () => {
    const open = opener();
    const first = await open();
    const { epoch } = await first.claim();
    await first.commit(epoch, [change("1", { name: "it's\0\n ünïcode \ud800" }), change("2", 2), change("3", 3)]);
    await first.commit(epoch, [change("2", undefined), change("3", [4]), change("3", null, "pools")]);
    await first.close();
    const claim = await (await open()).claim();
    expect([claim.epoch, contents(claim)]).toEqual([
      epoch + 1,
      { "units/1": { name: "it's\0\n ünïcode \ud800" }, "units/3": [4], "pools/3": null },
    ]);
  });

  test("a survey tells whether it is empty, and deposes nobody", async () => {
    const open = opener();
    const [writer, onlooker] = [await open(), await open()];
    expect(await onlooker.survey()).toEqual({ isEmpty: true, isClaimed: false });
    const { epoch, lost } = await writer.claim();
    expect((await onlooker.survey()).isEmpty).toBe(true);
    await writer.commit(epoch, [change("1", 1)]);
    expect((await onlooker.survey()).isEmpty).toBe(false);
    await writer.confirm(epoch);
    expect(lost.aborted).toBe(false);
  });

  test("a batch of any size is stored whole or not at all", async () => {
    const store = await opener()();
    const { epoch } = await store.claim();
    const many = Array.from({ length: 20_000 }, (_, index) => change(String(index), randomBytes(100).toString("hex")));
    await expect(store.commit(epoch, [...many, change("unstorable", 1n)])).rejects.toThrow();
    const again = await store.claim();
    expect(again.records).toEqual([]);
    await store.commit(again.epoch, many);
    expect(contents(await store.claim())).toEqual(contents({ ...again, records: many }));
  });

  test("one record may be many megabytes", async () => {
    const store = await opener()();
    const huge = randomBytes(3_000_000).toString("base64").replaceAll("A", "é😀");
    await store.commit((await store.claim()).epoch, [change("before", 1), change("huge", huge), change("after", 2)]);
    const { "units/huge": stored, ...rest } = contents(await store.claim());
    expect([stored === huge, rest]).toEqual([true, { "units/before": 1, "units/after": 2 }]);
  });

  test("a writer whose epoch has been overtaken knows it, and changes nothing", async () => {
    const store = await opener()();
    const { epoch, lost } = await store.claim();
    await store.claim();
    expect(lost.aborted).toBe(true);
    await expect(store.confirm(epoch)).rejects.toThrow("overtaken");
    await expect(store.commit(epoch, [change("1", 1)])).rejects.toThrow("overtaken");
    expect((await store.claim()).records).toEqual([]);
  });

  test("any run of batches, sent without waiting, leaves what a map would hold", async () => {
    const store = await opener()();
    const value = fc.oneof(
      fc.constant(undefined),
      fc.nat(),
      fc.nat(300_000).map((length) => "é".repeat(length)),
    );
    const edit = fc.tuple(fc.constantFrom("a", "b", "c", "d/e"), value, fc.constantFrom("units", "pools"));
    const runs = fc.sample(fc.array(fc.array(edit, { maxLength: 5 }), { minLength: 5 }), { seed: 1, numRuns: 6 });
    const expected = new Map();
    let claim = await store.claim();
    for (const batches of runs) {
      await Promise.all(
        batches.map((edits) =>
          store.commit(
            claim.epoch,
            edits.map((parts) => change(...parts)),
          ),
        ),
      );
      for (const [key, value, table] of batches.flat()) expected.set(`${table}/${key}`, value);
      claim = await store.claim();
      expect(contents(claim)).toEqual(Object.fromEntries(expected));
    }
  });
}
