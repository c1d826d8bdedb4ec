import { randomUUID } from "node:crypto";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, InputError, OperationError } from "../model/errors.js";
import { type RefusalCode, Refused } from "../model/refused.js";
import { connectionCause } from "../platform/tls.js";
import { PATHS, type RouteName } from "../protocol/api/paths.js";
import type { RouteOutput, RouteRequest } from "../protocol/api/routes.js";
import type { ErrorView } from "../protocol/api/views.js";
import { type RootAccess, RootFinder, standingOf } from "./root-finder.js";

/** The root service could not be reached, or could not save. Asking again later may work. */
export class Unreachable extends OperationError {}

/** This root service does not lead. `leader` is the URL of the one that does, if it knows of one. */
export class NotLeader extends Unreachable {
  constructor(
    message: string,
    readonly leader: string | undefined,
  ) {
    super(message);
  }
}

export type { RootAccess };

export type Client = {
  readonly [Name in RouteName]: (input?: RouteRequest<Name>, signal?: AbortSignal) => Promise<RouteOutput<Name>>;
};

const CONNECT_TIMEOUT_MS = 3000;
/** A root service that says nothing for this long is taken to be frozen, unless it may be waiting for a planner. */
const SILENCE_TIMEOUT_MS = { read: 8000, command: 20_000, planning: 600_000 };
const MAY_PLAN = /\/(apply|drain|sql)$/;
/** A command whose answer was lost may have been applied, so it is repeated, under one key, until the root is back. */
const RETRY_FOR_MS = 15_000;
const RETRY_EVERY_MS = 200;
/** When a call has taken this long, the other roots are asked whether one of them has taken over. */
const LOOK_AROUND_AFTER_MS = 300;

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

/** What the attempts at one call have shown. */
interface Progress {
  /** A root may have acted on it. */
  mayHaveArrived: boolean;
  /** Some root is there, or was a moment ago. */
  isWorthRepeating: boolean;
}

interface Attempt<Answer> {
  readonly call: Call;
  readonly access: RootAccess;
  readonly finder: RootFinder;
  readonly progress: Progress;
  readonly read: (url: string, response: IncomingMessage) => Promise<Answer>;
}

/** Node's own `fetch` takes longer to load than a whole short task takes to run. */
async function send<Answer>(url: string, { call, access, finder, progress, read }: Attempt<Answer>): Promise<Answer> {
  const request = (url.startsWith("https:") ? httpsRequest : httpRequest)(url, {
    ca: access.ca,
    path: call.path,
    method: call.method,
    headers: { ...call.headers, authorization: `Bearer ${access.token}` },
    signal: call.signal,
    timeout: CONNECT_TIMEOUT_MS,
  });
  let [isSent, isTurnedAway] = [false, false];
  let stopWatching: (() => void) | undefined;
  const watch = (): void => {
    stopWatching = finder.watch(url, () => request.destroy(new Error("another root service has taken over")));
  };
  const timer = finder.mayFailOver ? setTimeout(watch, LOOK_AROUND_AFTER_MS) : undefined;
  request.on("finish", () => {
    isSent = true;
    request.setTimeout(call.timeoutMs);
  });
  request.on("timeout", () => request.destroy(new Error("it does not answer")));
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request.on("response", resolve).on("error", reject).end(call.body),
    );
    finder.hear(url, response.headers);
    isTurnedAway = response.statusCode === 503 && standingOf(response.headers)?.leads === false;
    return await read(url, response);
  } catch (error) {
    const wasStale = request.reusedSocket && codeOf(error) === "ECONNRESET";
    progress.mayHaveArrived ||= isSent && !isTurnedAway && call.method !== "GET";
    progress.isWorthRepeating ||= progress.mayHaveArrived || wasStale || (isSent && finder.mayFailOver);
    throw error;
  } finally {
    clearTimeout(timer);
    stopWatching?.();
  }
}

async function answerOf(url: string, response: IncomingMessage): Promise<unknown> {
  const [status, body] = [response.statusCode ?? 0, await text(response)];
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

/** Tries each root in turn, the likeliest leader first, and goes round again for as long as a failover may last. */
async function perform<Answer>(
  findAccess: () => RootAccess,
  finder: RootFinder,
  call: Call,
  read: Attempt<Answer>["read"],
): Promise<Answer> {
  let retryUntil: number | undefined;
  for (let mayHaveArrived = false; ; ) {
    const access = findAccess();
    const progress: Progress = { mayHaveArrived, isWorthRepeating: mayHaveArrived };
    const failures = new Map<string, string>();
    const untried = (): string | undefined => finder.urls.find((url) => !failures.has(url));
    finder.use(access);
    for (let url = untried(); url !== undefined; url = untried()) {
      try {
        return await send(url, { call, access, finder, progress, read });
      } catch (error) {
        const answered =
          (error instanceof OperationError && !(error instanceof Unreachable)) || error instanceof InputError;
        if (answered || call.signal?.aborted) throw error;
        failures.set(url, connectionCause(error, url));
      }
    }
    ({ mayHaveArrived } = progress);
    retryUntil ??= Date.now() + RETRY_FOR_MS;
    if (!progress.isWorthRepeating || Date.now() > retryUntil) {
      const causes = [...failures].map((failure) => failure.join(": ")).join("; ");
      const doubt = mayHaveArrived ? "; the command may or may not have been applied" : "";
      throw new Unreachable(`cannot reach the root service at ${causes}${doubt}`);
    }
    await sleep(RETRY_EVERY_MS);
  }
}

/** `access` is asked before each attempt, because a local root may come back on another port. */
export function createClient(access: () => RootAccess): Client {
  const finder = new RootFinder();
  const methods = (Object.keys(PATHS) as RouteName[]).map((name) => [
    name,
    (input: Record<string, unknown> = {}, signal?: AbortSignal) =>
      perform(access, finder, callOf(PATHS[name], input, signal), answerOf),
  ]);
  return Object.fromEntries(methods) as Client;
}

/** A command on a route that another layer has added. */
export function post(access: () => RootAccess, path: string, input: object): Promise<unknown> {
  return perform(access, new RootFinder(), callOf(["POST", path], { ...input }), answerOf);
}

/** The body of a long answer, as it arrives. The stream fails if the answer is cut short. */
export function download(access: () => RootAccess, path: string): Promise<Readable> {
  const call = { ...callOf(["GET", path], {}), timeoutMs: SILENCE_TIMEOUT_MS.command };
  return perform(access, new RootFinder(), call, async (url, response) => {
    if (response.statusCode !== 200) await answerOf(url, response);
    return response;
  });
}
