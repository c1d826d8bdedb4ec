import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { isLoopback } from "../../model/address.js";
import { InputError } from "../../model/errors.js";
import { READABLE_BY_ALL, writeDurablySync } from "../../platform/durable.js";
import type { RootService } from "../../root/root-service.js";
import { startRoot } from "../../root/start.js";
import { type SqlPort, startSqlPort } from "../../sql/port.js";
import { addSqlRoute } from "../../sql/route.js";
import type { Survey } from "../../store/store.js";
import { checkedToken, readAdminToken } from "../connect.js";
import { dataFolder, tokenFile, urlFile } from "../data-folder.js";
import { DEFAULT_SQL_PORT, type SqlFlags } from "../sql/flags.js";
import { etcdNoteFile, noteEtcd, type StoreFlags, storePlace } from "../store-flags.js";
import type { TlsFlags } from "../tls/flags.js";
import { rootTls } from "../tls/read.js";
import { MANIFEST } from "../version.js";
import { tuneCollector } from "./collector.js";
import { createLog, lockFolder, untilStopSignal } from "./daemon.js";

export interface RootFlags extends SqlFlags, TlsFlags, StoreFlags {
  readonly data?: string;
  readonly host: string;
  readonly advertise?: string;
  readonly port: number;
}

function adminToken(folder: string): string {
  const kept = readAdminToken(folder);
  if (kept) return kept;
  const given = process.env.BALLAST_TOKEN?.trim();
  const token = given ? checkedToken(given, "BALLAST_TOKEN") : randomBytes(24).toString("hex");
  writeDurablySync(tokenFile(folder), `${token}\n`);
  return token;
}

/** Other roots hand this one's address to clients, so it must be one that they can reach. */
function checkReachable({ host, advertise, etcd }: RootFlags, warn: (text: string) => void): void {
  if (!etcd) return;
  if (advertise === undefined && /^[0.:]*$/.test(host))
    throw new InputError(`--host ${host} is no address for others to reach this root at; add --advertise HOST`);
  const etcdHosts = etcd.map((url) => new URL(url).hostname.replace(/^\[|\]$/g, ""));
  if (isLoopback(advertise ?? host) && !etcdHosts.every(isLoopback))
    warn("etcd is on other machines, and they cannot reach this root service; give its address with --host");
}

/** A mistyped prefix, or an etcd that has lost its data, must not pass for a new cluster. */
function refuseIfEmptied(folder: string, { isEmpty }: Survey): void {
  const note = etcdNoteFile(folder);
  if (!isEmpty || !existsSync(note)) return;
  throw new InputError(
    `etcd holds no cluster there, and ${folder} last ran with ${readFileSync(note, "utf8").trim()}. ` +
      `Mend the flags, or \`ballast restore\` a backup; to start an empty cluster, remove ${note}`,
  );
}

/** Calls `then` when this root has saved something, or has seen another lead. */
function onceClusterExists(service: RootService, then: () => void): void {
  const done = (): void => {
    service.events.off("saved", done).off("rootsChanged", check);
    then();
  };
  const check = (): void => {
    if (service.roots.slice(1).some(({ role }) => role === "leader")) done();
  };
  service.events.on("saved", done).on("rootsChanged", check);
}

export async function runRoot(flags: RootFlags): Promise<void> {
  tuneCollector();
  const { host, port } = flags;
  const folder = dataFolder(flags.data);
  const stopSignal = untilStopSignal();
  const log = createLog();
  lockFolder(folder, "root");
  const warn = (text: string): void => log.warn(text);
  checkReachable(flags, warn);
  const tls = rootTls(flags, host, folder, warn);
  const place = storePlace(flags, folder, tls);
  const token = adminToken(folder);
  if ((process.env.BALLAST_TOKEN?.trim() || token) !== token)
    warn(`BALLAST_TOKEN is ignored: this cluster's token is in ${tokenFile(folder)}`);
  const common = { host, version: MANIFEST.version };
  let sql: SqlPort | undefined;
  const root = await startRoot({
    ...place,
    ...common,
    advertisedHost: flags.advertise,
    port,
    token,
    log,
    tls,
    checkStore: (survey) => refuseIfEmptied(folder, survey),
    addRoutes: (api) => addSqlRoute(api, () => sql?.backend),
    openSqlPort: async (service, apiUrl) => {
      const sqlPort = flags.sqlPort ?? (port === 0 ? 0 : DEFAULT_SQL_PORT);
      sql = await startSqlPort({ ...common, service, apiUrl, port: sqlPort, tls: tls && createSecureContext(tls) });
      writeDurablySync(join(folder, "sql.address"), `${sql.address}\n`, READABLE_BY_ALL);
      return sql;
    },
  });
  writeDurablySync(urlFile(folder), `${root.url}\n`, READABLE_BY_ALL);
  const { etcd } = place;
  const data = etcd ? `under ${etcd.prefix} in etcd` : `in ${folder}`;
  log.info(`the root service is at ${root.url}, with SQL at ${sql?.address} and its data ${data}`);
  if (etcd) onceClusterExists(root.service, () => noteEtcd(folder, etcd));
  await stopSignal;
  await root.close();
}
