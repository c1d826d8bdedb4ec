import { expect, test } from "vitest";
import { guardedForTest, SMALL } from "./support.js";

/** Between pages, `meanwhile` adds newer rows. */
async function idsByPage(read, field: string, meanwhile = async () => {}) {
  const pages = [];
  for (let before: number | undefined; pages.length === 0 || before !== undefined; await meanwhile()) {
    const page = await read({ limit: 2, before });
    pages.push(page[field].map(({ id }) => id));
    before = page.nextBefore;
  }
  return pages;
}

test("tasks page by state, with the unfinished ones on the first page", async () => {
  const { admin } = await guardedForTest();
  for (let id = 1; id <= 6; id += 1) await admin.submitTask({ tenant: "acme", command: ["true"] });
  for (const id of [2, 3, 5, 6]) await admin.killTask({ id });
  expect(await idsByPage(admin.tasks, "tasks")).toEqual([
    [1, 4, 5, 6],
    [2, 3],
  ]);
  expect(await idsByPage((page) => admin.tasks({ ...page, state: "ended" }), "tasks")).toEqual([
    [5, 6],
    [2, 3],
  ]);
  expect((await admin.tasks({ server: "127.0.0.3:2882" })).tasks).toEqual([]);
});

test("moves and events page backwards with no gap or repeat, while more arrive", async () => {
  const { admin } = await guardedForTest();
  await admin.apply({ tenants: { bare: SMALL } });
  let moves = 0;
  const move = async () => void (await admin.migrate({ unit: 1003, to: `127.0.0.${1 + (moves++ % 2)}:2882` }));
  for (let count = 0; count < 5; count += 1) await move();
  expect(await idsByPage(admin.migrations, "migrations", move)).toEqual([[4, 5], [2, 3], [1]]);

  const kind = "migrate_unit,create_tenant";
  const ids = (await admin.events({ kind })).events.map(({ id }) => id);
  expect(ids).toHaveLength(moves + 3);
  const pages = await idsByPage((page) => admin.events({ ...page, kind }), "events", move);
  expect(pages.reverse().flat()).toEqual(ids);
  const between = await admin.events({ kind, after: ids[1], before: ids[4] });
  expect(between.events.map(({ id }) => id)).toEqual(ids.slice(2, 4));
});

test("units are listed by server, tenant and id, counting those on their way", async () => {
  const { admin } = await guardedForTest();
  await admin.migrate({ unit: 1002, to: "127.0.0.3:2882" });
  const ids = async (query) => (await admin.units(query)).units.map(({ id }) => id);
  expect(await ids({ server: "127.0.0.3:2882,127.0.0.2:2882,127.0.0.1:2882" })).toEqual([1001, 1002]);
  expect(await ids({ server: "127.0.0.3:2882" })).toEqual([1002]);
  expect([await ids({ tenant: "acme" }), await ids({ tenant: "acme", unit: 1002 })]).toEqual([[1001], []]);
});
