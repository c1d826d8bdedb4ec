import { INTEGER, TEXT } from "../../results.js";
import type { Aggregate } from "../../syntax/query-tree.js";
import { calculate } from "./arithmetic.js";
import { concat } from "./functions.js";
import { asDecimal, asNumber, collated, decimalType, invoke, settled, sortKey, type Typed } from "./typed.js";

export interface AggregateParts {
  readonly args: readonly Typed[];
  readonly separator: Typed;
  /** Empty, or a whole ORDER BY clause. */
  readonly orderBy: string;
  /** With GROUP BY, MySQL keeps running totals in a table, and so drops each value's hidden digits. */
  readonly grouped: boolean;
}

const LOW_HALF = 2 ** 32 - 1;

function count(value: Typed, distinct: boolean): Typed {
  return { sql: distinct ? `count(DISTINCT ${sortKey(value)})` : `count(${value.sql})`, type: INTEGER };
}

/** Integers are added in halves, which is exact where SQLite's plain sum would overflow. */
function sum(number: Typed, distinct: boolean): Typed {
  const { sql, type } = number;
  if (type.kind === "integer" && !distinct) {
    const half = (expression: string): Typed => ({ sql: `sum(${expression})`, type });
    return invoke("joinHalves", decimalType(0), half(`${sql} >> 32`), half(`${sql} & ${LOW_HALF}`));
  }
  const summed = distinct ? { sql: `DISTINCT ${sortKey(number)}`, type } : number;
  return type.kind === "double"
    ? invoke("doubleSum", type, summed)
    : invoke("decimalSum", asDecimal(number).type, summed);
}

function concatenate(text: Typed, distinct: boolean, { orderBy, separator }: AggregateParts): Typed {
  // SQLite's own group_concat takes either DISTINCT or a separator, never both.
  const items = `json_group_array(${distinct ? "DISTINCT " : ""}${collated(text)} ${orderBy})`;
  const list = `nullif(${items} FILTER (WHERE ${text.sql} IS NOT NULL) COLLATE BINARY, '[]')`;
  return invoke("joinList", TEXT, { sql: list, type: TEXT }, separator);
}

export function aggregate({ name, distinct }: Aggregate, parts: AggregateParts): Typed {
  const [value] = parts.args;
  if (!value) return { sql: "count(*)", type: INTEGER };
  if (name === "COUNT") return count(value, distinct);
  if (name === "GROUP_CONCAT") return concatenate(concat(...parts.args), distinct, parts);
  const stored = (typed: Typed): Typed => (parts.grouped && typed.type.kind === "decimal" ? settled(typed) : typed);
  if (name === "MIN" || name === "MAX") return { sql: `${name}(${collated(stored(value))})`, type: value.type };
  const number = stored(asNumber(value));
  return name === "SUM" ? sum(number, distinct) : calculate("/", sum(number, distinct), count(number, distinct));
}
