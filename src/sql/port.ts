import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { SecureContext } from "node:tls";
import { joinAddress, splitAddress } from "../model/address.js";
import { cannotListen } from "../platform/listening.js";
import type { RootService } from "../root/root-service.js";
import { LIMITS, type Limits } from "./limits.js";
import { Relay } from "./relay.js";
import { Engines } from "./select/engines.js";
import type { Backend } from "./session.js";
import { serverVersion } from "./variables.js";
import { Connection } from "./wire/connection.js";

export interface SqlPortOptions {
  readonly service: RootService;
  /** The root service's own, which some views show. */
  readonly apiUrl: string;
  readonly host: string;
  /** Zero takes any free port. */
  readonly port: number;
  readonly version: string;
  readonly tls?: SecureContext | undefined;
  readonly limits?: Partial<Limits>;
}

export interface SqlPort {
  readonly address: string;
  readonly backend: Backend;
  close(): Promise<void>;
}

export async function startSqlPort(options: SqlPortOptions): Promise<SqlPort> {
  const { service, host, port, version, tls } = options;
  const server = createServer({ noDelay: true, keepAlive: true }).listen(port, host);
  await once(server, "listening").catch((error) => {
    throw cannotListen(host, port, "--sql-port", error);
  });
  const limits = { ...LIMITS, ...options.limits };
  const api = splitAddress(options.apiUrl.replace(/^https?:\/\//, ""));
  const sqlPort = (server.address() as AddressInfo).port;
  const engines = new Engines(service, { api, sqlPort }, limits);
  const backend: Backend = { service, engines, limits, version, connections: new Map() };
  let lastId = 0;
  // Those past the limit are told so; past twice the limit they are simply dropped.
  server.maxConnections = 2 * limits.connections;
  // A failed accept, for want of file descriptors, costs only that client.
  server.on("error", () => undefined);
  const serve = (socket: Socket): void => {
    const id = ++lastId;
    const connection = new Connection(socket, backend, id);
    backend.connections.set(id, connection);
    void connection.serve({ tls, serverVersion: serverVersion(version) }).then(() => backend.connections.delete(id));
  };
  const dropServed = (): void => {
    for (const connection of backend.connections.values()) connection.kill(false);
  };
  const relay = service.hasSharedStore ? new Relay(service, { serve, dropServed }) : undefined;
  server.on("connection", (socket) => (relay ? relay.accept(socket) : serve(socket)));
  const close = async (): Promise<void> => {
    server.close();
    relay?.close();
    dropServed();
    await engines.close();
  };
  return { address: joinAddress(api.host, sqlPort), backend, close };
}
