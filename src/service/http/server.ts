import { createHash, timingSafeEqual } from "node:crypto";
import swagger from "@fastify/swagger";
import websocket from "@fastify/websocket";
import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import { jsonSchemaTransform } from "fastify-type-provider-zod";
import type { Logger } from "pino";
import { z } from "zod";
import { InputError } from "../../model/errors.js";
import { BYTES_PER_MB } from "../../model/quantities.js";
import type { TlsFiles } from "../../model/tls.js";
import { AGENT_LINK_PATH, MAX_LINK_MESSAGE_BYTES } from "../../protocol/agent-link.js";
import { formatPath, plainIssueMessage } from "../../protocol/document.js";
import { PATHS, type RouteName } from "../../protocol/paths.js";
import { ROUTES, type Route } from "../../protocol/routes.js";
import { errorView } from "../../protocol/views.js";
import type { CommandOptions } from "../../root/root.js";
import { AgentLinks } from "../agent-links.js";
import type { RootService } from "../root-service.js";
import { addBackupRoute } from "./backup.js";
import { addConsole } from "./console.js";
import { httpErrorOf } from "./errors.js";
import { createHandlers, type Handlers } from "./handlers.js";
import { addOperationRoutes } from "./operations.js";

const MAX_BODY_MB = 64;
const MAX_IDEMPOTENCY_KEY_LENGTH = 200;
const OPENAPI_PATH = "/v1/openapi.json";
const OPEN_PATHS: readonly (string | undefined)[] = [PATHS.health[1], OPENAPI_PATH];

export interface ApiParts {
  readonly service: RootService;
  readonly token: string;
  readonly version: string;
  readonly log: Logger;
  readonly tls?: TlsFiles | undefined;
}

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

export function optionsOf(request: FastifyRequest): CommandOptions {
  const key = request.headers["idempotency-key"];
  if (typeof key !== "string") return {};
  if (key.length > MAX_IDEMPOTENCY_KEY_LENGTH)
    throw new InputError(`Idempotency-Key is longer than ${MAX_IDEMPOTENCY_KEY_LENGTH} characters`);
  return {
    idempotency: {
      key,
      fingerprint: digest(JSON.stringify([request.method, request.url, request.body])).toString("hex"),
    },
  };
}

function addRoute(app: FastifyInstance, name: RouteName, handlers: Handlers): void {
  const [method, url] = PATHS[name];
  const { summary, input, output }: Route = ROUTES[name];
  const fields = Object.entries(input.shape);
  const params = z.object(Object.fromEntries(fields.filter(([key]) => url.includes(`:${key}`))));
  const rest = z.strictObject(Object.fromEntries(fields.filter(([key]) => !url.includes(`:${key}`))));
  const carried = method === "POST" ? { body: rest } : { querystring: rest };
  app.route({
    method,
    url,
    schema: { operationId: name, summary, params, ...carried, response: { 200: output, default: errorView } },
    preValidation: async (request) => {
      request.body ??= {};
    },
    // The handler gets the parts as they arrived, so that an idempotency key is tied to what was really sent.
    handler: (request) => {
      const given = {
        ...((method === "POST" ? request.body : request.query) as object),
        ...(request.params as object),
      };
      const result = input.safeParse(given, { error: plainIssueMessage });
      if (result.success) return handlers[name](result.data as never, optionsOf(request));
      const problems = result.error.issues
        .slice(0, 10)
        .map(({ path, message }) => `${formatPath(path) || "the request"}: ${message}`);
      throw new InputError(problems.join("\n"));
    },
  });
}

/** The JSON API under /v1, and the agents' WebSocket. */
export async function createApi({ service, token, version, log, tls }: ApiParts): Promise<FastifyInstance> {
  const app = Fastify({
    https: tls ? { cert: tls.cert, key: tls.key } : null,
    bodyLimit: MAX_BODY_MB * BYTES_PER_MB,
    forceCloseConnections: true,
    frameworkErrors: ({ message }, _, reply: FastifyReply) =>
      void reply.code(400).send({ error: { code: "bad_request", message } }),
    routerOptions: { maxParamLength: 1024 },
  });
  const tokenDigest = digest(`Bearer ${token}`);
  // The schemas on a route are for OpenAPI. Its handler checks the input whole, and the compiler checks the output.
  app.setValidatorCompiler(() => () => true);
  app.setSerializerCompiler(() => (data) => JSON.stringify(data));
  app.setErrorHandler((thrown: FastifyError, _, reply) => {
    const { status, error } = httpErrorOf(thrown);
    if (error.code === "internal") log.error({ err: thrown }, "a request failed");
    return reply.code(status).send({ error });
  });
  app.setNotFoundHandler(({ method, url }, reply) => {
    return reply
      .code(404)
      .send({ error: { code: "not_found", message: `there is no ${method} ${url}; see ${OPENAPI_PATH}` } });
  });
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
  app.addHook("onRequest", async (request, reply) => {
    if (
      OPEN_PATHS.includes(request.routeOptions.url) ||
      !/^\/(v1\/|metrics)/.test(request.routeOptions.url ?? "/v1/") ||
      timingSafeEqual(digest(request.headers.authorization ?? ""), tokenDigest)
    )
      return;
    const message = "the token is missing or wrong; it is in admin.token, in the root service's data folder";
    await reply
      .code(401)
      .header("www-authenticate", "Bearer")
      .send({ error: { code: "unauthorized", message } });
  });
  const links = new AgentLinks(service, log);
  const handlers = createHandlers(service, links);
  for (const name of Object.keys(PATHS) as RouteName[]) addRoute(app, name, handlers);
  app.get(AGENT_LINK_PATH, { websocket: true, schema: { hide: true } }, (socket) => links.accept(socket));
  app.get(OPENAPI_PATH, { schema: { hide: true } }, () => app.swagger());
  await addOperationRoutes(app, service, log);
  addBackupRoute(app, service);
  await addConsole(app);
  return app;
}
