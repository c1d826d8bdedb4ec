// What compiled queries call where SQLite's own arithmetic differs from MySQL's. A NULL argument gives NULL.
import { SqlError, unsupported } from "../errors.js";
import { LIMITS } from "../limits.js";
import type { SqlType } from "../results.js";
import {
  add,
  aligned,
  type Decimal,
  divide,
  magnitude,
  parseDecimal,
  parseDouble,
  printDecimal,
  printResult,
  type Rounding,
  rescale,
  tenTo,
} from "./values/decimal.js";
import { finite, printDouble, roundDouble, roundToEven } from "./values/double.js";
import { changeCase, fold, matchesLike } from "./values/text.js";
import { addToTime, formatTime, microsOf, parseTime, timeAt, timeBetween, truncateTime } from "./values/time.js";
import { printValue, type Value } from "./values/value.js";

/** The compiler converts each argument to the type that its routine declares. */
export type Routine = (...args: never[]) => Value | null;

/** The last second that MariaDB's TIMESTAMP holds. Servers disagree about later ones. */
const LAST_UNIX_SECOND = 2n ** 31n - 1n;

function integer(value: bigint | number): bigint {
  // SQLite turns an integer that overflows into a double.
  if (typeof value === "bigint" && BigInt.asIntN(64, value) === value) return value;
  throw new SqlError("outOfRange", "BIGINT value is out of range");
}

function onDecimals(operate: (a: Decimal, b: Decimal) => Decimal | null): (a: string, b: string) => string | null {
  return (a, b) => {
    const result = operate(parseDecimal(a), parseDecimal(b));
    return result && printResult(result);
  };
}

function typeOf(kind: SqlType["kind"], scale: bigint): SqlType {
  return { kind, scale: Number(scale) };
}

function boundedLength(characters: number): number {
  if (characters <= LIMITS.packetBytes) return characters;
  throw unsupported(`building text of more than ${LIMITS.packetBytes} characters`);
}

function pad(text: string, length: bigint, filler: string, side: "left" | "right"): string | null {
  const [characters, fill] = [[...text], [...filler]];
  const lacking = boundedLength(Number(length)) - characters.length;
  if (length < 0n || (fill.length === 0 && length > 0n)) return null;
  if (lacking <= 0) return characters.slice(0, Number(length)).join("");
  const padding = Array.from({ length: lacking }, (_, position) => fill[position % fill.length]).join("");
  return side === "left" ? padding + text : text + padding;
}

function substring(text: string, from: bigint, length: bigint = BigInt(text.length)): string {
  const characters = [...text];
  const start = from < 0n ? characters.length + Number(from) : Number(from) - 1;
  return start < 0 || length < 0n ? "" : characters.slice(start, start + Number(length)).join("");
}

/** Only where the result is the same in every maths library. */
function power(base: number, exponent: number): number {
  if (exponent === 2 || exponent === 1) return exponent === 2 ? base * base : base;
  const isWhole = Number.isInteger(base) && Number.isInteger(exponent) && exponent >= 0 && exponent <= 1024;
  if (isWhole) return Number(BigInt(base) ** BigInt(exponent));
  throw unsupported("POWER, other than a square or a whole number to a whole power,");
}

function unixTime(micros: bigint): bigint | null {
  if (micros / 1_000_000n > LAST_UNIX_SECOND) throw unsupported("a Unix time after January 2038");
  return micros < 0n ? null : micros;
}

const CONVERSIONS = {
  integer,
  unsigned: (value: bigint) => {
    if (value >= 0n) return value;
    throw unsupported("an UNSIGNED value that is negative or above 9223372036854775807");
  },
  print: (value: Value, kind: SqlType["kind"], scale: bigint) => printValue(value, typeOf(kind, scale)),
  textToDouble: (text: string) => parseDouble(text),
  textToDecimal: (text: string) => printResult(parseDecimal(text)),
  textToInteger: (text: string) => integer(parseDecimal(/^\s*[+-]?\d*/.exec(text)?.[0] ?? "").units),
  /** For comparing text with an integer exactly, and so that SQLite can still use an index on the integer. */
  textToNumber: (text: string) => {
    const { units, scale } = parseDecimal(text);
    const whole = units / tenTo(scale);
    return units % tenTo(scale) === 0n && BigInt.asIntN(64, whole) === whole ? whole : parseDouble(text);
  },
  textToTime: parseTime,
  doubleToDecimal: (value: number) => printResult(parseDecimal(String(finite(value)))),
  doubleToInteger: (value: number) => integer(BigInt(roundToEven(finite(value)))),
  decimalToInteger: (text: string, rounding: Rounding) => integer(rescale(parseDecimal(text), 0, rounding).units),
  timeToDecimal: (printed: string) => printed.replace(/[-: ]/g, ""),
  truncateTime: (time: string, kind: SqlType["kind"], scale: bigint) => truncateTime(time, typeOf(kind, scale)),
  /** Gives the nearest value that so many digits can hold. */
  clampDecimal: (text: string, digits: bigint, scale: bigint) => {
    const { units } = rescale(parseDecimal(text), Number(scale));
    const most = tenTo(Number(digits)) - 1n;
    return printDecimal({ units: units > most ? most : units < -most ? -most : units, scale: Number(scale) });
  },
};

