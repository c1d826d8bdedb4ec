import type { SqlType } from "../../results.js";
import { parseDecimal, printDecimal, rescale } from "./decimal.js";
import { printDouble } from "./double.js";
import { printTime } from "./time.js";

/** As SQLite holds it: an integer is a bigint and a double a number; decimals and times are text. */
export type Value = bigint | number | string;

export function printValue(value: Value, type: SqlType): string {
  if (type.kind === "double") return printDouble(Number(value), type.scale);
  if (type.kind === "decimal") return printDecimal(rescale(parseDecimal(String(value)), type.scale));
  return type.kind === "datetime" || type.kind === "date" ? printTime(String(value), type) : String(value);
}
