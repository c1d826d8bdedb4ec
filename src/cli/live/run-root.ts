import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { startRoot } from "../../service/start.js";
import { type SqlPort, startSqlPort } from "../../sql/port.js";
import { addSqlRoute } from "../../sql/route.js";
import { checkedToken } from "../connect.js";
import { createLog, lockFolder, untilStopSignal } from "../daemon.js";
import { dataFolder, tokenFile, urlFile } from "../data-folder.js";
import { DEFAULT_SQL_PORT, type SqlFlags } from "../sql/flags.js";
import { readTls } from "../sql/tls.js";
import type { TlsFlags } from "../tls/flags.js";
import { rootTls } from "../tls/read.js";
import { MANIFEST } from "../version.js";

export interface RootFlags extends SqlFlags, TlsFlags {
  readonly data?: string;
  readonly host: string;
  readonly port: number;
}

function replaceFile(path: string, line: string, mode: number): void {
  writeFileSync(`${path}.new`, `${line}\n`, { mode, flush: true });
  renameSync(`${path}.new`, path);
}

function adminToken(folder: string): string {
  const path = tokenFile(folder);
  const given = process.env.BALLAST_TOKEN?.trim();
  if (!existsSync(path))
    replaceFile(path, given ? checkedToken(given, "BALLAST_TOKEN") : randomBytes(24).toString("hex"), 0o600);
  return checkedToken(readFileSync(path, "utf8").trim(), path);
}

export async function runRoot({ data, host, port, ...sqlFlags }: RootFlags): Promise<void> {
  const folder = dataFolder(data);
  const tlsFiles = rootTls(sqlFlags, host, folder);
  const tls = (await readTls(sqlFlags)) ?? (tlsFiles && createSecureContext(tlsFiles));
  const stopSignal = untilStopSignal();
  lockFolder(folder, "root");
  const log = createLog();
  const token = adminToken(folder);
  if ((process.env.BALLAST_TOKEN?.trim() || token) !== token)
    log.warn(`BALLAST_TOKEN is ignored: this cluster's token is in ${tokenFile(folder)}`);
  mkdirSync(join(folder, "root"), { recursive: true, mode: 0o700 });
  let sql: SqlPort | undefined;
  const root = await startRoot({
    storePath: join(folder, "root", "ballast.db"),
    host,
    port,
    token,
    version: MANIFEST.version,
    log,
    tls: tlsFiles,
    addRoutes: (api) => addSqlRoute(api, () => sql?.backend),
  });
  try {
    const sqlPort = sqlFlags.sqlPort ?? (port === 0 ? 0 : DEFAULT_SQL_PORT);
    const { service, url: apiUrl } = root;
    sql = await startSqlPort({ service, apiUrl, host, port: sqlPort, token, version: MANIFEST.version, tls });
  } catch (error) {
    await root.close();
    throw error;
  }
  replaceFile(join(folder, "sql.address"), sql.address, 0o644);
  replaceFile(urlFile(folder), root.url, 0o644);
  log.info(`the root service is at ${root.url}, with SQL at ${sql.address} and its data in ${folder}`);
  if (!tlsFiles && !/^(127\.|::1$|localhost$)/.test(host))
    log.warn("its traffic is not encrypted, so keep it to a network that you trust");
  await stopSignal;
  await sql.close();
  await root.close();
}
