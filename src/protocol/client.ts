import { randomUUID } from "node:crypto";
import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, InputError, messageOf, OperationError } from "../model/errors.js";
import { type RefusalCode, Refused } from "../model/refused.js";
import { PATHS, type RouteName } from "./paths.js";
import type { RouteOutput, RouteRequest } from "./routes.js";
import type { ErrorView } from "./views.js";

/** The root service could not be reached, or could not save. Asking again later may work. */
export class Unreachable extends OperationError {}

export interface RootAccess {
  readonly urls: readonly string[];
  readonly token: string;
  /** The PEM certificate of the authority to trust, in place of the system's. */
  readonly ca?: string | undefined;
}

export type Client = {
  readonly [Name in RouteName]: (input?: RouteRequest<Name>, signal?: AbortSignal) => Promise<RouteOutput<Name>>;
};

const CONNECT_TIMEOUT_MS = 3000;
/** A root service that says nothing for this long is taken to be frozen, unless it may be waiting for a planner. */
const SILENCE_TIMEOUT_MS = { read: 8000, command: 20_000, planning: 600_000 };
const MAY_PLAN = /\/(apply|drain|sql)$/;
/** A command whose answer was lost may have been applied, so it is repeated, under one key, until the root is back. */
const RETRY_FOR_MS = 15_000;

interface Call {
  readonly method: string;
  readonly path: string;
  readonly body?: string | undefined;
  readonly headers: Record<string, string>;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
}

function callOf(
  [method, template]: readonly [string, string],
  input: Record<string, unknown>,
  signal?: AbortSignal,
): Call {
  const path = template.replace(/:(\w+)/g, (_, key: string) => encodeURIComponent(String(input[key])));
  const rest = Object.entries(input).filter(([key, value]) => value !== undefined && !template.includes(`:${key}`));
  if (method === "GET") {
    const query = new URLSearchParams(rest.map(([key, value]): [string, string] => [key, String(value)]));
    return {
      method,
      path: `${path}?${query}`,
      headers: {},
      timeoutMs: SILENCE_TIMEOUT_MS.read + Number(input.waitMs ?? 0),
      signal,
    };
  }
  const body = method === "POST" ? JSON.stringify(Object.fromEntries(rest)) : undefined;
  const headers = { "idempotency-key": randomUUID(), ...(body && { "content-type": "application/json" }) };
  return {
    method,
    path,
    body,
    headers,
    timeoutMs: SILENCE_TIMEOUT_MS[MAY_PLAN.test(template) ? "planning" : "command"],
    signal,
  };
}

/** Node's own `fetch` takes longer to load than a whole short task takes to run. */
function send(
  url: string,
  { token, ca }: RootAccess,
  call: Call,
  onConnect: () => void,
): Promise<{ status: number; body: string }> {
  return new Promise((resolve, reject) => {
    const headers = { ...call.headers, authorization: `Bearer ${token}` };
    const request = (url.startsWith("https:") ? httpsRequest : httpRequest)(url, {
      ca,
      path: call.path,
      method: call.method,
      headers,
      signal: call.signal,
      timeout: CONNECT_TIMEOUT_MS,
    });
    request.on("finish", () => {
      onConnect();
      request.setTimeout(call.timeoutMs);
    });
    request.on("timeout", () => request.destroy(new Error("it does not answer")));
    request.on("error", reject);
    request.on("response", (response) =>
      text(response).then((body) => resolve({ status: response.statusCode ?? 0, body }), reject),
    );
    request.end(call.body);
  });
}

function answerOf(url: string, { status, body }: { status: number; body: string }): unknown {
  let answer: Partial<ErrorView>;
  try {
    answer = JSON.parse(body);
  } catch {
    throw new OperationError(`${url} is not a Ballast root service (HTTP ${status})`);
  }
  if (status < 300) return answer;
  const { code, message = `${url} answered HTTP ${status}`, refusal } = answer.error ?? {};
  if (code === "bad_request") throw new InputError(message);
  if (code === "unavailable") throw new Unreachable(message);
  throw status === 409 || code?.startsWith("unknown_")
    ? new Refused(code as RefusalCode, message, refusal)
    : new OperationError(message);
}

async function perform(access: () => RootAccess, call: Call): Promise<unknown> {
  let retryUntil: number | undefined;
  for (;;) {
    const found = access();
    const failures: string[] = [];
    let mayHaveArrived = false;
    for (const url of found.urls) {
      try {
        const response = await send(url, found, call, () => {
          mayHaveArrived = true;
        });
        return answerOf(url, response);
      } catch (error) {
        const answered =
          (error instanceof OperationError && !(error instanceof Unreachable)) || error instanceof InputError;
        if (answered || call.signal?.aborted) throw error;
        failures.push(`${url}: ${codeOf(error) === "ECONNREFUSED" ? "nothing is listening there" : messageOf(error)}`);
      }
    }
    if (mayHaveArrived && call.method !== "GET") retryUntil ??= Date.now() + RETRY_FOR_MS;
    if (Date.now() > (retryUntil ?? 0)) {
      const doubt = retryUntil === undefined ? "" : "; the command may or may not have been applied";
      throw new Unreachable(`cannot reach the root service at ${failures.join("; ")}${doubt}`);
    }
    await sleep(200);
  }
}

/** `access` is asked before each attempt, because a local root may come back on another port. */
export function createClient(access: () => RootAccess): Client {
  const methods = (Object.keys(PATHS) as RouteName[]).map((name) => [
    name,
    (input: Record<string, unknown> = {}, signal?: AbortSignal) => perform(access, callOf(PATHS[name], input, signal)),
  ]);
  return Object.fromEntries(methods) as Client;
}

/** A command on a route that another layer has added. */
export function post(access: () => RootAccess, path: string, input: object): Promise<unknown> {
  return perform(access, callOf(["POST", path], { ...input }));
}
