/** The quantities that are counted, in cores or in bytes. */
export const CPU_COLUMNS = [
  "CPU_CAPACITY",
  "CPU_CAPACITY_MAX",
  "CPU_ASSIGNED",
  "CPU_ASSIGNED_MAX",
  "MIN_CPU",
  "MAX_CPU",
] as const;
export const SIZE_COLUMNS = [
  "MEM_CAPACITY",
  "MEM_ASSIGNED",
  "MEMORY_LIMIT",
  "LOG_DISK_CAPACITY",
  "LOG_DISK_ASSIGNED",
  "DATA_DISK_CAPACITY",
  "DATA_DISK_IN_USE",
  "MEMORY_SIZE",
  "LOG_DISK_SIZE",
  "LOG_DISK_IN_USE",
  "MEMSTORE_USED",
  "MEMSTORE_LIMIT",
] as const;
const OTHER_COLUMNS = [
  "SVR_IP",
  "SVR_PORT",
  /** `ip:port` in one column, which no view has and many queries make. */
  "OBSERVER",
  "ZONE",
  "ZONE_TYPE",
  "STATUS",
  "STOP_TIME",
  "BLOCK_MIGRATE_IN_TIME",
  "UNIT_ID",
  "UNIT_GROUP_ID",
  "UNIT_CONFIG_ID",
  "UNIT_CONFIG_NAME",
  "MAX_IOPS",
  "MIN_IOPS",
  "IOPS_WEIGHT",
  "MAX_NET_BANDWIDTH",
  "NET_BANDWIDTH_WEIGHT",
  "MIGRATE_FROM_SVR_IP",
  "MIGRATE_FROM_SVR_PORT",
  "TENANT_ID",
  "TENANT_NAME",
  "LOCALITY",
  "PREVIOUS_LOCALITY",
  "ARBITRATION_SERVICE_STATUS",
  "ZONE_LIST",
  "RESOURCE_POOL_ID",
  "RESOURCE_POOL_NAME",
  "NAME",
  "VALUE",
] as const;

export type CpuColumn = (typeof CPU_COLUMNS)[number];
export type SizeColumn = (typeof SIZE_COLUMNS)[number];
export type Column = CpuColumn | SizeColumn | (typeof OTHER_COLUMNS)[number];
export type Rounding = "up" | "down" | "nearest";

/** What a printed column holds: `(column - minus) / divisor`, rounded. */
export interface Meaning {
  readonly column: Column;
  readonly minus?: Column;
  readonly divisor: number;
  /** Absent where only the heading tells, as in MEMORY_SIZE_GB. */
  readonly rounding?: Rounding;
}

const COLUMNS: ReadonlySet<string> = new Set([...CPU_COLUMNS, ...SIZE_COLUMNS, ...OTHER_COLUMNS]);
const SIZES: ReadonlySet<string> = new Set(SIZE_COLUMNS);
const AMOUNTS: ReadonlySet<string> = new Set([...CPU_COLUMNS, ...SIZE_COLUMNS]);

/**
 * Headings of the widely copied capacity queries. MEMORY_TOTAL, CPU_TOTAL and CPU_FREE are left out:
 * those queries give each of them two meanings, so only the statement itself can tell.
 */
const USUAL_ALIASES = new Map<string, readonly [Column, Column?]>([
  ["SERVER", ["OBSERVER"]],
  ["POOL_NAME", ["RESOURCE_POOL_NAME"]],
  ["CONFIG_NAME", ["UNIT_CONFIG_NAME"]],
  ["MEM_SIZE", ["MEMORY_SIZE"]],
  ["MEM_TOTAL", ["MEM_CAPACITY"]],
  ["MEM_FREE", ["MEM_CAPACITY", "MEM_ASSIGNED"]],
  ["MEMORY_FREE", ["MEM_CAPACITY", "MEM_ASSIGNED"]],
  ["LOG_DISK_FREE", ["LOG_DISK_CAPACITY", "LOG_DISK_ASSIGNED"]],
  ["DATA_DISK_USED", ["DATA_DISK_IN_USE"]],
  ["DATA_DISK_FREE", ["DATA_DISK_CAPACITY", "DATA_DISK_IN_USE"]],
  ["CPU_MIN_FREE", ["CPU_CAPACITY", "CPU_ASSIGNED"]],
  ["CPU_MAX_FREE", ["CPU_CAPACITY_MAX", "CPU_ASSIGNED_MAX"]],
]);

