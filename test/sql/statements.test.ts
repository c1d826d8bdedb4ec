import { afterAll, beforeAll, expect, test } from "vitest";
import { startSql, TENANTS } from "./support.js";

let sql: Awaited<ReturnType<typeof startSql>>;
beforeAll(async () => {
  sql = await startSql();
  await sql.client.query(`${TENANTS}; CREATE RESOURCE UNIT huge MAX_CPU 1, MEMORY_SIZE '1T'`);
});
afterAll(() => sql.close());

test.each([
  [4733, "CREATE RESOURCE POOL x UNIT huge, UNIT_NUM 1", "MEMORY resource not enough"],
  [4624, "ALTER RESOURCE UNIT small MEMORY_SIZE '100G'", "MEMORY"],
  [4656, "CREATE RESOURCE POOL x UNIT small, UNIT_NUM 4", "3 active servers"],
  [1235, "ALTER SYSTEM MIGRATE UNIT 1001 DESTINATION '127.0.1.3:2882'", "zone"],
  [1235, "ALTER RESOURCE POOL spare UNIT = small, UNIT_NUM = 2", "several"],
  [1235, "SELECT row_number() OVER () FROM dba_ob_zones", "window function"],
  [1235, "DELETE FROM dba_ob_zones", "read-only"],
  [4018, "ALTER SYSTEM MIGRATE UNIT 1001 DESTINATION '127.0.9.9:2882'", "no server"],
  [4016, "ALTER SYSTEM CANCEL MIGRATE UNIT 1001", "not migrating"],
  [4017, "ALTER SYSTEM ADD SERVER '127.0.0.1:2882'", "already"],
  [4649, "CREATE RESOURCE UNIT small MAX_CPU 1, MEMORY_SIZE '1G'", "exists"],
  [4650, "DROP RESOURCE POOL nope", "nope"],
  [4634, "DROP RESOURCE UNIT small", "used by"],
  [4626, "CREATE TENANT t RESOURCE_POOL_LIST ('p1')", "granted"],
  [4657, "ALTER TENANT mysql001 RESOURCE_POOL_LIST ('p1', 'spare')", "share zone z1"],
  [4647, "CREATE TENANT t", "RESOURCE_POOL_LIST"],
  [4659, "CREATE RESOURCE UNIT u MAX_CPU 1, MEMORY_SIZE '1G', MAX_IOPS 128", "1024"],
  [1210, "CREATE RESOURCE UNIT u MAX_CPU 1", "MEMORY_SIZE"],
  [5157, "DROP TENANT nobody", "nobody"],
  [4646, `CREATE TENANT ${"t".repeat(64)} RESOURCE_POOL_LIST ('spare')`, "63"],
  [4641, "CREATE RESOURCE POOL x UNIT small, UNIT_NUM 1, ZONE_LIST ('z1', 'z1')", "twice"],
  [4643, "CREATE TENANT t RESOURCE_POOL_LIST ('spare'), PRIMARY_ZONE 'z2'", "z2"],
  [4645, "CREATE TENANT t RESOURCE_POOL_LIST ('spare'), LOCALITY 'F@z1,F@z2'", "z2"],
  [4668, "ALTER SYSTEM DELETE ZONE z1", "3 live"],
  [4631, "ALTER SYSTEM STOP SERVER '127.0.0.1:2882' ZONE 'z2'", "z1"],
  [4629, "ALTER SYSTEM CANCEL DELETE SERVER '127.0.0.1:2882'", "not being deleted"],
  [4660, "ALTER SYSTEM STOP SERVER '127.0.0.1:2882', '127.0.1.1:2882'", "more than one zone"],
  [4745, "ALTER SYSTEM DELETE SERVER '127.0.0.1:2882', '127.0.0.2:2882'", "cannot drain"],
  [4147, "ALTER SYSTEM SET server_balance_cpu_mem_tolerance_percent = 0", "1 to 100"],
  [5099, "ALTER SYSTEM SET enable_rebalanse = true", "did you mean enable_rebalance"],
  [1146, "SELECT * FROM dba_ob_unit", "DBA_OB_UNITS"],
  [1064, "ALTER SYSTEM\n  MIGRATE UNIT 1 TO 'x'", "line 2, column 18, near 'TO 'x'': expected DESTINATION"],
])("error %i for %s", async (errno, statement, words) => {
  await expect(sql.rows(statement)).rejects.toMatchObject({ errno, message: expect.stringContaining(words) });
});

