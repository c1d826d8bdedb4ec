import { unsupported } from "../../errors.js";
import { DATE, INTEGER, type SqlType, TEXT } from "../../results.js";
import { checkUnit } from "../values/time.js";
import { calculate, constantDigits } from "./arithmetic.js";
import { asDecimal, asInteger, asText, asTime, decimalType, invoke, isTime, type Typed } from "./typed.js";

const MAX_FRACTION_DIGITS = 6;
const CLOCK_UNITS = ["MICROSECOND", "SECOND", "MINUTE", "HOUR"];

function timeType(scale: number): SqlType {
  return { kind: "datetime", scale: Math.max(0, Math.min(MAX_FRACTION_DIGITS, scale)) };
}

/** How a time that is given as text will be printed depends on how it was written. */
function writtenTime(name: string, value: Typed): Typed {
  if (isTime(value.type) || value.type.kind === "null") return asTime(value);
  if (value.constant === undefined)
    throw unsupported(`${name} of a value that is no time, without a CAST AS DATETIME,`);
  const fraction = /:\d+\.(\d+)$/.exec(value.constant)?.[1]?.length ?? 0;
  return { ...asTime(value), type: value.constant.trim().length <= 10 ? DATE : timeType(fraction) };
}

export function castTime(value: Typed, type: SqlType): Typed {
  return invoke("truncateTime", type, asTime(value), type.kind, type.scale);
}

export function castDatetime(value: Typed, digits?: Typed): Typed {
  return castTime(value, timeType(constantDigits("a time", digits)));
}

export function shiftTime(value: Typed, sign: 1 | -1, amount: Typed, unit: string): Typed {
  checkUnit(unit);
  const time = writtenTime("adding an INTERVAL to", value);
  const factor = (number: number): Typed => ({ sql: `(${number})`, type: INTEGER });
  const isWhole = amount.type.kind === "integer" || Number.isInteger(Number(amount.constant));
  const isShownWhole = amount.type.scale === 0 && amount.type.kind !== "text";
  if (!isWhole && !isShownWhole) throw unsupported("an INTERVAL that may have a fraction");
  const isClock = CLOCK_UNITS.includes(unit);
  const scale = unit === "MICROSECOND" ? MAX_FRACTION_DIGITS : time.type.scale;
  const type = time.type.kind === "date" && !isClock ? DATE : timeType(scale);
  const shifted = invoke("addToTime", type, time, calculate("*", asInteger(amount), factor(sign)), unit);
  if (isTime(value.type)) return shifted;
  return asText(shifted);
}

export function timeBetween(unit: string, from: Typed, to: Typed): Typed {
  checkUnit(unit);
  return invoke("timeBetween", INTEGER, unit, asTime(from), asTime(to));
}

export function formatTime(value: Typed, format: Typed): Typed {
  const formatted = invoke("formatTime", TEXT, asTime(value), asText(format));
  return { sql: `nullif(${formatted.sql}, '' COLLATE BINARY)`, type: TEXT };
}

export function timePart(value: Typed, specifier: string): Typed {
  return asInteger(invoke("formatTime", TEXT, asTime(value), specifier));
}

export function fromUnixTime(seconds: Typed, format?: Typed): Typed {
  const type = timeType(seconds.type.kind === "text" ? MAX_FRACTION_DIGITS : seconds.type.scale);
  const isFloating = seconds.type.kind === "double" || seconds.type.kind === "text";
  const exact = asDecimal(seconds);
  // A bound number arrives as a double, and a whole one is shown without a fraction.
  const shown = isFloating && Number.isInteger(Number(seconds.constant)) ? timeType(0) : type;
  const time = castTime(invoke("fromUnixTime", type, exact), shown);
  return format ? formatTime(time, format) : time;
}

export function toUnixTime(value: Typed): Typed {
  const time = writtenTime("UNIX_TIMESTAMP", value);
  const seconds = invoke("toUnixTime", decimalType(time.type.scale), time);
  return time.type.scale > 0 ? seconds : asInteger(seconds);
}
