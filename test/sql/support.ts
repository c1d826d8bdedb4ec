import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import mysql from "mysql2/promise";
import { pino } from "pino";
import { splitAddress } from "../../src/model/address.js";
import { addServer } from "../../src/root/core/agents/join.js";
import { startRoot } from "../../src/root/start.js";
import { startSqlPort } from "../../src/sql/port.js";
import { addSqlRoute } from "../../src/sql/route.js";
import { emptyReport } from "../support/fleet.js";

export const TOKEN = "token-for-tests";

/** Each value as the server printed it. */
export async function printed(connection, sql: string) {
  const [rows, fields] = await connection.query({ sql, rowsAsArray: true, typeCast: (field) => field.string("utf8") });
  return { names: fields?.map((field) => field.name), rows: fields ? rows : [] };
}

/** A real root service and SQL port in this process. Its servers are records alone: units with no service need no agent. */
export async function startSql({ zones = ["z1", "z2"], serversPerZone = 3, cpu = 8, memoryMb = 16_384, ...port } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "ballast-sql-"));
  const common = { host: "127.0.0.1", port: 0, token: TOKEN, version: "0.0.0" };
  const root = await startRoot({
    ...common,
    storePath: join(folder, "db"),
    log: pino({ level: "silent" }),
    addRoutes: (api) => addSqlRoute(api, () => sql.backend),
  });
  const sql = await startSqlPort({ ...common, service: root.service, apiUrl: root.url, ...port });
  const login = { ...splitAddress(sql.address), user: "root", password: TOKEN };
  const connect = async (options = {}) =>
    (await mysql.createConnection({ ...login, ...options })).on("error", () => {});
  const client = await connect({ multipleStatements: true, ...(port.tls && { ssl: { rejectUnauthorized: false } }) });
  await client.query("ALTER SYSTEM SET enable_rebalance = false, lease_time = '5m'");
  await root.service.execute((state) => {
    for (const [position, zone] of zones.entries()) {
      const { node } = emptyReport({ zone, milliCpu: cpu * 1000, memoryMb, version: "0.0.0" });
      for (let server = 1; server <= serversPerZone; server += 1)
        addServer(state, { address: `127.0.${position}.${server}:2882`, folderId: "folder" }, node);
    }
  });
  const close = async () => {
    client.destroy();
    await sql.close();
    await root.close();
    rmSync(folder, { recursive: true });
  };
  return {
    root,
    folder,
    login,
    connect,
    client,
    close,
    rows: async (text: string) => (await printed(client, text)).rows,
  };
}

export const TENANTS = `
  CREATE RESOURCE UNIT small MAX_CPU 1, MIN_CPU 0.5, MEMORY_SIZE '512M';
  CREATE RESOURCE UNIT 2c6g MAX_CPU = 2, MEMORY_SIZE = '6G', MAX_IOPS 10000;
  CREATE RESOURCE POOL p1 UNIT '2c6g', UNIT_NUM 1;
  CREATE RESOURCE POOL P_2 UNIT small, UNIT_NUM 2, ZONE_LIST ('z1', 'z2');
  CREATE RESOURCE POOL spare UNIT small, UNIT_NUM 1, ZONE_LIST ('z1');
  CREATE TENANT mysql001 RESOURCE_POOL_LIST = ('p1');
  CREATE TENANT Éclair RESOURCE_POOL_LIST = ('P_2'), PRIMARY_ZONE = 'z1'`;
