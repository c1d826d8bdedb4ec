// The API's client under Node: it finds the root that leads, and keeps its connections.
import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { codeOf, InputError, OperationError } from "../model/errors.js";
import { connectionCause } from "../platform/tls.js";
import type { ErrorView } from "../protocol/api/views.js";
import {
  answerOf,
  type Call,
  type Client,
  callOf,
  clientOver,
  type Progress,
  perform,
  SILENCE_TIMEOUT_MS,
  type Transport,
} from "./calls.js";
import { NotLeader, Unreachable } from "./errors.js";
import { type RootAccess, RootFinder, standingOf } from "./root-finder.js";

export { type Client, NotLeader, type RootAccess, Unreachable };

const CONNECT_TIMEOUT_MS = 3000;
/** When a call has taken this long, the other roots are asked whether one of them has taken over. */
const LOOK_AROUND_AFTER_MS = 300;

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

async function readAnswer(url: string, response: IncomingMessage): Promise<unknown> {
  const [status, body] = [response.statusCode ?? 0, await text(response)];
  let answer: Partial<ErrorView>;
  try {
    answer = JSON.parse(body);
  } catch {
    throw new OperationError(`${url} is not a Ballast root service (HTTP ${status})`);
  }
  return answerOf(status, answer);
}

/** Tries each root in turn, the likeliest leader first. */
function transportTo<Answer>(findAccess: () => RootAccess, read: Attempt<Answer>["read"]): Transport<Answer> {
  const finder = new RootFinder();
  return async (call, progress) => {
    const access = findAccess();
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
    const causes = [...failures].map((failure) => failure.join(": ")).join("; ");
    throw new Unreachable(`cannot reach the root service at ${causes}`);
  };
}

/** `access` is asked before each attempt, because a local root may come back on another port. */
export function createClient(access: () => RootAccess): Client {
  return clientOver(transportTo(access, readAnswer));
}

/** A command on a route that another layer has added. */
export function post(access: () => RootAccess, path: string, input: object): Promise<unknown> {
  return perform(transportTo(access, readAnswer), callOf(["POST", path], { ...input }));
}

/** The body of a long answer, as it arrives. The stream fails if the answer is cut short. */
export function download(access: () => RootAccess, path: string): Promise<Readable> {
  const transport = transportTo(access, async (url, response) => {
    if (response.statusCode !== 200) await readAnswer(url, response);
    return response;
  });
  return perform(transport, { ...callOf(["GET", path], {}), timeoutMs: SILENCE_TIMEOUT_MS.command });
}
