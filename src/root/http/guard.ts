// Lets a request in or turns it away, before its body is read.
import { hash } from "node:crypto";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { InputError } from "../../model/errors.js";
import type { Scope } from "../../model/scopes.js";
import { Denied, forbidden } from "../access/denied.js";
import { gatekeeperOf } from "../access/gatekeeper.js";
import type { CommandOptions } from "../core/root.js";
import type { TokenRecord } from "../core/tokens/token-record.js";
import type { RootService } from "../root-service.js";
import { type Needs, SCOPES_FOR } from "./needs.js";

const MAX_IDEMPOTENCY_KEY_LENGTH = 200;

const callers = new WeakMap<FastifyRequest, TokenRecord>();

export function callerOf(request: FastifyRequest): TokenRecord {
  const caller = callers.get(request);
  if (!caller) throw new Error(`${request.routeOptions.url} needs no token, so it has no caller`);
  return caller;
}

/** False where a route needs no token, or is open on a standby. */
export function hasCaller(request: FastifyRequest): boolean {
  return callers.has(request);
}

export function hasTenantToken(request: FastifyRequest): boolean {
  return callers.get(request)?.scope === "tenant";
}

/** Each token has its own idempotency keys, so that nobody is given another's answer. */
export function optionsOf(request: FastifyRequest): CommandOptions {
  const [caller, key] = [callers.get(request), request.headers["idempotency-key"]];
  if (!caller || typeof key !== "string") return { actor: caller?.name };
  if (key.length > MAX_IDEMPOTENCY_KEY_LENGTH)
    throw new InputError(`Idempotency-Key is longer than ${MAX_IDEMPOTENCY_KEY_LENGTH} characters`);
  // With the token, because it is stored, and the body may hold a secret that could be guessed.
  const sent = JSON.stringify([request.headers.authorization, request.method, request.url, request.body]);
  const fingerprint = hash("sha256", sent);
  return { actor: caller.name, idempotency: { key: `${caller.id}/${key}`, fingerprint } };
}

function needsOf({ routeOptions: { url, config } }: FastifyRequest): Needs {
  if (url === undefined) return "token";
  return config.needs ?? (/^\/(v1\/|metrics)/.test(url) ? "admin" : "nothing");
}

export function addGuard(app: FastifyInstance, service: RootService): void {
  const gatekeeper = gatekeeperOf(service);
  app.addHook("onRequest", async (request) => {
    const needs = needsOf(request);
    if (needs === "nothing" || (request.routeOptions.config.openOnStandby && !service.isLeading)) return;
    const secret = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
    if (secret === undefined) {
      const where = "the first is in admin.token, in the root service's data folder";
      throw new Denied("unauthorized", `send a token, as Authorization: Bearer TOKEN; ${where}`);
    }
    const caller = await gatekeeper.admit(secret, request.ip);
    const scopes: readonly Scope[] = SCOPES_FOR[needs];
    if (!scopes.includes(caller.scope)) {
      const route = `${request.method} ${request.routeOptions.url}`;
      throw forbidden(caller, `use ${route}, which takes the scope ${scopes.join(" or ")}`);
    }
    callers.set(request, caller);
  });
  // A token may be revoked while a body is on its way, or while a read waits for news.
  app.addHook("preHandler", (request, _, done) => {
    const caller = callers.get(request);
    if (caller && request.method !== "GET") gatekeeper.recheck(caller);
    done();
  });
  app.addHook("onSend", (request, reply, _, done) => {
    const caller = callers.get(request);
    if (caller && request.method === "GET" && reply.statusCode === 200) gatekeeper.recheck(caller);
    done();
  });
}
