import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { splitAddress } from "../../src/model/address.js";
import { copyViews, startMariadb, verdictOn } from "../sql/mariadb.js";
import { generatedQueries, QUERIES } from "../sql/queries.js";
import { startSql, TENANTS, TOKEN } from "../sql/support.js";
import { ballast, scratchFolder } from "../support/cli.js";
import { NOTES_COMMAND, TestCluster } from "../support/cluster.js";
import { requireProgram } from "../support/programs.js";

const run = promisify(execFile);

function clientCommand({ host, port }, password: string) {
  return [
    requireProgram("mariadb", "mariadb-client"),
    "--no-defaults",
    `-h${host}`,
    `-P${port}`,
    "-uroot@sys",
    `-p${password}`,
  ];
}

async function client([program, ...args]: string[], statement: string, ...flags: string[]) {
  return (await run(program, [...args, ...flags, "-N", "-e", statement])).stdout.trim();
}

test("answers equal MariaDB's on the same rows", async () => {
  const [sql, mariadb] = await Promise.all([startSql(), startMariadb()]);
  onTestFinished(async () => void (await Promise.all([sql.close(), mariadb.close()])));
  await sql.client.query(TENANTS);
  await copyViews(sql.client, mariadb.client);
  for (const query of [...QUERIES, ...generatedQueries(150)])
    expect(await verdictOn(query, sql.client, mariadb.client)).toMatchObject({ verdict: "equal" });
});

test("the mariadb client logs in over TLS by each plugin, and works at a terminal", async () => {
  const [key, cert] = ["key", "cert"].map((name) => join(scratchFolder(), name));
  const request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-keyout", key, "-out", cert];
  execFileSync(requireProgram("openssl", "openssl"), request, { stdio: "ignore" });
  const sql = await startSql({ tls: createSecureContext({ key: readFileSync(key), cert: readFileSync(cert) }) });
  onTestFinished(sql.close);
  const command = clientCommand(sql.login, TOKEN);
  for (const plugin of ["mysql_native_password", "caching_sha2_password", "client_ed25519"])
    expect(await client(command, "SELECT 1", "--ssl", `--default-auth=${plugin}`)).toBe("1");
  await expect(client(command, "SELECT 1", "--skip-ssl")).rejects.toThrow("3159");
  const atTerminal = `MYSQL_HISTFILE=/dev/null ${command.join(" ")} --ssl oceanbase`;
  const terminal = run(requireProgram("script", "bsdutils"), ["-qec", atTerminal, "/dev/null"]);
  terminal.child.stdin.write("select zone from dba_ob_zones\\G\nquit\n");
  expect((await terminal).stdout).toContain("zone: z2");
});

test("a unit is found, moved, watched and called back, and both balancing parameters are set", async () => {
  const cluster = await TestCluster.forTest({ parameters: { migration_bandwidth: "1M" } });
  const service = { command: NOTES_COMMAND, init: ["sh", "-c", 'head -c 100000000 /dev/urandom > "$DATA_DIR/load"'] };
  const [{ server: home }] = await cluster.apply({ notes: { unit: { cpu: 1, memory: "512M" }, service } });
  const away = cluster.address(3 - cluster.agentAt(home));
  const ask = (statement: string) =>
    client(clientCommand(splitAddress(cluster.read("sql.address")), cluster.read("admin.token")), statement);
  const id = await ask("SELECT DISTINCT UNIT_ID FROM oceanbase.GV$OB_UNITS");
  const places = () =>
    ask("SELECT concat(svr_ip, ':', svr_port), status FROM GV$OB_UNITS WHERE max_cpu > 0 ORDER BY 2");
  await ask(`ALTER SYSTEM MIGRATE UNIT ${id} DESTINATION '${away}';`);
  expect(await places()).toBe(`${away}\tMIGRATE IN\n${home}\tMIGRATE OUT`);
  await ask(`ALTER SYSTEM CANCEL MIGRATE UNIT ${id};`);
  await expect.poll(places).toBe(`${home}\tNORMAL`);
  await ask(`ALTER SYSTEM SET migration_bandwidth = 0; ALTER SYSTEM MIGRATE UNIT ${id} DESTINATION '${away}'`);
  await expect.poll(places).toBe(`${away}\tNORMAL`);
  expect(await ask("SELECT job_status, result_code FROM DBA_OB_UNIT_JOBS")).toBe("FAILED\t-4072\nSUCCESS\t0");

  const remote = { BALLAST_URL: cluster.read("root.url"), BALLAST_TOKEN: cluster.read("admin.token") };
  const input =
    "\uFEFFALTER SYSTEM SET enable_rebalance = 'True';\r\nALTER SYSTEM server_balance_cpu_mem_tolerance_percent = 90;\r\n";
  expect(await ballast(["sql"], { env: remote, input })).toMatchObject({ code: 0, stdout: "OK\nOK\n" });
  const { results } = await cluster.json([
    "sql",
    "-e",
    "SHOW PARAMETERS WHERE name LIKE '%rebalance' OR name LIKE '%mem_tol%'",
  ]);
  expect(results[0].rows.map((row) => row[6])).toEqual(["True", "True", "90", "90"]);
  expect((await ballast(["sql", "-e", "SELECT 1"], { env: { ...remote, BALLAST_TOKEN: "wrong" } })).stderr).toContain(
    "token",
  );
  expect(await (await fetch(`${remote.BALLAST_URL}/v1/openapi.json`)).json()).toHaveProperty(["paths", "/v1/sql"]);
});
