import { previewEnv, type StoredEnv, type Variables, writtenEnv } from "./env.js";
import { InputError } from "./errors.js";
import type { Resources } from "./resources.js";

export interface StopRule {
  readonly signal: string;
  readonly timeoutMs: number;
}

/** The long-lived process that runs in each of a tenant's units. */
export interface ServiceSpec extends StoredEnv {
  readonly command: readonly string[];
  /** Absent: the whole unit. */
  readonly memoryMb?: number | undefined;
  readonly keepData: boolean;
  readonly user?: string | undefined;
  /** Run once, on an empty DATA_DIR. */
  readonly init?: readonly string[] | undefined;
  /** Exits 0 once the service can be used. */
  readonly ready?: readonly string[] | undefined;
  readonly readyTimeoutMs: number;
  readonly stop: StopRule;
  /** Names of ports besides PORT. */
  readonly ports: readonly string[];
}

const GRANT_NAMES = ["MEMORY_MB", "HEAP_MB", "TENANT", "UNIT_ID", "UNIT_INDEX"];

/** What is filled in where `${NAME}` stands in a service's arguments. */
export function variableNamesOf({ ports }: Pick<ServiceSpec, "ports">): string[] {
  return ["HOST", "PORT", "DATA_DIR", ...GRANT_NAMES, ...ports.map((name) => `PORT_${name.toUpperCase()}`)];
}

export function taskVariableNamesOf(beside: ServiceSpec | undefined): string[] {
  return [...(beside ? variableNamesOf(beside) : GRANT_NAMES), "TASK_ID"];
}

export function writtenServiceEnv(service: ServiceSpec): Variables {
  return writtenEnv(service, variableNamesOf(service));
}

export function previewServiceEnv(service: ServiceSpec, beneath: Variables = {}): Variables {
  return previewEnv(writtenServiceEnv(service), variableNamesOf(service), beneath);
}

/** One entry of a tenants file. What is absent of its shape stays as it is on a tenant that was made in SQL. */
export interface TenantSpec {
  readonly name: string;
  readonly size?: Resources | undefined;
  /** Per zone. */
  readonly units?: number | undefined;
  readonly zones?: readonly string[] | undefined;
  readonly service?: ServiceSpec | undefined;
  /** The Unix user of its tasks, and of its service unless that names its own. */
  readonly user?: string | undefined;
  /** Its own values for the task parameters. */
  readonly parameters: Readonly<Record<string, string>>;
  readonly pinned: boolean;
  readonly runsOn?: readonly string[] | undefined;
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
