import { constants } from "node:os";
import { getSystemErrorMap } from "node:util";
import { codeOf, messageOf, OperationError } from "../../../model/errors.js";
import { showPath } from "./beneath.js";

/** A failure that a new connection may cure. */
export class ConnectionLost extends Error {}

/** The system's own words for an error, without the /proc path that Node adds to them. */
export function causeOf(error: unknown): string {
  if (codeOf(error)?.startsWith("ERR_SSL_")) return "a message was damaged on the way";
  const errno = error instanceof Error && "errno" in error ? Number(error.errno) : 0;
  if (errno === -constants.errno.EDQUOT) return "disk quota exceeded";
  return getSystemErrorMap().get(errno)?.[1] ?? messageOf(error);
}

export function cannotRead(path: string, error: unknown): Error {
  if (error instanceof OperationError || error instanceof ConnectionLost) return error;
  return new OperationError(`cannot read ${showPath(path)}: ${causeOf(error)}`);
}
