// Exact DECIMAL arithmetic, with MySQL's rules for how many digits a result keeps.
import { SqlError } from "../../errors.js";

/** The number is `units` divided by ten to the power of `scale`. */
export interface Decimal {
  readonly units: bigint;
  readonly scale: number;
}

export const MAX_SCALE = 38;
/** MySQL's `div_precision_increment`. */
export const DIVISION_DIGITS = 4;
const MAX_DIGITS = 65;
/** MySQL computes in words of nine digits, and keeps the whole last word even where it shows less. */
const WORD_DIGITS = 9;
const MAX_KEPT_SCALE = 54;
const MAX_EXPONENT = 400;
const LEADING_NUMBER = /^\s*([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d+))?/i;

const powers: bigint[] = [];
export function tenTo(exponent: number): bigint {
  powers[exponent] ??= 10n ** BigInt(exponent);
  return powers[exponent];
}

export function magnitude(units: bigint): bigint {
  return units < 0n ? -units : units;
}

/** Reads the number that the text starts with. As in MySQL, text that starts with none is zero. */
export function parseDecimal(text: string): Decimal {
  const [, sign = "", whole = "", fraction = "", exponent = "0"] = LEADING_NUMBER.exec(text) ?? [];
  const scale = fraction.length - Number(exponent);
  if (Math.abs(scale) > MAX_EXPONENT || whole.length > MAX_EXPONENT) throw outOfRange();
  const units = BigInt(`${sign}0${whole}${fraction}`);
  return scale < 0 ? { units: units * tenTo(-scale), scale: 0 } : { units, scale };
}

export function parseDouble(text: string): number {
  return Number(LEADING_NUMBER.exec(text)?.[0] ?? 0);
}

function outOfRange(): SqlError {
  return new SqlError("outOfRange", `DECIMAL value is out of range: it has more than ${MAX_DIGITS} digits`);
}

export function printDecimal({ units, scale }: Decimal): string {
  const digits = String(magnitude(units)).padStart(scale + 1, "0");
  const point = digits.length - scale;
  return `${units < 0n ? "-" : ""}${digits.slice(0, point)}${scale > 0 ? "." : ""}${digits.slice(point)}`;
}

/** Prints the result of a calculation, which must be within what MySQL can hold. */
export function printResult(decimal: Decimal): string {
  if (magnitude(decimal.units) >= tenTo(MAX_DIGITS + decimal.scale)) throw outOfRange();
  return printDecimal(decimal.scale > MAX_KEPT_SCALE ? rescale(decimal, MAX_KEPT_SCALE, "truncate") : decimal);
}

export type Rounding = "round" | "truncate" | "ceiling" | "floor";

/** `round` takes a half away from zero. A negative scale rounds to tens, hundreds and so on. */
export function rescale({ units, scale }: Decimal, wanted: number, rounding: Rounding = "round"): Decimal {
  if (wanted >= scale) return { units: units * tenTo(wanted - scale), scale: wanted };
  const divisor = tenTo(scale - wanted);
  const rest = units % divisor;
  const away = { round: 2n * magnitude(rest) >= divisor, truncate: false, ceiling: rest > 0n, floor: rest < 0n };
  const kept = units / divisor + (away[rounding] ? (units < 0n ? -1n : 1n) : 0n);
  return wanted < 0 ? { units: kept * tenTo(-wanted), scale: 0 } : { units: kept, scale: wanted };
}

/** Applies an operation on whole numbers to two decimals, at the larger of their scales. */
export function aligned(a: Decimal, b: Decimal, operate: (a: bigint, b: bigint) => bigint): Decimal {
  const scale = Math.max(a.scale, b.scale);
  return { units: operate(rescale(a, scale).units, rescale(b, scale).units), scale };
}

export function add(a: Decimal, b: Decimal): Decimal {
  return aligned(a, b, (x, y) => x + y);
}

export function compareDecimals(a: Decimal, b: Decimal): number {
  return Math.sign(Number(aligned(a, b, (x, y) => x - y).units));
}

export function divide(a: Decimal, b: Decimal): Decimal {
  const inWords = (digits: number): number => Math.ceil(digits / WORD_DIGITS) * WORD_DIGITS;
  const scale = Math.max(inWords(a.scale) + inWords(b.scale), inWords(a.scale + b.scale + DIVISION_DIGITS));
  return { units: (a.units * tenTo(scale - a.scale + b.scale)) / b.units, scale };
}