const ROUNDINGS = new Map<string, Rounding>([
  ["ROUND", "nearest"],
  ["CEIL", "up"],
  ["CEILING", "up"],
  ["FLOOR", "down"],
  ["TRUNC", "down"],
  ["TRUNCATE", "down"],
]);
const MAX_EXPRESSION_LENGTH = 300;

function isColumn(name: string | undefined): name is Column {
  return name !== undefined && COLUMNS.has(name);
}

function isAmount(column: Column): boolean {
  return AMOUNTS.has(column);
}

export function bytesPerUnit(letter: string): number {
  return 1024 ** ("KMGTP".indexOf(letter.toUpperCase()) + 1);
}

/** One spelling for `svr_ip`, `Svr IP` and `t1.SVR_IP`. */
export function foldHeading(heading: string): string {
  return heading
    .toUpperCase()
    .replace(/^\s*[A-Z]\w*\./, "")
    .replace(/[^\p{L}\p{N}]+/gu, "_")
    .replace(/^_|_$/g, "");
}

function meaningOfName(heading: string): Meaning | undefined {
  const name = foldHeading(heading);
  const [, stem = name, unit] = /^(.+)_([KMGT])I?B?$/.exec(name) ?? [];
  const [column, minus] = isColumn(stem) ? [stem] : (USUAL_ALIASES.get(stem) ?? []);
  if (column === undefined || (unit !== undefined && !SIZES.has(column))) return undefined;
  return { column, minus, divisor: unit === undefined ? 1 : bytesPerUnit(unit) };
}

function productOf(factors: string): number {
  return (factors.match(/\d+/g) ?? []).reduce((product, factor) => product * Number(factor), 1);
}

/** Understands a column or a difference of two, scaled and rounded: `ROUND((a - b)/1024/1024/1024, 2)`. */
function meaningOfExpression(expression: string): Meaning | undefined {
  if (expression.length > MAX_EXPRESSION_LENGTH) return undefined;
  let text = expression
    .toUpperCase()
    .replace(/[\s`]/g, "")
    .replace(/\b[A-Z]\w*\./g, "")
    .replace(/^CAST\((.+)ASDECIMAL\(\d+(,\d+)?\)\)$/, "ROUND($1$2)")
    .replace(/(?<=\d)\.0+\b/g, "")
    .replace(/\bSUM\((\w+)\)/g, "$1")
    .replace(/\bPOW(?:ER)?\((\d+),(\d\d?)\)/g, (_, base, power) => String(base ** power))
    .replace(/\/\(([\d*]+)\)/g, (_, factors) => `/${productOf(factors)}`);
  if (/^CONCAT\(SVR_IP,['"]:['"],SVR_PORT\)$/.test(text)) return { column: "OBSERVER", divisor: 1 };
  text = /^CONCAT\((.+),['"][KMGT]I?B?['"]\)$/.exec(text)?.[1] ?? text;
  const [, wrapper = "", inner = text] = /^([A-Z]+)\((.+?)(?:,\d+)?\)$/.exec(text) ?? [];
  const rounding = wrapper === "" ? "nearest" : ROUNDINGS.get(wrapper);
  const scaled = /^\(*(\w+)(?:-(\w+)\))?((?:\/\d+)*)\)*$/.exec(inner) ?? /^(\w+)-(\w+)()$/.exec(inner);
  const [, column, minus, divisors = ""] = scaled ?? [];
  if (rounding === undefined || !isColumn(column) || (minus !== undefined && !isColumn(minus))) return undefined;
  return { column, minus, divisor: productOf(divisors), rounding };
}

/** `expression` is what the statement selected under this heading, if the transcript shows it. */
export function meaningOf(heading: string, expression?: string): Meaning | undefined {
  const computed = meaningOfExpression(expression ?? heading);
  const named = meaningOfName(heading);
  // `t1.name AS resource_pool_name`: among names, the alias says more than the column.
  if (computed && (isAmount(computed.column) || !named)) return computed;
  const isDisguised = named && isAmount(named.column) && expression !== undefined && /[(/*+-]/.test(expression);
  return isDisguised ? undefined : named;
}