test("a unit's memory and log disk are split with its META row, and ungranted units are in DBA_OB_UNITS alone", async () => {
  expect(
    await sql.rows(
      "SELECT tenant_id, max_cpu, memory_size, log_disk_size FROM oceanbase.GV$OB_UNITS WHERE unit_id = 1001",
    ),
  ).toEqual([
    ["1001", null, "1073741824", "1932735283"],
    ["1002", "2", "5368709120", "17394617549"],
  ]);
  expect(
    await sql.rows(
      "SELECT unit_id, tenant_id FROM dba_ob_units WHERE unit_id NOT IN (SELECT unit_id FROM gv$ob_units)",
    ),
  ).toEqual([["1007", null]]);
  expect(await sql.rows("SELECT sum(cpu_assigned) FROM gv$ob_servers")).toEqual([["6"]]);
});

test("what means nothing here is stored and shown, with a warning", async () => {
  await sql.rows("ALTER TENANT mysql001 LOCALITY = 'F@z1,F@z2'");
  expect(await sql.rows("SHOW WARNINGS")).toEqual([["Warning", "1618", expect.stringContaining("LOCALITY")]]);
  expect(await sql.rows("SELECT locality FROM dba_ob_tenants WHERE tenant_id = 1002")).toEqual([
    ["FULL{1}@z1, FULL{1}@z2"],
  ]);
  await sql.rows("ALTER SYSTEM SET resource_soft_limit = 70");
  expect((await sql.rows("SHOW PARAMETERS LIKE '%soft%'")).map((row) => row[6])).toEqual(Array(6).fill("70"));
  await sql.rows("DROP TENANT IF EXISTS nobody");
  expect(await sql.rows("SHOW WARNINGS")).toMatchObject([["Note", "5157", expect.any(String)]]);
});

test("pools split and merge, and a tenant shrinks, is renamed and dropped, with no unit moving", async () => {
  const units = () => sql.rows("SELECT unit_id, svr_ip FROM dba_ob_units WHERE unit_id IN (1004, 1006)");
  const before = await units();
  await sql.client.query(`ALTER RESOURCE POOL P_2 SPLIT INTO ('a', 'b') ON ('z1', 'z2');
    ALTER RESOURCE TENANT Éclair UNIT_NUM = 1 DELETE UNIT_GROUP = (1003);
    ALTER RESOURCE POOL MERGE ('a', 'b') INTO ('ab'); ALTER TENANT Éclair RENAME GLOBAL_NAME TO cake; DROP TENANT cake FORCE`);
  expect(await units()).toEqual(before);
  expect(
    await sql.rows("SELECT tenant_id, unit_count, zone_list FROM dba_ob_resource_pools WHERE name = 'ab'"),
  ).toEqual([[null, "1", "z1;z2"]]);
  expect(await sql.rows("SELECT count(*) FROM dba_ob_units")).toEqual([["5"]]);
});

test("a zone is added inactive, started, stopped and deleted", async () => {
  const status = () => sql.rows("SELECT status, region FROM dba_ob_zones WHERE zone = 'z3'");
  await sql.rows("ALTER SYSTEM ADD ZONE z3 REGION 'east'");
  expect(await status()).toEqual([["INACTIVE", "east"]]);
  await sql.rows("ALTER SYSTEM START ZONE z3");
  await expect(sql.rows("ALTER SYSTEM DELETE ZONE z3")).rejects.toMatchObject({ errno: 4633 });
  await sql.client.query("ALTER SYSTEM STOP ZONE z3; ALTER SYSTEM DELETE ZONE z3");
  expect(await status()).toEqual([]);
});

test("a deleted server is emptied and then forgotten", async () => {
  await sql.rows("ALTER SYSTEM DELETE SERVER '127.0.0.1:2882' ZONE 'z1'");
  await expect.poll(() => sql.rows("SELECT status FROM dba_ob_servers WHERE svr_ip = '127.0.0.1'")).toEqual([]);
  expect(await sql.rows("SELECT count(*), sum(svr_ip = '127.0.0.1') FROM dba_ob_units")).toEqual([["5", "0"]]);
});
