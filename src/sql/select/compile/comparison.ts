// MySQL's loose comparison: which type two values of different types meet in.
import { SqlError, unsupported } from "../../errors.js";
import { DOUBLE, FLOATING, INTEGER, type SqlType, TEXT, TIMESTAMP } from "../../results.js";
import {
  asDouble,
  collated,
  commonType,
  condition,
  connect,
  convert,
  invoke,
  isTime,
  settled,
  type Typed,
} from "./typed.js";

/** One value, or the several of a row such as `(a, b)`. */
export type Operand = readonly Typed[];

function meetingType(types: readonly SqlType[]): SqlType {
  const known = types.filter(({ kind }) => kind !== "null");
  if (known.some(isTime)) return TIMESTAMP;
  if (known.every(({ kind }) => kind === "text")) return TEXT;
  if (known.every(({ kind }) => kind === "text" || kind === "integer")) return INTEGER;
  return known.some(({ kind }) => kind === "text") ? DOUBLE : commonType(known);
}

/** `asShown` is how `=` and `<` compare: 1/3 = 0.3333 is true. IN, BETWEEN and CASE count the hidden digits too. */
export function comparable(values: readonly Typed[], asShown: boolean): string[] {
  const type = meetingType(values.map((value) => value.type));
  return values.map((value) => {
    if (type.kind === "integer" && value.type.kind === "text") return invoke("textToNumber", type, value).sql;
    if (asShown && type.kind === "decimal") return collated(convert(settled(value), type));
    return asShown && type.kind === "double" && type.scale !== FLOATING
      ? settled(convert(value, type)).sql
      : collated(convert(value, type));
  });
}

export function pairUp(left: Operand, right: Operand): [Typed, Typed][] {
  return left.map((value, position) => {
    const other = right[position];
    if (other && left.length === right.length) return [value, other];
    throw new SqlError("operandWidth", `an operand has ${right.length} columns where ${left.length} are expected`);
  });
}

export function compare(operator: string, left: Operand, right: Operand, asShown: boolean = true): Typed {
  const pairs = pairUp(left, right).map((pair) => comparable(pair, asShown));
  const side = (position: number): string => `(${pairs.map((pair) => pair[position]).join(", ")})`;
  return condition(`${side(0)} ${operator === "<=>" ? "IS" : operator} ${side(1)}`);
}

export function isAmong(left: Operand, choices: readonly Operand[]): Typed {
  const [value] = left;
  if (!value || left.length > 1 || choices.length === 1) {
    const tests = choices.map((choice) => compare("=", left, choice, choices.length === 1).sql);
    return condition(connect("OR", tests));
  }
  const lists = new Map<string, string[]>();
  for (const pair of choices.flatMap((choice) => pairUp(left, choice))) {
    const [subject = "", choice = ""] = comparable(pair, false);
    lists
      .set(subject, lists.get(subject) ?? [])
      .get(subject)
      ?.push(choice);
  }
  const tests = [...lists].map(([subject, list]) => `${subject} IN (${list.join(", ")})`);
  return condition(connect("OR", tests));
}

export function between(...values: readonly Typed[]): Typed {
  const [value, low, high] = comparable(values, false);
  return condition(`${value} BETWEEN ${low} AND ${high}`);
}

export function extreme(name: "GREATEST" | "LEAST", values: readonly Typed[]): Typed {
  const types = values.map((value) => value.type);
  const isMixed = commonType(types).kind === "text" && types.some(({ kind }) => kind !== "text" && kind !== "null");
  if (isMixed && types.some(isTime)) throw unsupported(`${name} of times mixed with other types`);
  const type = isMixed ? DOUBLE : commonType(types);
  const args = values.map((value) => collated(isMixed ? asDouble(value) : convert(value, type)));
  // Of equal texts MySQL gives the first, and SQLite's min the last.
  return { sql: name === "LEAST" ? `min(${args.toReversed().join(", ")})` : `max(${args.join(", ")})`, type };
}
