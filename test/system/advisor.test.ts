import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { createConnection } from "mysql2/promise";
import { afterAll, beforeAll, expect, test } from "vitest";
import { at, GB, server, sysUnit, transcriptOf, unit, viewsOf } from "../advisors/oceanbase/support.js";
import { BALLAST, ballast, cleanEnvironment } from "../support/cli.js";
import { freePort } from "../support/cluster.js";
import { requireProgram } from "../support/programs.js";

const PASSWORD = "only-for-this-test";
const USER = "advisor@sys#east";
const world = {
  hardLimit: 200,
  names: { 1002: "在庫", 1004: "o'brien; --" },
  servers: [server(1), server(2), server(3, { excess: { cpu: 1, memory: 2 * GB } }), server(4, { status: "INACTIVE" })],
  units: [
    sysUnit(1, 1),
    unit(1001, 1002, 1, 1.5, 6, { maxCpu: 4, data: 7 * GB + 5 }),
    unit(1002, 1004, 1, 4, 16),
    unit(1003, 1006, 2, 2, 8, { from: at(1) }),
    unit(1004, null, 1, 2, 12),
    unit(1005, 1008, 4, 2, 8),
  ],
};
const views = viewsOf(world);
const folder = mkdtempSync(join(tmpdir(), "ballast-advisor-"));
const [socketPath, log, key, certificate] = ["socket", "queries.log", "key.pem", "cert.pem"].map((name) =>
  join(folder, name),
);
let [mariadb, admin, port, expected] = [];

const url = (user = USER, options = "") => `mysql://${user}@localhost:${port}${options}`;
const exported = (from = url(), password = PASSWORD) =>
  ballast(["export", "--from", from], { env: { BALLAST_MYSQL_PASSWORD: password } });
const client = (flags, input) =>
  execFileSync(
    requireProgram("mariadb", "mariadb-client"),
    ["--no-defaults", "-S", socketPath, "--default-character-set=utf8mb4", ...flags],
    { input, encoding: "utf8" },
  );

function typeOf(column) {
  if (/_TIME$/.test(column)) return "datetime(6)";
  if (/CPU/.test(column)) return column === "CPU_CAPACITY" ? "bigint" : "double";
  return /_(ID|PORT|SIZE|CAPACITY|ASSIGNED|USE|LIMIT|IOPS)$/.test(column) ? "bigint" : "varchar(128)";
}

async function loadViews() {
  await admin.query("CREATE DATABASE oceanbase CHARACTER SET utf8mb4");
  for (const [view, rows] of Object.entries(views)) {
    const columns = Object.keys(rows[0]).map((column) => `\`${column}\` ${typeOf(column)}`);
    await admin.query(`CREATE TABLE oceanbase.${view} (${columns})`);
    await admin.query(`INSERT INTO oceanbase.${view} VALUES ?`, [rows.map(Object.values)]);
  }
  for (const [user, tables] of [
    [USER, "*"],
    ["narrow", "DBA_OB_TENANTS"],
  ]) {
    await admin.query(`GRANT SELECT ON oceanbase.${tables} TO ?@localhost IDENTIFIED BY ?`, [user, PASSWORD]);
  }
}

beforeAll(async () => {
  port = await freePort();
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
  const request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, ...subject];
  execFileSync(requireProgram("openssl", "openssl"), request, { stdio: "ignore" });
  const common = [
    "--no-defaults",
    `--datadir=${join(folder, "data")}`,
    `--user=${userInfo().username}`,
    "--innodb-log-file-size=4M",
  ];
  mkdirSync(join(folder, "data"));
  execFileSync(requireProgram("mariadb-install-db", "mariadb-server"), [...common, "--skip-test-db"], {
    stdio: "ignore",
  });
  const listening = [
    "--bind-address=127.0.0.1",
    `--port=${port}`,
    `--socket=${socketPath}`,
    `--ssl-key=${key}`,
    `--ssl-cert=${certificate}`,
  ];
  const logging = ["--general-log", `--general-log-file=${log}`];
  mariadb = spawn(requireProgram("mariadbd", "mariadb-server"), [...common, ...listening, ...logging], {
    stdio: "ignore",
  });
  while (!admin && mariadb.exitCode === null) {
    admin = await createConnection({ socketPath, user: userInfo().username }).catch(
      () => new Promise((retry) => setTimeout(retry, 50)),
    );
  }
  await loadViews();
  expected = (await ballast(["export", "-"], { input: transcriptOf(world) })).stdout;
});

