import swagger from "@fastify/swagger";
import websocket from "@fastify/websocket";
import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import { jsonSchemaTransform } from "fastify-type-provider-zod";
import type { Logger } from "pino";
import { z } from "zod";
import { InputError } from "../../model/errors.js";
import { formatBytes } from "../../model/quantities.js";
import type { TlsFiles } from "../../model/tls.js";
import { AGENT_LINK_PATH, MAX_LINK_MESSAGE_BYTES } from "../../protocol/agent-link.js";
import { formatPath, plainIssueMessage } from "../../protocol/document.js";
import { PATHS, type RouteName } from "../../protocol/paths.js";
import { ROUTES, type Route } from "../../protocol/routes.js";
import { errorView } from "../../protocol/views.js";
import { keepOwnTokenRegistered } from "../access/own-token.js";
import { tenantTokenHandlers } from "../access/tenant-handlers.js";
import { AgentLinks } from "../agent-links.js";
import type { RootService } from "../root-service.js";
import { jsonStreamOf } from "../slices.js";
import { addBackupRoute } from "./backup.js";
import { addConsole } from "./console.js";
import { httpErrorOf } from "./errors.js";
import { addGuard, callerOf, isTenants, optionsOf } from "./guard.js";
import { createHandlers } from "./handlers.js";
import { BODY_BYTES, HTTP_LIMITS, type HttpLimits, USUAL_BODY_BYTES } from "./limits.js";
import { ROUTE_NEEDS, SCOPES_FOR } from "./needs.js";
import { addOperationRoutes } from "./operations.js";
import type { Handlers } from "./route-handlers.js";
import { addStandbyHook } from "./standby.js";

const TIMEOUT_CHECK_MS = 1000;
const OPENAPI_PATH = "/v1/openapi.json";

export interface ApiParts {
  readonly service: RootService;
  /** What is in this root's admin.token. */
  readonly token: string;
  readonly version: string;
  readonly log: Logger;
  readonly tls?: TlsFiles | undefined;
  readonly limits?: Partial<HttpLimits>;
}

function addRoute(app: FastifyInstance, name: RouteName, handlersFor: (request: FastifyRequest) => Handlers): void {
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
    },
    // The handler gets the parts as they arrived, so that an idempotency key is tied to what was really sent.
    handler: async (request, reply) => {
      const given = {
        ...((method === "POST" ? request.body : request.query) as object),
        ...(request.params as object),
      };
      const result = compiled.safeParse(given, { error: plainIssueMessage });
      const origin = { address: request.ip, caller: () => callerOf(request) };
      if (result.success) {
        const answer = await handlersFor(request)[name](result.data as never, optionsOf(request), origin);
        const stream = jsonStreamOf(answer);
        if (!stream) return answer;
        reply.type("application/json; charset=utf-8");
        return stream;
      }
      const problems = result.error.issues
        .slice(0, 10)
        .map(({ path, message }) => `${formatPath(path) || "the request"}: ${message}`);
      throw new InputError(problems.join("\n"));
    },
  });
}

function createServer({ tls, limits, log }: ApiParts): FastifyInstance {
  const { connections, headersMs, requestMs } = { ...HTTP_LIMITS, ...limits };
  const http = { headersTimeout: headersMs, connectionsCheckingInterval: TIMEOUT_CHECK_MS };
  const app = Fastify({
    ...(tls
      ? { https: { ...http, cert: tls.cert, key: tls.key, handshakeTimeout: headersMs } }
      : { https: null, http }),
    requestTimeout: requestMs,
    bodyLimit: USUAL_BODY_BYTES,
    forceCloseConnections: true,
    frameworkErrors: ({ message }, _, reply: FastifyReply) =>
      void reply.code(400).send({ error: { code: "bad_request", message } }),
    routerOptions: { maxParamLength: 1024 },
  });
  app.server.maxConnections = connections;
  // The schemas on a route are for OpenAPI. Its handler checks the input whole, and the compiler checks the output.
  app.setValidatorCompiler(() => () => true);
  app.setSerializerCompiler(() => (data) => JSON.stringify(data));
  app.setErrorHandler((thrown: FastifyError, request, reply) => {
    if (thrown.code === "FST_ERR_CTP_BODY_TOO_LARGE")
      thrown.message = `the request is larger than ${formatBytes(request.routeOptions.bodyLimit)}, which is the limit here`;
    const { status, error } = httpErrorOf(thrown);
    if (error.code === "internal") log.error({ err: thrown }, "a request failed");
    if (status === 401) reply.header("www-authenticate", "Bearer");
    if (status === 429) reply.header("retry-after", 1);
    return reply.code(status).send({ error });
  });
  app.setNotFoundHandler(({ method, url }, reply) => {
    return reply
      .code(404)
      .send({ error: { code: "not_found", message: `there is no ${method} ${url}; see ${OPENAPI_PATH}` } });
  });
  return app;
}

/** The JSON API under /v1, and the agents' WebSocket. */
export async function createApi(parts: ApiParts): Promise<FastifyInstance> {
  const { service, token, version, log } = parts;
  const app = createServer(parts);
  await app.register(websocket, { options: { maxPayload: MAX_LINK_MESSAGE_BYTES } });
  await app.register(swagger, {
    transform: jsonSchemaTransform,
    openapi: {
      openapi: "3.1.0",
      info: { title: "Ballast", version },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
  });
  await keepOwnTokenRegistered(service, token, log);
  addStandbyHook(app, service, parts.tls?.ca);
  addGuard(app, service);
  const links = new AgentLinks(service, log);
  const handlers = createHandlers(service, links);
  const forTenants = { ...handlers, ...tenantTokenHandlers(service, handlers) };
  for (const name of Object.keys(PATHS) as RouteName[])
    addRoute(app, name, (request) => (isTenants(request) ? forTenants : handlers));
  app.get(AGENT_LINK_PATH, { websocket: true, schema: { hide: true }, config: { needs: "agent" } }, (socket, request) =>
    links.accept(socket, callerOf(request)),
  );
  app.get(OPENAPI_PATH, { schema: { hide: true }, config: { needs: "nothing" } }, () => app.swagger());
  await addOperationRoutes(app, service, log, version);
  addBackupRoute(app, service);
  await addConsole(app);
  return app;
}
