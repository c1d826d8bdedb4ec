import type { FastifyInstance, FastifyRequest } from "fastify";
import { z } from "zod";
import { FORMAT_VERSION } from "../../model/format.js";
import { LINK_HEADER, LINK_VERSION } from "../../protocol/agent/link.js";
import { AGENT_LINK_PATH, BACKUP_PATH, PATHS, type RouteName } from "../../protocol/api/paths.js";
import { ROUTES, type Route } from "../../protocol/api/routes.js";
import { errorView } from "../../protocol/api/views.js";
import { parseRequest } from "../../protocol/files/document.js";
import { packBackup } from "../../store/backup-file.js";
import { tenantTokenHandlers } from "../access/tenant-token-handlers.js";
import type { AgentLinks } from "../agent-links.js";
import { allKeptFiles } from "../core/shipping/keepers.js";
import type { RootService } from "../root-service.js";
import type { ShippedFiles } from "../shipped-files.js";
import { jsonStreamOf, withOthersOfThisTurn } from "../slices.js";
import { callerOf, hasTenantToken, optionsOf } from "./guard.js";
import { createHandlers } from "./handlers.js";
import { BODY_BYTES } from "./limits.js";
import { ROUTE_NEEDS, SCOPES_FOR } from "./needs.js";
import type { Handlers } from "./route-handlers.js";

interface Naming {
  readonly tenant?: string;
  readonly tenants?: readonly { readonly name: string }[];
  readonly unit?: number;
  readonly address?: string;
  readonly servers?: readonly string[];
}

function subjectsOf({ tenant, tenants = [], unit, address, servers = [] }: Naming): (string | number)[] {
  return [tenant, unit, address, ...servers, ...tenants.map(({ name }) => name)].filter((each) => each !== undefined);
}

function addJsonRoute(app: FastifyInstance, name: RouteName, handlersFor: (request: FastifyRequest) => Handlers): void {
  const [method, url] = PATHS[name];
  const { summary, input, output }: Route = ROUTES[name];
  const fields = Object.entries(input.shape);
  const params = z.object(Object.fromEntries(fields.filter(([key]) => url.includes(`:${key}`))));
  const rest = z.strictObject(Object.fromEntries(fields.filter(([key]) => !url.includes(`:${key}`))));
  const carried = method === "POST" ? { body: rest } : { querystring: rest };
  const needs = ROUTE_NEEDS[name];
  const access = needs === "nothing" ? { security: [] } : { description: `Scopes: ${SCOPES_FOR[needs].join(", ")}.` };
  const compiled = z.compile(input);
  app.route({
    method,
    url,
    bodyLimit: BODY_BYTES[name],
    config: { needs },
    schema: {
      operationId: name,
      summary,
      ...access,
      params,
      ...carried,
      response: { 200: output, default: errorView },
    },
    preValidation: async (request) => {
      request.body ??= {};
      await withOthersOfThisTurn();
    },
    // The handler gets the parts as they arrived, so that an idempotency key is tied to what was really sent.
    handler: async (request, reply) => {
      const given = {
        ...((method === "POST" ? request.body : request.query) as object),
        ...(request.params as object),
      };
      const checked = parseRequest(given, compiled) as never;
      const origin = { address: request.ip, caller: () => callerOf(request) };
      const options = { subjects: subjectsOf(checked), ...optionsOf(request) };
      // The other requests of this turn are checked before any is carried out.
      await Promise.resolve();
      const answer = await handlersFor(request)[name](checked, options, origin);
      const stream = jsonStreamOf(answer);
      if (!stream) return answer;
      reply.type("application/json; charset=utf-8");
      return stream;
    },
  });
}

function addBackupRoute(app: FastifyInstance, service: RootService, files: ShippedFiles): void {
  const schema = {
    operationId: "backup",
    summary: "Every stored record at one moment, and the shipped files, as `ballast restore` reads it.",
  };
  app.get(BACKUP_PATH, { schema, config: { needs: "admin" } }, async (_, reply) => {
    const { ids, ...backup } = await service.read((state) => ({
      ids: allKeptFiles(state),
      format: FORMAT_VERSION,
      clusterId: state.cluster.get("cluster").id,
      takenAt: Date.now(),
      records: state.dump(),
    }));
    return reply.type("application/gzip").send(packBackup(backup, await files.forBackup(ids)));
  });
}

/** Every route of the protocol's table, the backup, and the agents' WebSocket. */
export function addApiRoutes(app: FastifyInstance, service: RootService, links: AgentLinks, files: ShippedFiles): void {
  const handlers = createHandlers(service, links, files);
  const forTenants = { ...handlers, ...tenantTokenHandlers(service, handlers) };
  for (const name of Object.keys(PATHS) as RouteName[])
    addJsonRoute(app, name, (request) => (hasTenantToken(request) ? forTenants : handlers));
  addBackupRoute(app, service, files);
  app.websocketServer.on("headers", (lines) => lines.push(`${LINK_HEADER}: ${LINK_VERSION}`));
  app.get(AGENT_LINK_PATH, { websocket: true, schema: { hide: true }, config: { needs: "agent" } }, (socket, request) =>
    links.accept(socket, callerOf(request), request.headers),
  );
}
