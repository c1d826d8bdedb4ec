import { joinAddress } from "../model/address.js";
import { codeOf, messageOf, OperationError } from "../model/errors.js";

const CAUSES: Record<string, string> = {
  EADDRINUSE: "the port is in use",
  EADDRNOTAVAIL: "this machine has no such address",
  EACCES: "this user may not use that port",
  ENOTFOUND: "no such host is known",
};

/** For a server that could not start listening. `flag` is what the user would change. */
export function cannotListen(host: string, port: number, flag: string, error: unknown): OperationError {
  const cause = CAUSES[codeOf(error) ?? ""] ?? messageOf(error);
  return new OperationError(`cannot listen on ${joinAddress(host, port)}: ${cause}; choose another with ${flag}`);
}
