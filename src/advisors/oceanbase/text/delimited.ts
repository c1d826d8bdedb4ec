import { CsvError, parse } from "csv-parse/sync";
import { meaningOf } from "../columns.js";

const SEPARATORS = ["\t", ",", ";", "|"];
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", 0: "\0", "\\": "\\" };
/** A quoted value may hold line breaks, but an unclosed quote must not swallow the file. */
const MAX_LINES_IN_RECORD = 20;

export interface DelimitedRecord {
  readonly cells: string[];
  /** The index of the first line after it. */
  readonly end: number;
}

function quotedCells(text: string, delimiter: string): string[] | undefined {
  try {
    return parse(text, { delimiter, relax_quotes: true, trim: true, record_delimiter: "\r" })[0];
  } catch (error) {
    if (error instanceof CsvError) return undefined;
    throw error;
  }
}

/** The CSV or TSV record that starts at this line. */
export function recordAt(lines: readonly string[], start: number, separator: string): DelimitedRecord {
  const line = lines[start] ?? "";
  const plain = line.split(separator).map((cell) => cell.trim());
  const opensQuote = plain.some((cell) => cell.startsWith('"'));
  for (let end = start + 1; opensQuote && end <= Math.min(lines.length, start + MAX_LINES_IN_RECORD); end++) {
    const cells = quotedCells(lines.slice(start, end).join("\n"), separator);
    if (cells) return { cells: cells.map((cell) => cell.trim()), end };
  }
  if (separator !== "\t" || !line.includes("\\")) return { cells: plain, end: start + 1 };
  // A client's --batch output escapes these, and quotes nothing.
  const cells = plain.map((cell) => cell.replace(/\\([nt0\\])/g, (_, letter) => ESCAPES[letter] ?? letter));
  return { cells, end: start + 1 };
}

export function holdsNumber(cells: readonly string[]): boolean {
  return cells.some((cell) => /^-?\d[\d.,]*$/.test(cell));
}

/** A header names a column that is known here, and holds no number. */
function isHeader(cells: readonly string[]): boolean {
  return cells.filter(Boolean).length > 1 && !holdsNumber(cells) && cells.some((cell) => meaningOf(cell));
}

/** The header that starts at this line, under the separator that gives it the most known columns. */
export function headerAt(lines: readonly string[], start: number): [string, DelimitedRecord] | undefined {
  const known = ({ cells }: DelimitedRecord): number => cells.filter((cell) => meaningOf(cell)).length;
  return SEPARATORS.filter((separator) => lines[start]?.includes(separator))
    .map((separator): [string, DelimitedRecord] => [separator, recordAt([lines[start] ?? ""], 0, separator)])
    .filter(([, record]) => isHeader(record.cells))
    .sort(([, a], [, b]) => known(b) - known(a))[0];
}
