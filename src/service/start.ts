import type { AddressInfo } from "node:net";
import type { FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { joinAddress } from "../model/address.js";
import { cannotListen } from "../model/listening.js";
import type { TlsFiles } from "../model/tls.js";
import { openSqliteStore } from "../store/sqlite-store.js";
import { createApi } from "./http/server.js";
import { Planners } from "./planning/planners.js";
import { RootService } from "./root-service.js";

export interface RootOptions {
  readonly storePath: string;
  readonly host: string;
  /** Zero takes any free port. */
  readonly port: number;
  readonly token: string;
  readonly version: string;
  readonly log: Logger;
  readonly tls?: TlsFiles | undefined;
  /** Adds the routes of a layer above this one, behind the same token check. */
  readonly addRoutes?: (api: FastifyInstance) => void;
}

export interface RunningRoot {
  readonly url: string;
  readonly service: RootService;
  close(): Promise<void>;
}

export async function startRoot(options: RootOptions): Promise<RunningRoot> {
  const { storePath, host, port, token, version, log, tls } = options;
  const store = openSqliteStore(storePath);
  const planners = new Planners();
  const service = await RootService.start({ store, planners, log });
  const api = await createApi({ service, token, version, log, tls });
  options.addRoutes?.(api);
  const close = async (): Promise<void> => {
    await service.close();
    for (const socket of api.websocketServer.clients) socket.terminate();
    await Promise.all([api.close(), planners.close()]);
    await store.close();
  };
  await api.listen({ host, port }).catch(async (error) => {
    await close();
    throw cannotListen(host, port, "--port", error);
  });
  const reachableHost = { "0.0.0.0": "127.0.0.1", "::": "::1" }[host] ?? host;
  return {
    url: `${tls ? "https" : "http"}://${joinAddress(reachableHost, (api.server.address() as AddressInfo).port)}`,
    service,
    close,
  };
}
