import { once } from "node:events";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { RESOURCE_HANDLERS } from "../../src/sql/admin/resources.js";
import { SYSTEM_HANDLERS } from "../../src/sql/admin/system.js";
import { Cursor } from "../../src/sql/syntax/cursor.js";
import { parseStatement } from "../../src/sql/syntax/statement.js";
import { VIEWS } from "../../src/sql/views/catalogue.js";
import { printed } from "../sql/support.js";
import { startGuarded } from "./support.js";

/** In this order, each succeeds and changes something. */
const CHANGES = [
  "CREATE RESOURCE UNIT c MAX_CPU 1, MEMORY_SIZE '1G'",
  "ALTER RESOURCE UNIT c MAX_CPU 2",
  "ALTER RESOURCE UNIT c IOPS_WEIGHT 3",
  "ALTER SYSTEM ADD ZONE z9",
  "ALTER SYSTEM ALTER ZONE z9 SET IDC = 'west'",
  "ALTER SYSTEM STOP ZONE z9",
  "ALTER SYSTEM START ZONE z9",
  "ALTER SYSTEM ISOLATE ZONE z9",
  "ALTER SYSTEM DELETE ZONE z9",
  "CREATE RESOURCE POOL p UNIT c, UNIT_NUM 1",
  "ALTER RESOURCE POOL p SPLIT INTO ('p1', 'p2') ON ('z1', 'z2')",
  "ALTER RESOURCE POOL MERGE ('p1', 'p2') INTO ('p')",
  "ALTER RESOURCE POOL p UNIT_NUM 2",
  "CREATE TENANT t RESOURCE_POOL_LIST = ('p')",
  "ALTER TENANT t PRIMARY_ZONE = 'z1'",
  "ALTER TENANT t LOCK",
  "ALTER RESOURCE TENANT t UNIT_NUM 1",
  "ALTER TENANT t RENAME GLOBAL_NAME TO u",
  "ALTER SYSTEM SET task_minimum_memory = '128M' TENANT = u",
  "ALTER SYSTEM SET balance_cool_down = '1m'",
  "DROP TENANT u",
  "DROP RESOURCE POOL p",
  "DROP RESOURCE UNIT c",
  "ALTER SYSTEM MIGRATE UNIT 1001 DESTINATION '127.0.0.3:2882'",
  "ALTER SYSTEM CANCEL MIGRATE UNIT 1001",
  "ALTER SYSTEM STOP SERVER '127.0.1.1:2882'",
  "ALTER SYSTEM START SERVER '127.0.1.1:2882'",
  "ALTER SYSTEM DELETE SERVER '127.0.1.1:2882'",
];
const HARMLESS = [
  "SELECT 1",
  "SHOW TABLES",
  "SHOW PARAMETERS",
  "SHOW WARNINGS",
  "SET @a = 1",
  "USE oceanbase",
  "COMMIT",
];

let guarded: Awaited<ReturnType<typeof startGuarded>>;
beforeAll(async () => {
  guarded = await startGuarded(["z1", "z2"]);
});
afterAll(() => guarded.close());

async function logIn(scope: string, options = {}) {
  const user = scope === "tenant" ? "root@acme" : "root";
  const connection = await guarded.connect({ user, password: guarded.tokens[scope], ...options });
  onTestFinished(() => connection.destroy());
  return connection;
}

const errorOf = (attempt: Promise<unknown>) =>
  attempt.then(
    () => "none",
    ({ errno }) => errno,
  );

test("the table holds every kind of statement that changes the cluster", () => {
  const kinds = new Set(CHANGES.map((text) => parseStatement(new Cursor(text)).statement.kind));
  expect([...kinds].sort()).toEqual(Object.keys({ ...RESOURCE_HANDLERS, ...SYSTEM_HANDLERS }).sort());
});

test("only admin, read and tenant tokens log in, each under its own user", async () => {
  const { code } = await guarded.admin.signInCode();
  const wrong = [
    ["agent"],
    ["join"],
    ["none"],
    ["none", { password: code }],
    ["tenant", { user: "root" }],
    ["tenant", { user: "root@other" }],
  ];
  for (const [scope, options] of wrong) expect(await errorOf(logIn(scope, options))).toBe(1045);
  expect((await printed(await logIn("tenant"), "SELECT user()")).rows).toEqual([["root@acme"]]);
});

test.each(["read", "tenant"])("a %s token changes nothing, by query, prepared statement or HTTP", async (scope) => {
  const connection = await logIn(scope);
  const before = await guarded.stored();
  for (const sql of CHANGES) {
    const overHttp = await (await guarded.send("POST", "/v1/sql", guarded.tokens[scope], { sql })).json();
    const errors = [await errorOf(connection.query(sql)), await errorOf(connection.execute(sql)), overHttp.error.code];
    expect([sql, errors]).toEqual([sql, [1227, 1227, 1227]]);
  }
  for (const sql of HARMLESS) expect([sql, await errorOf(connection.query(sql))]).toEqual([sql, "none"]);
  expect(await errorOf(connection.query(`KILL ${guarded.client.threadId}`))).toBe(1095);
  expect(await errorOf(connection.query(`KILL QUERY ${(await logIn(scope)).threadId}`))).toBe("none");
  expect(await guarded.stored()).toBe(before);
});

test("a tenant token sees its own rows alone, whoever used the engine last", async () => {
  const [tenant, read] = [await logIn("tenant"), await logIn("read")];
  const units = "SELECT unit_id FROM DBA_OB_UNITS ORDER BY 1";
  for (const [connection, ids] of [
    [read, ["1001", "1002"]],
    [tenant, ["1001"]],
    [read, ["1001", "1002"]],
  ])
    expect((await printed(connection, units)).rows.flat()).toEqual(ids);
  for (const { name, columns } of VIEWS) {
    const query = printed(tenant, `SELECT * FROM ${name}`);
    const at = columns.findIndex((column) => column.name === "TENANT_ID");
    if (at < 0) expect([name, await errorOf(query)]).toEqual([name, 1142]);
    else expect((await query).rows.filter((row) => row[at] !== "1002")).toEqual([]);
    expect(JSON.stringify(await printed(read, `SELECT * FROM ${name}`))).not.toContain("a-service-secret");
  }
  for (const sql of ["SHOW CREATE TENANT other", "SHOW CREATE TENANT othre", "SHOW PARAMETERS TENANT = other"])
    expect(await errorOf(tenant.query(sql))).toBe(1227);
  expect(await errorOf(tenant.query("SET @a = (SELECT max(svr_ip) FROM DBA_OB_SERVERS)"))).toBe(1142);
});

test("revoking a token closes its sessions", async () => {
  const connection = await logIn("read", { password: await guarded.create("brief", "read") });
  const closed = once(connection.connection.stream, "close");
  await guarded.admin.revokeToken({ name: "brief" });
  await closed;
  await expect(connection.query("SELECT 1")).rejects.toThrow();
});

test("every change leaves an event that names its token", async () => {
  const connection = await logIn("admin");
  const silent = [];
  for (const sql of CHANGES) {
    const [{ id: after }] = (await guarded.admin.events({ limit: 1 })).events;
    expect([sql, await errorOf(connection.query(sql))]).toEqual([sql, "none"]);
    if ((await guarded.admin.events({ after, by: "operator" })).events.length === 0) silent.push(sql);
  }
  expect(silent).toEqual([]);
  const named = "SELECT TOKEN_NAME FROM DBA_OB_ROOTSERVICE_EVENT_HISTORY WHERE EVENT = 'rename_tenant'";
  expect(await guarded.rows(named)).toEqual([["operator"]]);
});
