// In the engine a time is text of one fixed shape, `2023-01-04 17:22:02.208219`, which sorts as time does. All are UTC.
import { SqlError, unsupported } from "../../errors.js";
import type { SqlType } from "../../results.js";

const ZERO_TIME = "0000-00-00 00:00:00.000000";
const MICROS_PER_UNIT: Readonly<Record<string, bigint>> = {
  MICROSECOND: 1n,
  SECOND: 1_000_000n,
  MINUTE: 60_000_000n,
  HOUR: 3_600_000_000n,
  DAY: 86_400_000_000n,
  WEEK: 604_800_000_000n,
};
const MONTHS_PER_UNIT: Readonly<Record<string, number>> = { MONTH: 1, QUARTER: 3, YEAR: 12 };
const WRITTEN = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T]+(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?)?)?)?$/;
const COMPACT = /^(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(?:\.(\d*))?)?$/;

export function checkUnit(unit: string): void {
  if (!(unit in MICROS_PER_UNIT || unit in MONTHS_PER_UNIT)) throw unsupported(`the unit of time ${unit}`);
}

/** Nothing for a time outside the years 1 to 9999. */
export function timeAt(micros: bigint): string | null {
  const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const date = new Date(Number((micros - fraction) / 1000n));
  if (!(date.getUTCFullYear() >= 1 && date.getUTCFullYear() <= 9999)) return null;
  return `${date.toISOString().slice(0, 19).replace("T", " ")}.${String(fraction).padStart(6, "0")}`;
}

export function timeAtMs(epochMs: number): string {
  return `${new Date(epochMs).toISOString().slice(0, 23).replace("T", " ")}000`;
}

function dateOf(time: string): Date {
  if (time === ZERO_TIME) throw unsupported("calculating with the zero date");
  return new Date(`${time.slice(0, 19).replace(" ", "T")}Z`);
}

export function microsOf(time: string): bigint {
  return BigInt(dateOf(time).getTime()) * 1000n + BigInt(time.slice(20));
}

/** MySQL would go on with the zero date or NULL in place of text that is no time, which hides the mistake. */
export function parseTime(text: string): string {
  if (/^[-0:. ]*$/.test(text)) return ZERO_TIME;
  const [, year, ...rest] = WRITTEN.exec(text.trim()) ?? COMPACT.exec(text.trim()) ?? [];
  const [month, day, hour, minute, second] = rest.map((part = "") => part.padStart(2, "0"));
  const time = `${year}-${month}-${day} ${hour}:${minute}:${second}.${(rest[5] ?? "").padEnd(6, "0").slice(0, 6)}`;
  if (year && !Number.isNaN(dateOf(time).getTime()) && timeAt(microsOf(time)) === time) return time;
  throw new SqlError("badTime", `'${text.slice(0, 64)}' is not a time; write it like '2025-01-31 17:30:00'`);
}

export function printTime(time: string, { kind, scale }: SqlType): string {
  return time.slice(0, kind === "date" ? 10 : scale > 0 ? 20 + scale : 19);
}

export function truncateTime(time: string, type: SqlType): string {
  const kept = printTime(time, type);
  return kept + ZERO_TIME.slice(kept.length);
}

function monthOf(time: string): number {
  const date = dateOf(time);
  return date.getUTCFullYear() * 12 + date.getUTCMonth();
}

/** A month after January 31 is the last day of February. */
export function addToTime(time: string, amount: bigint, unit: string): string | null {
  const micros = MICROS_PER_UNIT[unit];
  if (micros) return timeAt(microsOf(time) + amount * micros);
  const month = monthOf(time) + Number(amount) * (MONTHS_PER_UNIT[unit] ?? 0);
  if (month < 12 || month >= 10_000 * 12) return null;
  const end = new Date(0);
  end.setUTCFullYear(0, month + 1, 0);
  const lastDay = end.toISOString().slice(0, 10);
  const sameDay = lastDay.slice(0, 8) + time.slice(8, 10);
  return (Number(time.slice(8, 10)) < end.getUTCDate() ? sameDay : lastDay) + time.slice(10);
}

/** Whole units, counted towards zero. */
export function timeBetween(unit: string, from: string, to: string): bigint {
  const micros = MICROS_PER_UNIT[unit];
  if (micros) return (microsOf(to) - microsOf(from)) / micros;
  if (to < from) return -timeBetween(unit, to, from);
  const months = monthOf(to) - monthOf(from) - (to.slice(8) < from.slice(8) ? 1 : 0);
  return BigInt(Math.floor(months / (MONTHS_PER_UNIT[unit] ?? 1)));
}

export function formatTime(time: string, format: string): string {
  const named = (options: Intl.DateTimeFormatOptions): string =>
    dateOf(time).toLocaleString("en-US", { ...options, timeZone: "UTC" });
  const spans: Readonly<Record<string, readonly [number, number]>> = {
    Y: [0, 4],
    y: [2, 4],
    m: [5, 7],
    d: [8, 10],
    H: [11, 13],
    i: [14, 16],
    s: [17, 19],
    S: [17, 19],
    T: [11, 19],
    f: [20, 26],
  };
  return format.replace(/%(.)/gs, (_, letter: string) => {
    const span = spans[{ c: "m", e: "d", k: "H" }[letter] ?? letter];
    if (span) return letter in spans ? time.slice(...span) : String(Number(time.slice(...span)));
    if (letter === "M" || letter === "b") return named({ month: letter === "M" ? "long" : "short" });
    if (letter === "W" || letter === "a") return named({ weekday: letter === "W" ? "long" : "short" });
    if (letter === "%") return letter;
    throw unsupported(`%${letter} in a date format`);
  });
}