const ARITHMETIC = {
  decimalAdd: onDecimals(add),
  decimalSubtract: onDecimals((a, b) => aligned(a, b, (x, y) => x - y)),
  decimalMultiply: onDecimals((a, b) => ({ units: a.units * b.units, scale: a.scale + b.scale })),
  decimalDivide: onDecimals((a, b) => (b.units === 0n ? null : divide(a, b))),
  decimalRemainder: onDecimals((a, b) => (b.units === 0n ? null : aligned(a, b, (x, y) => x % y))),
  decimalAbsolute: (text: string) => text.replace("-", ""),
  decimalSign: (text: string) => BigInt(Math.sign(Number(parseDecimal(text).units))),
  decimalRound: (text: string, digits: bigint, rounding: Rounding) =>
    printResult(rescale(parseDecimal(text), Number(digits), rounding)),
  doubleRemainder: (a: number, b: number) => (b === 0 ? null : a % b),
  doubleRound: (value: number, digits: bigint, rounding: Rounding) => {
    const round = { round: roundToEven, truncate: Math.trunc, ceiling: Math.ceil, floor: Math.floor }[rounding];
    return roundDouble(value, Number(digits), round);
  },
  /** As a column of that scale would hold it. */
  doubleAtScale: (value: number, scale: bigint) => Number(printDouble(value, Number(scale))),
  integerAbsolute: (value: bigint) => integer(magnitude(value)),
  joinHalves: (high: bigint, low: bigint) => String((high << 32n) + low),
  squareRoot: (value: number) => (value < 0 ? null : Math.sqrt(value)),
  power,
};

const TEXT = {
  like: (text: string, pattern: string, escapeCharacter: string) => BigInt(matchesLike(text, pattern, escapeCharacter)),
  lower: (text: string) => changeCase(text, "toLowerCase"),
  upper: (text: string) => changeCase(text, "toUpperCase"),
  substring,
  left: (text: string, length: bigint) => substring(text, 1n, length),
  right: (text: string, length: bigint) => (length > 0n ? [...text].slice(-Number(length)).join("") : ""),
  substringIndex: (text: string, delimiter: string, count: bigint) => {
    if (delimiter === "" || count === 0n) return "";
    if (count > 0n) return text.split(delimiter).slice(0, Number(count)).join(delimiter);
    let start = text.length;
    for (let found = 0n; found > count; found -= 1n) {
      start = start < delimiter.length ? -1 : text.lastIndexOf(delimiter, start - delimiter.length);
      if (start < 0) return text;
    }
    return text.slice(start + delimiter.length);
  },
  locate: (part: string, text: string, from: bigint = 1n) =>
    from < 1n || from > fold(text).length + 1 ? 0n : BigInt(fold(text).indexOf(fold(part), Number(from) - 1) + 1),
  findInSet: (item: string, set: string) =>
    set === "" ? 0n : BigInt(set.split(",").map(fold).indexOf(fold(item)) + 1),
  padLeft: (text: string, length: bigint, filler: string) => pad(text, length, filler, "left"),
  padRight: (text: string, length: bigint, filler: string) => pad(text, length, filler, "right"),
  repeat: (text: string, count: bigint) => {
    const times = text === "" ? 0 : Math.max(0, Number(count));
    boundedLength(text.length * times);
    return text.repeat(times);
  },
  reverse: (text: string) => [...text].reverse().join(""),
  groupDigits: (number: string) => number.replace(/\d+/, (whole) => BigInt(whole).toLocaleString("en-US")),
  replace: (text: string, old: string, replacement: string) => {
    const parts = old === "" ? [text] : text.split(old);
    boundedLength((parts.length - 1) * (replacement.length - old.length));
    return parts.join(replacement);
  },
  joinList: (json: string, separator: string) =>
    (JSON.parse(json) as (string | null)[]).filter((item) => item !== null).join(separator),
};

const TIME = {
  addToTime,
  timeBetween,
  formatTime,
  fromUnixTime: (seconds: string) => {
    const micros = unixTime(rescale(parseDecimal(seconds), 6, "floor").units);
    return micros === null ? null : timeAt(micros);
  },
  toUnixTime: (time: string) => {
    const units = unixTime(microsOf(time));
    return units === null ? null : printDecimal({ units, scale: 6 });
  },
};

export const ROUTINES = { ...CONVERSIONS, ...ARITHMETIC, ...TEXT, ...TIME } satisfies Record<string, Routine>;

/** Each folds a group's values into one. `soFar` is undefined for the first row. */
export const FOLDS = {
  /** SQLite's own sum of doubles corrects for rounding, and MySQL's does not. */
  doubleSum: (soFar, value) => (value === null ? (soFar ?? null) : Number(soFar ?? 0) + Number(value)),
  decimalSum: (soFar, value) =>
    value === null ? (soFar ?? null) : ARITHMETIC.decimalAdd(String(soFar ?? 0), String(value)),
  firstValue: (soFar, value) => (soFar === undefined ? value : soFar),
  onlyValue: (soFar, value) => {
    if (soFar === undefined) return value;
    throw new SqlError("severalRows", "a subquery that stands for one value returns more than one row");
  },
} satisfies Record<string, (soFar: Value | null | undefined, value: Value | null) => Value | null>;

export type RoutineName = keyof typeof ROUTINES | keyof typeof FOLDS;
