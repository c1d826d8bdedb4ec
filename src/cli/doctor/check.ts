import { messageOf } from "../../model/errors.js";

export interface Verdict {
  /** An error stops Ballast from working, or exposes it. With a warning it works, less well. */
  readonly status: "ok" | "warning" | "error";
  readonly message: string;
  readonly fix?: string | undefined;
}

export interface Check extends Verdict {
  readonly name: string;
}

export function ok(message: string): Verdict {
  return { status: "ok", message };
}

export function warning(message: string, fix?: string): Verdict {
  return { status: "warning", message, fix };
}

export function error(message: string, fix?: string): Verdict {
  return { status: "error", message, fix };
}

/** A look that throws is an error of its own check, and the other checks go on. */
export async function check(
  name: string,
  look: () => Verdict | Verdict[] | Promise<Verdict | Verdict[]>,
): Promise<Check[]> {
  try {
    return [await look()].flat().map((verdict) => ({ name, ...verdict }));
  } catch (thrown) {
    return [{ name, ...error(messageOf(thrown)) }];
  }
}