afterAll(async () => {
  await admin?.end();
  if (mariadb?.kill("SIGKILL")) await once(mariadb, "exit");
  rmSync(folder, { recursive: true, force: true });
});

test("--from reads the cluster that a transcript gives, and sends only SELECT", async () => {
  const before = readFileSync(log, "utf8").length;
  const { code, stdout, stderr } = await exported();
  expect([code, stdout]).toEqual([0, expected]);
  expect(JSON.parse(stdout).units).toHaveLength(world.units.length);
  expect(stderr).toMatch(/DBA_OB_ZONES could not be read.*parameters could not be read/s);
  const planned = await ballast(["plan", "balance", "--sql", "--from", url()], { env: { MYSQL_PWD: PASSWORD } });
  expect(planned.stdout).toContain("ALTER SYSTEM MIGRATE UNIT");
  const sent = [
    ...readFileSync(log, "utf8")
      .slice(before)
      .matchAll(/^[^\t]*\t+ *\d+ ([A-Z][\w ]*)\t(\w*)/gm),
  ];
  const kinds = new Set(sent.map(([, command, word]) => (command === "Query" ? word : command)));
  expect([...kinds].sort()).toEqual(["Connect", "Quit", "SELECT"]);
  expect(stderr + planned.stdout + planned.stderr).not.toContain(PASSWORD);
});

test.each([["-t"], ["-E"], ["-B"], ["-B -vv"], ["-t -vvv"], ["-E -vvv"]])(
  "what the real client prints with %s reads the same",
  async (flags) => {
    const queries = Object.keys(views).map((view) => `SELECT *\nFROM oceanbase.${view};`);
    expect((await ballast(["export", "-"], { input: client(flags.split(" "), queries.join("\n")) })).stdout).toBe(
      expected,
    );
  },
);

test("a script's comments are inert in the real client, and its wait query finds a running move", async () => {
  const input = transcriptOf({ ...world, units: world.units.map((each) => ({ ...each, from: undefined })) });
  const { stdout } = await ballast(["plan", "drain", "--server", at(2), "--server", at(1), "--sql", "-"], { input });
  expect(stdout).toContain("o'brien");
  const rows = client(["-N"], stdout.replace(/^ALTER SYSTEM .*/gm, ""))
    .trim()
    .split("\n");
  expect(rows.sort()).toEqual(
    [
      "1003\t192.0.2.1\t2882",
      "1003\t192.0.2.2\t2882",
      "1003\t192.0.2.2\t2882",
      "1003\t192.0.2.1\t2882",
      "1003\t192.0.2.2\t2882",
      // The server with the sys unit is still listed, since DELETE SERVER was not run.
      "192.0.2.1\t2882\tACTIVE",
    ].sort(),
  );
});

test("on a terminal the password is asked for, and not echoed", async () => {
  const command = '"$NODE" "$BALLAST" export --from "$FROM"';
  const env = cleanEnvironment({
    NODE: process.execPath,
    BALLAST,
    FROM: url(),
    SHELL: "/bin/sh",
    MYSQL_PWD: undefined,
  });
  const terminal = spawn(requireProgram("script", "bsdutils"), ["-qec", command, "/dev/null"], { env });
  let screen = "";
  terminal.stdout.on("data", (text) => {
    screen += text;
  });
  await expect.poll(() => screen).toContain("Password");
  terminal.stdin.write(`${PASSWORD}\r`);
  expect((await once(terminal, "close"))[0]).toBe(0);
  expect(screen).toContain(`"address": "${at(1)}"`);
  expect(screen.replace(/\s/g, "")).not.toContain(PASSWORD);
});

test("TLS is used when asked for, and an unknown authority is refused", async () => {
  expect((await exported(url(USER, `?ssl-ca=${certificate}`))).stdout).toBe(expected);
  expect(await exported(url(USER, "?ssl-mode=VERIFY_IDENTITY"))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/self-signed/),
  });
});

test("a refused login and a login that sees too little each name the cause", async () => {
  const [refused, narrow] = await Promise.all([exported(url(), "a-wrong-one"), exported(url("narrow"))]);
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cannot log in .*Access denied.*BALLAST_MYSQL_PASSWORD/),
  });
  expect(refused.stderr).not.toContain("a-wrong-one");
  expect(narrow).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/GV\$OB_SERVERS could not be read.*sys tenant/),
  });
});
