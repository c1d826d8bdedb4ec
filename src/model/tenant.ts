import { previewEnv, type Variables } from "./env.js";
import { InputError } from "./errors.js";

export interface StopRule {
  readonly signal: string;
  readonly timeoutMs: number;
}

interface NamedPorts {
  readonly ports: readonly string[];
}

const GRANT_NAMES = ["MEMORY_MB", "HEAP_MB", "TENANT", "UNIT_ID", "UNIT_INDEX"];

/** What is filled in where `${NAME}` stands in a service's arguments. */
export function variableNamesOf({ ports }: NamedPorts): string[] {
  return ["HOST", "PORT", "DATA_DIR", ...GRANT_NAMES, ...ports.map((name) => `PORT_${name.toUpperCase()}`)];
}

export function taskVariableNamesOf(beside: NamedPorts | undefined): string[] {
  return [...(beside ? variableNamesOf(beside) : GRANT_NAMES), "TASK_ID"];
}

export function previewServiceEnv(
  service: NamedPorts & { readonly env: Variables },
  beneath: Variables = {},
): Variables {
  return previewEnv(service.env, variableNamesOf(service), beneath);
}

export const NAME_PATTERN = /^[\p{L}\p{N}_][\p{L}\p{N}_.$-]{0,62}$/u;
export const NAME_RULE = "a name has up to 63 letters, digits and _ . $ -, and starts with a letter, a digit or _";
export const MAX_UNITS_PER_ZONE = 10_000;

const STOP_SIGNALS = ["SIGTERM", "SIGINT", "SIGQUIT", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGPIPE", "SIGKILL"];

/** Reads `SIGTERM`, `TERM` or `term`. */
export function parseSignal(input: string): string {
  const signal = input
    .trim()
    .toUpperCase()
    .replace(/^(?!SIG)/, "SIG");
  if (STOP_SIGNALS.includes(signal)) return signal;
  throw new InputError(`"${input}" is not one of ${STOP_SIGNALS.join(", ")}`);
}
