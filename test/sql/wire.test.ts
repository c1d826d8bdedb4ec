import { once } from "node:events";
import { connect } from "node:net";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startSql, TENANTS } from "./support.js";

const ENDLESS = `SELECT count(*) FROM ${[..."abcde"].map((alias) => `gv$ob_parameters ${alias}`)}`;
let sql: Awaited<ReturnType<typeof startSql>>;
beforeAll(async () => {
  sql = await startSql({ limits: { stallMs: 2000, queryMs: 60_000, engineMemoryMb: 32 } });
  await sql.client.query(TENANTS);
});
afterAll(() => sql.close());

test("only root with a token gets in", async () => {
  (await sql.connect({ user: "root@sys", database: "OceanBase" })).destroy();
  for (const wrong of [{ password: "wrong" }, { password: "" }, { user: "guest" }])
    await expect(sql.connect(wrong)).rejects.toMatchObject({ errno: 1045 });
});

test("prepared statements take and give typed values, and a value is never read as SQL", async () => {
  const query =
    "SELECT unit_id, max_cpu, migrate_from_svr_ip f, memory_size / ? g, ? t, create_time FROM dba_ob_units WHERE zone = ? AND create_time > ? ORDER BY 1 LIMIT ?";
  const [rows] = await sql.client.execute(query, [2 ** 30, "'; DROP", "Z1", new Date(86_400_000), 1]);
  expect(rows).toEqual([{ unit_id: 1001, max_cpu: 2, f: null, g: 6, t: "'; DROP", create_time: expect.any(Date) }]);
  await sql.client.execute("ALTER SYSTEM MIGRATE UNIT ? DESTINATION ?", [1007, "127.0.0.1:2882"]);
  expect(await sql.rows("SELECT svr_ip FROM dba_ob_units WHERE unit_id = 1007")).toEqual([["127.0.0.1"]]);
});

test("several statements are refused unless the client asked for them", async () => {
  const client = await sql.connect();
  await expect(client.query("DROP TENANT mysql001; SELECT 1")).rejects.toMatchObject({ errno: 1064 });
  await expect(client.query(`SELECT '${"x".repeat(2 ** 20)}'`)).rejects.toMatchObject({ errno: 1153 });
  expect(await sql.rows("SELECT tenant_name FROM dba_ob_tenants WHERE tenant_id = 1002")).toEqual([["mysql001"]]);
});

test.each([
  ["a truncated packet", [2, 0, 0, 1, 0, 2]],
  ["an oversized packet", [255, 255, 255, 1]],
  ["a stall", [50, 0, 0, 1, 7]],
])("%s costs only its own connection", async (_, bytes) => {
  const socket = connect(sql.login.port, sql.login.host).resume();
  socket.write(Buffer.from(bytes));
  await once(socket, "close");
  expect(await sql.rows("SELECT 1")).toEqual([["1"]]);
});

test("connections past the limit are told so", async () => {
  const small = await startSql({ limits: { connections: 1 } });
  onTestFinished(small.close);
  await expect(small.connect()).rejects.toMatchObject({ errno: 1040 });
});

test("a query is stopped at its deadline, while commands go on", async () => {
  const hasty = await startSql({ limits: { queryMs: 1000 } });
  onTestFinished(hasty.close);
  const slow = (await hasty.connect()).query(ENDLESS).catch((error) => error.errno);
  expect(await Promise.race([slow, hasty.rows("ALTER SYSTEM ADD ZONE late")])).toEqual([]);
  expect(await slow).toBe(4012);
});

test("a query is stopped at its memory cap, or by KILL QUERY, and the next one runs", async () => {
  const greedy = "SELECT concat(repeat('x', 1000000), name) FROM gv$ob_parameters ORDER BY value";
  await expect(sql.rows(greedy)).rejects.toMatchObject({ errno: 1037 });
  const other = await sql.connect();
  let errno: number | undefined;
  other.query(ENDLESS).catch((error) => {
    errno = error.errno;
  });
  await expect.poll(() => sql.rows(`KILL QUERY ${other.threadId}`).then(() => errno)).toBe(1317);
  expect(await sql.rows("SELECT count(*) FROM dba_ob_zones")).toEqual([["2"]]);
});
