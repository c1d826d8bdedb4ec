import { SqlError } from "../../errors.js";
import { FLOATING } from "../../results.js";
import { parseDecimal, printDecimal, rescale } from "./decimal.js";

/** MySQL writes a double with an exponent only outside this many places from the point. */
const PLAIN_PLACES = 15;

export function finite(value: number): number {
  if (Number.isFinite(value)) return value;
  throw new SqlError("outOfRange", "DOUBLE value is out of range");
}

/** C's `rint`, which MySQL rounds doubles with: a half goes to the even neighbour. */
export function roundToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

export function roundDouble(value: number, digits: number, round: (value: number) => number): number {
  const factor = Number(`1e${Math.abs(digits)}`);
  if (digits < 0) return Number.isFinite(factor) ? round(value / factor) * factor : 0;
  return Number.isFinite(value * factor) ? round(value * factor) / factor : value;
}

function printFixed(value: number, scale: number): string {
  const shortest = parseDecimal(String(value));
  if (shortest.scale <= scale) return printDecimal(rescale(shortest, scale));
  // An exact half has a last digit of 5 that is all there is; toFixed would take it up, and C takes it to even.
  const isHalf = shortest.scale === scale + 1 && Math.abs((value * 2 ** (scale + 1)) % 2) === 1;
  const down = rescale(shortest, scale, "truncate");
  return isHalf && down.units % 2n === 0n ? printDecimal(down) : value.toFixed(scale);
}

export function printDouble(value: number, scale: number): string {
  if (scale !== FLOATING) return printFixed(finite(value), scale);
  const [mantissa = "", exponent = ""] = finite(value).toExponential().split("e");
  const places = Number(exponent) + 1;
  const hasFraction = mantissa.replace(/\D/g, "").length > places;
  const isPlain = places > -PLAIN_PLACES && (places <= PLAIN_PLACES || hasFraction);
  return isPlain ? printDecimal(parseDecimal(String(value))) : `${mantissa}e${Number(exponent)}`;
}
