// A real MariaDB server that holds the same rows as Ballast's views, and the comparing of their answers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import mysql from "mysql2/promise";
import { VIEWS } from "../../src/sql/views/catalogue.js";
import { requireProgram } from "../support/programs.js";
import { printed } from "./support.js";

const TYPES = { integer: "bigint", double: "double", text: "varchar(256)", datetime: "datetime(6)" };

export async function startMariadb() {
  const folder = mkdtempSync(join(tmpdir(), "ballast-mariadb-"));
  const socketPath = join(folder, "socket");
  const flags = [
    `--datadir=${folder}`,
    `--user=${userInfo().username}`,
    "--lower-case-table-names=1",
    "--innodb-log-file-size=16M",
  ];
  const own = [`--socket=${socketPath}`, "--skip-networking", "--skip-grant-tables", "--default-time-zone=+00:00"];
  const server = spawn(requireProgram("mariadbd", "mariadb-server"), ["--no-defaults", ...flags, ...own], {
    stdio: "ignore",
  });
  const ended = once(server, "exit");
  const connect = () =>
    mysql.createConnection({ socketPath, user: "root", charset: "UTF8MB4_GENERAL_CI", flags: ["-IGNORE_SPACE"] });
  for (;;) {
    const client = await connect().catch(() => sleep(100));
    if (server.exitCode !== null) throw new Error("MariaDB did not start");
    if (!client) continue;
    await client.query("CREATE DATABASE oceanbase CHARACTER SET utf8mb4");
    await client.query("USE oceanbase");
    const close = async () => {
      client.destroy();
      server.kill("SIGKILL");
      await ended;
      rmSync(folder, { recursive: true });
    };
    return { client, close };
  }
}

/** Ids are indexed, as they are in Ballast's engine. */
export async function copyViews(ballast, mariadb) {
  for (const { name, columns } of VIEWS) {
    const fields = columns.map((column) => `\`${column.name}\` ${TYPES[column.type.kind]}`);
    const keys = columns.filter((column) => column.name.endsWith("_ID")).map((column) => `KEY (${column.name})`);
    await mariadb.query(`CREATE TABLE ${name} (${[...fields, ...keys]})`);
    const { rows } = await printed(ballast, `SELECT * FROM ${name}`);
    for (let at = 0; at < rows.length; at += 2000)
      await mariadb.query(`INSERT INTO ${name} VALUES ?`, [rows.slice(at, at + 2000)]);
    await mariadb.query(`ANALYZE TABLE ${name}`);
  }
}

/** Rows are compared in order where the query ends with ORDER BY, and otherwise in any. */
export async function verdictOn(sql: string, ballast, mariadb) {
  const [ours, theirs] = await Promise.all(
    [ballast, mariadb].map((server) => printed(server, sql).catch((error) => error)),
  );
  if (ours instanceof Error) {
    const verdict = theirs.errno === ours.errno ? "equal" : [1235, 1292].includes(ours.errno) ? "refused" : "different";
    return { verdict, sql, ours: ours.message, theirs: theirs.message ?? theirs.rows };
  }
  if (theirs instanceof Error) return { verdict: "only Ballast answers", sql, theirs: theirs.message };
  if (!/ORDER\s+BY[^)]*$/i.test(sql)) for (const { rows } of [ours, theirs]) rows.sort();
  return { verdict: isDeepStrictEqual(ours, theirs) ? "equal" : "different", sql, ours, theirs };
}
