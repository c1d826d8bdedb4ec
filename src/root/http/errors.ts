import type { FastifyError } from "fastify";
import { NotLeader, Unreachable } from "../../client/client.js";
import { InputError } from "../../model/errors.js";
import { Refused } from "../../model/refused.js";
import type { ErrorView } from "../../protocol/api/views.js";
import { DENIAL_STATUSES, Denied } from "../access/denied.js";

export function httpErrorOf(error: Error & Partial<Pick<FastifyError, "statusCode">>): ErrorView & { status: number } {
  const { message } = error;
  if (error instanceof Refused) {
    const { code, refusal } = error;
    return { status: code.startsWith("unknown_") ? 404 : 409, error: { code, message, refusal } };
  }
  if (error instanceof Denied) return { status: DENIAL_STATUSES[error.code], error: { code: error.code, message } };
  if (error instanceof NotLeader) return { status: 503, error: { code: "unavailable", message, leader: error.leader } };
  if (error instanceof Unreachable) return { status: 503, error: { code: "unavailable", message } };
  const status = error instanceof InputError ? 400 : (error.statusCode ?? 500);
  if (status < 500) return { status, error: { code: "bad_request", message } };
  return { status, error: { code: "internal", message: `the root service failed, and changed nothing: ${message}` } };
}
