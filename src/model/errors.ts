/** Bad usage or input. The message names the place and the cause; commands exit 2. */
export class InputError extends Error {}

/** A sound request that could not be carried out, such as a port in use; commands exit 1. */
export class OperationError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** Runs `read`, and puts `place` in front of the cause if the input was bad. */
export function inputAt<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${place}: ${error.message}`) : error;
  }
}
