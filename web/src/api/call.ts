import type { Refusal } from "../../../src/model/refusal.js";
import { PATHS, type RouteName } from "../../../src/protocol/api/paths.js";
import type { RouteOutput, RouteRequest } from "../../../src/protocol/api/routes.js";
import type { ErrorView } from "../../../src/protocol/api/views.js";
import { storedToken } from "./token.js";

/** A root service that has not begun to answer a read by then is taken to be frozen. */
const READ_TIMEOUT_MS = 15_000;
/** A command whose answer was lost may have been applied, so it is repeated under one key. */
const RETRY_FOR_MS = 15_000;
const RETRY_EVERY_MS = 500;

export class ApiError extends Error {
  constructor(
    readonly code: ErrorView["error"]["code"],
    message: string,
    readonly refusal?: Refusal,
    /** The URL that a standby points to. */
    readonly leader?: string,
  ) {
    super(message);
  }
}

export function hasCode(error: unknown, code: ApiError["code"]): boolean {
  return error instanceof ApiError && error.code === code;
}

/** Paths are relative, so that a proxy may serve the console under a prefix. */
function urlOf(template: string, input: Record<string, unknown>, fieldsInQuery: Record<string, unknown>): string {
  const path = template.replace(/:(\w+)/g, (_, key: string) => encodeURIComponent(String(input[key])));
  return `.${path}?${new URLSearchParams(Object.entries(fieldsInQuery).map(([key, value]) => [key, String(value)]))}`;
}

async function send(url: string, request: RequestInit): Promise<unknown> {
  const response = await fetch(url, request).catch(() => undefined);
  const answer = await response?.json().catch(() => undefined);
  if (!response || answer === undefined) throw new ApiError("unavailable", "the root service does not answer");
  if (response.ok) return answer;
  const { error }: Partial<ErrorView> = answer;
  throw new ApiError(
    error?.code ?? "internal",
    error?.message ?? `HTTP ${response.status}`,
    error?.refusal,
    error?.leader,
  );
}

async function sendCommand(url: string, request: RequestInit): Promise<unknown> {
  const giveUpAt = Date.now() + RETRY_FOR_MS;
  for (;;) {
    try {
      return await send(url, request);
    } catch (error) {
      if (!(error instanceof ApiError) || error.code !== "unavailable") throw error;
      if (Date.now() > giveUpAt)
        throw new ApiError(error.code, `${error.message}; the command may or may not have been applied`);
      await new Promise((resolve) => setTimeout(resolve, RETRY_EVERY_MS));
    }
  }
}

export function call<Name extends RouteName>(
  name: Name,
  input: RouteRequest<Name>,
  token: string | null = storedToken(),
): Promise<RouteOutput<Name>> {
  const [method, template] = PATHS[name];
  const given = Object.entries(input).filter(([key, value]) => value !== undefined && !template.includes(`:${key}`));
  const fields = Object.fromEntries(given);
  const url = urlOf(template, input, method === "POST" ? {} : fields);
  const headers = new Headers(token === null ? {} : { authorization: `Bearer ${token}` });
  const request: RequestInit = { method, headers, cache: "no-store" };
  if (method === "GET") request.signal = AbortSignal.timeout(READ_TIMEOUT_MS);
  else headers.set("idempotency-key", crypto.getRandomValues(new Uint32Array(4)).join("-"));
  if (method === "POST") {
    headers.set("content-type", "application/json");
    request.body = JSON.stringify(fields);
  }
  return (method === "GET" ? send : sendCommand)(url, request) as Promise<RouteOutput<Name>>;
}
