// A piece of SQLite's SQL with the type that MySQL would give it, and MySQL's conversions between types.
import { DOUBLE, FLOATING, INTEGER, NULL, type SqlType, TEXT, TIMESTAMP } from "../../results.js";
import type { RoutineName } from "../routines.js";
import { MAX_SCALE } from "../values/decimal.js";

export interface Typed {
  readonly sql: string;
  readonly type: SqlType;
  /** Its text, if it is a literal. */
  readonly constant?: string | undefined;
}

export const NOTHING: Typed = { sql: "NULL", type: NULL };

export function decimalType(scale: number): SqlType {
  return { kind: "decimal", scale: Math.min(scale, MAX_SCALE) };
}

export function doubleType(scale: number): SqlType {
  return { kind: "double", scale: Math.min(scale, FLOATING) };
}

export function isTime({ kind }: SqlType): boolean {
  return kind === "datetime" || kind === "date";
}

/** A string argument is a word of the compiler's own, never a user's text. */
export function invoke(routine: RoutineName, type: SqlType, ...args: readonly (Typed | number | string)[]): Typed {
  const sql = args.map((arg) => (typeof arg === "object" ? arg.sql : typeof arg === "number" ? arg : `'${arg}'`));
  return { sql: `my_${routine}(${sql.join(", ")})`, type };
}

export function asText(value: Typed): Typed {
  const { kind, scale } = value.type;
  if (kind === "text" || kind === "null") return { ...value, type: TEXT };
  if (kind === "integer") return { sql: `CAST(${value.sql} AS TEXT)`, type: TEXT };
  return invoke("print", TEXT, value, kind, scale);
}

/** In arithmetic, text is a double and a time is its digits. */
export function asNumber(value: Typed): Typed {
  const { kind, scale } = value.type;
  if (kind === "text") return invoke("textToDouble", DOUBLE, value);
  if (!isTime(value.type)) return value;
  const digits = invoke("timeToDecimal", decimalType(scale), asText(value));
  return scale > 0 ? digits : invoke("decimalToInteger", INTEGER, digits, "round");
}

export function asDouble(value: Typed): Typed {
  const number = asNumber(value);
  const type = doubleType(number.type.scale);
  if (number.type.kind === "decimal") return invoke("textToDouble", type, number);
  return number.type.kind === "double" ? number : { sql: `CAST(${number.sql} AS REAL)`, type };
}

export function asDecimal(value: Typed): Typed {
  if (value.type.kind === "text") return invoke("textToDecimal", decimalType(MAX_SCALE), value);
  const number = asNumber(value);
  const type = decimalType(number.type.scale);
  if (number.type.kind === "double") return invoke("doubleToDecimal", type, number);
  return number.type.kind === "decimal" ? number : { sql: `CAST(${number.sql} AS TEXT)`, type };
}

export function asInteger(value: Typed): Typed {
  if (value.type.kind === "text") return invoke("textToInteger", INTEGER, value);
  const number = asNumber(value);
  if (number.type.kind === "double") return invoke("doubleToInteger", INTEGER, number);
  if (number.type.kind !== "decimal") return number;
  return invoke("decimalToInteger", INTEGER, number, isTime(value.type) ? "truncate" : "round");
}

export function asTime(value: Typed): Typed {
  return isTime(value.type) ? value : invoke("textToTime", TIMESTAMP, asText(value));
}

export function convert(value: Typed, type: SqlType): Typed {
  const conversions = { text: asText, double: asDouble, decimal: asDecimal, integer: asInteger };
  const { sql } = type.kind === "null" ? value : { ...conversions, datetime: asTime, date: asTime }[type.kind](value);
  return { sql, type };
}

/** The type of a CASE or a UNION whose branches have these. */
export function commonType(types: readonly SqlType[]): SqlType {
  const known = types.filter(({ kind }) => kind !== "null");
  const has = (kind: SqlType["kind"]): boolean => known.some((type) => type.kind === kind);
  const scale = known.reduce((most, type) => Math.max(most, type.scale), 0);
  if (known.length === 0) return NULL;
  if (known.every(isTime)) return { kind: has("datetime") ? "datetime" : "date", scale };
  if (has("text") || known.some(isTime)) return TEXT;
  return has("double") ? doubleType(scale) : has("decimal") ? decimalType(scale) : INTEGER;
}

/** Drops the digits that a calculation keeps beyond those it shows, as storing the value would. */
export function settled(value: Typed): Typed {
  const { kind, scale } = value.type;
  if (kind === "decimal") return invoke("decimalRound", value.type, value, scale, "round");
  return kind === "double" && scale !== FLOATING ? invoke("doubleAtScale", value.type, value, scale) : value;
}

/** Always explicit where the value is text in SQLite, which would otherwise take one from deep inside the operand. */
export function collated({ sql, type }: Typed): string {
  const collation =
    type.kind === "text" ? "general_ci" : type.kind === "decimal" ? "decimal" : isTime(type) && "BINARY";
  return collation ? `(${sql} COLLATE ${collation})` : sql;
}

/** For sorting, grouping and DISTINCT. */
export function sortKey(value: Typed): string {
  return collated(settled(value));
}

/** As a condition. SQLite agrees that any number but zero is true. */
export function truth(value: Typed): string {
  const number = asNumber(value);
  return number.type.kind === "decimal" ? invoke("decimalSign", INTEGER, number).sql : number.sql;
}

export function condition(sql: string): Typed {
  return { sql: `(${sql})`, type: INTEGER };
}

/** Joins in a balanced tree, since SQLite limits the depth of an expression and not its length. */
export function connect(operator: string, parts: readonly string[]): string {
  if (parts.length === 1) return parts.join();
  const half = Math.ceil(parts.length / 2);
  return `(${connect(operator, parts.slice(0, half))} ${operator} ${connect(operator, parts.slice(half))})`;
}
