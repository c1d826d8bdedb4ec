import { stripVTControlCharacters } from "node:util";
import { InputError } from "../../../model/errors.js";
import { MAX_LINE_LENGTH, MAX_ROWS, NULL, type Table } from "../table.js";
import { headerAt, holdsNumber, recordAt } from "./delimited.js";
import { boxedAt, verticalAt, wrongWidth } from "./printed.js";
import { isPrompt, Statements } from "./statements.js";

const FOOTER = /^\s*(\d+) rows? in set/;

function isNumeric(cell: string | undefined): boolean {
  return /^-?\d[\d., ]*$/.test(cell ?? "");
}

/** Prose and YAML hold separators too. Unlike a row, even a broken one, they do not have the shape of the first row. */
function isUnlike(cells: readonly string[], first: readonly string[]): boolean {
  const [lead = "", firstLead = ""] = [cells[0], first[0]];
  const startsWithWords = /\s/.test(lead) && !/\s/.test(firstLead);
  const numbers = cells.filter((cell, index) => isNumeric(first[index]) && !NULL.test(cell));
  const hasNoNumber = numbers.length > 0 && !numbers.some((cell) => /^-?\d\S*$/.test(cell) || isNumeric(cell));
  if (cells.length !== first.length) return startsWithWords || hasNoNumber;
  return hasNoNumber && (startsWithWords || (/^\d/.test(firstLead) && !/^\d/.test(lead) && !NULL.test(lead)));
}

/** Reads a file line by line. Whatever is no table is taken for statements, prompts and prose. */
class Scanner {
  readonly tables: Table[] = [];
  private readonly statements = new Statements();
  /** CSV and TSV have no closing line, so such a table takes rows until another begins. */
  private open: { table: Table; separator: string } | undefined;

  constructor(
    private readonly source: string,
    private readonly lines: readonly string[],
  ) {}

  /** Each of these returns the index of the next line to read, or nothing if the line is not of its kind. */
  step(index: number): number {
    if (this.lines[index]?.trim() === "") return index + 1;
    return this.printed(index) ?? this.row(index) ?? this.header(index) ?? this.prose(index);
  }

  private add(index: number, headings: readonly string[], rows: Table["rows"]): Table {
    const table = { source: this.source, line: index + 1, headings, rows, query: this.statements.take(headings) };
    this.tables.push(table);
    return table;
  }

  private printed(index: number): number | undefined {
    const printed = boxedAt(this.lines, index) ?? verticalAt(this.lines, index);
    if (!printed) return undefined;
    const { headings, rows, fault, end } = printed;
    this.add(index, headings, rows).fault = fault && `${this.source}:${fault.line}: ${fault.cause}`;
    this.open = undefined;
    return end;
  }

  private header(index: number): number | undefined {
    const line = this.lines[index] ?? "";
    const [separator, header] = headerAt(this.lines, index) ?? [];
    if (separator === undefined || !header || isPrompt(line) || /\bselect\s/i.test(line)) return undefined;
    if (this.statements.isOpen) {
      const below = recordAt(this.lines, index + 1, separator).cells;
      if (below.length !== header.cells.length || !below.some((cell) => /^\d+$/.test(cell))) return undefined;
    }
    this.open = { table: this.add(index, header.cells, []), separator };
    return index + 1;
  }

  private row(index: number): number | undefined {
    const line = this.lines[index] ?? "";
    if (!this.open || isPrompt(line) || /^\s*(#|--|(select|show)\s)/i.test(line)) return undefined;
    const { table, separator } = this.open;
    const { cells, end } = recordAt(this.lines, index, separator);
    const filled = cells.findLastIndex(Boolean) + 1;
    if (filled === 0) return end;
    // A title or a remark fills one cell. So does a row that was cut short, but that starts with a number.
    if (cells.filter(Boolean).length === 1 && !/^\d\S*$/.test(cells[0] ?? "")) return undefined;
    if (!holdsNumber(cells) && (this.statements.isOpen || headerAt(this.lines, index))) return undefined;
    if (isUnlike(cells, table.rows[0]?.cells ?? cells)) return undefined;
    const width = table.headings.findLastIndex(Boolean) + 1;
    if (cells.length >= width && filled <= table.headings.length) table.rows.push({ line: index + 1, cells });
    else table.fault ??= `${this.source}:${index + 1}: ${wrongWidth(cells.length, width)}`;
    return end;
  }

  private prose(index: number): number {
    const line = this.lines[index] ?? "";
    const [last, stated] = [this.tables.at(-1), FOOTER.exec(line)?.[1]];
    if (last && stated !== undefined) last.statedRows ??= Number(stated);
    this.statements.read(line);
    return index + 1;
  }
}

/** Every table in a transcript, a TSV file or a CSV file. `source` is how messages refer to the file. */
export function tablesIn(source: string, text: string): Table[] {
  // A recorded terminal adds colour codes, a web page no-break spaces, and `cat` each file's BOM.
  const plain = stripVTControlCharacters(text).replaceAll("\uFEFF", "").replaceAll("\u00A0", " ");
  // A quoted mail or forum post has a mark before each line.
  const lines = plain
    .normalize()
    .split(/\r\n?|\n/)
    .map((line) => line.replace(/^(> ?)+/, ""));
  const tooLong = lines.findIndex((line) => line.length > MAX_LINE_LENGTH);
  if (tooLong >= 0) throw new InputError(`${source}:${tooLong + 1}: longer than ${MAX_LINE_LENGTH} characters`);
  const scanner = new Scanner(source, lines);
  for (let index = 0; index < lines.length; ) {
    index = scanner.step(index);
    if ((scanner.tables.at(-1)?.rows.length ?? 0) > MAX_ROWS) {
      throw new InputError(`${source}: a table has more than the limit of ${MAX_ROWS} rows`);
    }
  }
  return scanner.tables;
}
