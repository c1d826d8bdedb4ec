// The system variables that clients read and set when they connect.
import { SqlError, unsupported } from "./errors.js";
import type { Limits } from "./limits.js";
import { INTEGER, TEXT } from "./results.js";
import type { Variable } from "./select/contract.js";
import { COMPATIBLE } from "./views/tenants.js";

const CHARSET = "utf8mb4";
const COLLATION = "utf8mb4_general_ci";
const MAX_USER_VARIABLES = 200;
/** Values that would change what a query means are refused, where ignoring them would give another answer. */
const ALLOWED_VALUES: readonly [RegExp, RegExp][] = [
  [/^@@character_set_/, /^(utf8(mb[34])?|null|default)$/i],
  [/^@@collation_/, /^(utf8(mb[34])?_general_ci|default)$/i],
  [/^@@time_zone$/, /^(\+0?0:00|utc|system|default)$/i],
  [/^@@sql_mode$/, /^(?!.*(ANSI|PIPES_AS_CONCAT|NO_BACKSLASH_ESCAPES|HIGH_NOT_PRECEDENCE|ORACLE))/is],
  [/^@@(version|max_allowed_packet)/, /^(?!)/],
];

/** Drivers choose their dialect by the number in front, which is the one that OceanBase gives. */
export function serverVersion(version: string): string {
  return `5.7.25-Ballast-v${version}`;
}

export function variableOf(value: string | number | null): Variable {
  return { type: typeof value === "number" ? INTEGER : TEXT, text: value === null ? null : String(value) };
}

export function systemVariables(version: string, limits: Limits): Map<string, Variable> {
  const each = (prefix: string, names: readonly string[], value: string): Record<string, string> =>
    Object.fromEntries(names.map((name) => [`${prefix}_${name}`, value]));
  const values = {
    ...each("character_set", ["client", "connection", "database", "results", "server"], CHARSET),
    ...each("collation", ["connection", "database", "server"], COLLATION),
    auto_increment_increment: 1,
    autocommit: 1,
    interactive_timeout: limits.idleMs / 1000,
    lower_case_table_names: 1,
    max_allowed_packet: limits.packetBytes,
    net_write_timeout: Math.ceil(limits.stallMs / 1000),
    ob_query_timeout: limits.queryMs * 1000,
    sql_mode: "STRICT_ALL_TABLES",
    system_time_zone: "UTC",
    time_zone: "+00:00",
    transaction_isolation: "READ-COMMITTED",
    tx_isolation: "READ-COMMITTED",
    version: serverVersion(version),
    version_comment: `Ballast ${version}, speaking OceanBase ${COMPATIBLE}`,
    wait_timeout: limits.idleMs / 1000,
  };
  return new Map(Object.entries(values).map(([name, value]) => [`@@${name}`, variableOf(value)]));
}

/** Tells whether the variable has any effect. */
export function setVariable(variables: Map<string, Variable>, written: string, value: Variable): boolean {
  const name = written.toLowerCase().replace(/^@@(session|local)\./, "@@");
  if (!name.startsWith("@@")) {
    if (variables.size > MAX_USER_VARIABLES && !variables.has(name))
      throw new SqlError("limitReached", "too many user variables");
    variables.set(name, value);
    return true;
  }
  if (!variables.has(name)) throw new SqlError("unknownVariable", `unknown system variable '${name.slice(2)}'`);
  const allowed = ALLOWED_VALUES.find(([names]) => names.test(name))?.[1];
  if (allowed && !allowed.test(value.text ?? "null")) throw unsupported(`setting ${name.slice(2)} to '${value.text}'`);
  return allowed !== undefined && name !== "@@sql_mode";
}
