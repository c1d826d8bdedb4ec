import { getSystemErrorMap } from "node:util";
import { codeOf, InputError, messageOf } from "../model/errors.js";

/** `no such file or directory`, without the code and the system call that Node adds. */
export function systemCause(error: unknown): string {
  if (codeOf(error) === "EISDIR") return "it is a folder, and a file is needed";
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}

export function unreadable(name: string, cause: unknown): InputError {
  return new InputError(`${name}: ${systemCause(cause)}`, { cause });
}
