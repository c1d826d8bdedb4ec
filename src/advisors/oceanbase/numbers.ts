import { InputError } from "../../model/errors.js";

export interface PrintedNumber {
  readonly value: number;
  /** The worth of its last digit: 0.01 for 20.00. */
  readonly step: number;
}

const PLAIN = /^(-?\d*)(?:\.(\d*))?(?:e\+?(-?\d{1,2}))?$/i;
const GROUPED = /^[1-9]\d{0,2}([,. '’\u202F])\d{3}(?:\1\d{3})*(?:(?!\1)[.,](\d+))?$/;

/** Undoes what spreadsheets do to numbers. `1,500` alone could be either of two, unless it must be whole. */
function plainForm(text: string, isWhole: boolean): string {
  const [, mark, decimals] = GROUPED.exec(text) ?? [];
  if (mark === undefined) return text.replace(/^(\d+),(\d+(?:e.+)?)$/i, "$1.$2");
  const hasOneMark = /^\d+[.,]\d+$/.test(text);
  if (hasOneMark && mark === "." && (!isWhole || text.endsWith(".000"))) return text;
  if (hasOneMark && !isWhole) {
    throw new InputError(`the comma in "${text}" could be a decimal mark or group digits; write it like 1.5 or 1500`);
  }
  const digits = text.replace(/\D/g, "");
  return decimals === undefined ? digits : `${digits.slice(0, -decimals.length)}.${decimals}`;
}

export function parseNumber(text: string, isWhole: boolean): PrintedNumber {
  const plain = plainForm(text, isWhole);
  const [, whole, decimals = "", exponent = "0"] = PLAIN.exec(plain) ?? [];
  const value = Number(plain);
  if (whole === undefined || Number.isNaN(value)) throw new InputError(`"${text.slice(0, 60)}" is not a number`);
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new InputError(`${text.slice(0, 60)} is too large`);
  const step = 10 ** (Number(exponent) - decimals.length);
  if (step > 1) throw new InputError(`${text} has lost digits, as happens in a spreadsheet; export it again`);
  return { value, step };
}
