import { unsupported } from "../../errors.js";
import { DOUBLE, INTEGER, TEXT } from "../../results.js";
import { DIVISION_DIGITS, MAX_SCALE, type Rounding } from "../values/decimal.js";
import {
  asDecimal,
  asDouble,
  asInteger,
  asNumber,
  asText,
  decimalType,
  doubleType,
  invoke,
  isTime,
  NOTHING,
  type Typed,
} from "./typed.js";

const DECIMAL_ROUTINES = {
  "+": "decimalAdd",
  "-": "decimalSubtract",
  "*": "decimalMultiply",
  "/": "decimalDivide",
  MOD: "decimalRemainder",
} as const;
/** No number has digits this far from its point. */
const FARTHEST_DIGIT = 400;

export type Operator = keyof typeof DECIMAL_ROUTINES;

export function calculate(operator: Operator, left: Typed, right: Typed): Typed {
  const [a, b] = [asNumber(left), asNumber(right)];
  const kinds = [a.type.kind, b.type.kind];
  const widest = Math.max(a.type.scale, b.type.scale);
  if (kinds.includes("double") || kinds.includes("null")) {
    const type = doubleType(operator === "/" ? widest + DIVISION_DIGITS : widest);
    if (operator === "MOD") return invoke("doubleRemainder", type, asDouble(a), asDouble(b));
    return { sql: `(${asDouble(a).sql} ${operator} ${asDouble(b).sql})`, type };
  }
  if (kinds.includes("decimal") || operator === "/") {
    const scales = { "*": a.type.scale + b.type.scale, "/": a.type.scale + DIVISION_DIGITS };
    const scale = operator === "*" || operator === "/" ? scales[operator] : widest;
    return invoke(DECIMAL_ROUTINES[operator], decimalType(scale), asDecimal(a), asDecimal(b));
  }
  if (operator === "MOD") return { sql: `(${a.sql} % ${b.sql})`, type: a.type };
  const result = invoke("integer", INTEGER, { sql: `${a.sql} ${operator} ${b.sql}`, type: INTEGER });
  const unsigned = [a.type, b.type].find((type) => type.unsigned);
  return unsigned ? invoke("unsigned", unsigned, result) : result;
}

export function divideWhole(a: Typed, b: Typed): Typed {
  if (a.type.kind === "integer" && b.type.kind === "integer")
    return invoke("integer", INTEGER, { sql: `${a.sql} / ${b.sql}`, type: INTEGER });
  return invoke("decimalToInteger", INTEGER, calculate("/", asDecimal(a), asDecimal(b)), "truncate");
}

export function negate(value: Typed): Typed {
  const number = asNumber(value);
  if (number.type.kind === "double") return { sql: `(- ${number.sql})`, type: number.type };
  const signed = number.type.unsigned ? { ...number, type: INTEGER } : number;
  return calculate("-", { sql: "0", type: INTEGER }, signed);
}

export function absolute(value: Typed): Typed {
  const number = asNumber(value);
  const { type } = number;
  if (type.kind === "double") return { sql: `abs(${number.sql})`, type };
  return invoke(type.kind === "decimal" ? "decimalAbsolute" : "integerAbsolute", type, number);
}

/** The number of digits decides the result's type, so it must be known before any row is. */
export function constantDigits(name: string, digits: Typed | undefined): number {
  const count = digits ? Number(digits.constant) : 0;
  if (!Number.isInteger(count)) throw unsupported(`${name} with a number of digits that is not a whole constant`);
  return Math.max(-FARTHEST_DIGIT, Math.min(FARTHEST_DIGIT, count));
}

export function round(name: string, rounding: Rounding, value: Typed, digits?: Typed): Typed {
  if (digits?.type.kind === "null") return NOTHING;
  if (isTime(value.type)) throw unsupported(`${name} of a time`);
  const number = value.type.kind === "null" ? asDouble(value) : asNumber(value);
  const count = constantDigits(name, digits);
  const scale = Math.max(0, count);
  if (number.type.kind === "double") return invoke("doubleRound", doubleType(scale), number, count, rounding);
  if (number.type.kind !== "decimal" && count >= 0) return number;
  const rounded = invoke("decimalRound", decimalType(scale), asDecimal(number), Math.min(count, MAX_SCALE), rounding);
  return number.type.kind === "decimal" ? rounded : asInteger(rounded);
}

export function formatNumber(value: Typed, digits: Typed): Typed {
  if (digits.type.kind === "null") return NOTHING;
  const count = Math.max(0, Math.min(MAX_SCALE, constantDigits("FORMAT", digits)));
  const number = value.type.kind === "integer" ? asDecimal(value) : value;
  const rounded = round("FORMAT", "round", number, { ...digits, constant: String(count) });
  return invoke("groupDigits", TEXT, asText(rounded));
}

export function onDoubles(routine: "power" | "squareRoot", ...values: readonly Typed[]): Typed {
  return invoke(routine, DOUBLE, ...values.map(asDouble));
}
