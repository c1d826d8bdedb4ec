import { counted } from "../../../model/text.js";
import type { Table, TableRow } from "../table.js";

/** A table without its source and statement. `end` is the index of the first line after it. */
export type Printed = Pick<Table, "headings" | "rows"> & { end: number; fault?: { line: number; cause: string } };

const BORDER = /^\s*\+-[-+]*\+\s*$/;
const MARKDOWN_RULE = /^\s*\|(\s*:?-+:?\s*\|)+\s*$/;
const BOXED_ROW = /^\s*\|/;
const ROW_BANNER = /^\s*\*{3,} \d+\. row \*{3,}\s*$/i;
const FIELD = /^\s*(\S.*?):(?: (.*))?$/;

export function wrongWidth(cells: number, headings: number): string {
  return `this row has ${counted(cells, "value")} under ${counted(headings, "heading")}`;
}

function nextFilled(lines: readonly string[], from: number): number {
  let index = from;
  while (lines[index]?.trim() === "") index++;
  return index;
}

/** People edit transcripts, so bars need not line up. Only a cell that holds a bar needs the border's positions. */
function boxedCells(line: string, border: string, width?: number): string[] {
  const cells = line.trim().split("|").slice(1, -1);
  if (width === undefined || cells.length <= width) return cells.map((cell) => cell.trim());
  const bars = [...border.matchAll(/\+/g)].map((match) => match.index);
  if (bars.length === 0 || bars.some((position) => line[position] !== "|")) return cells;
  return bars.slice(1).map((position, index) => line.slice((bars[index] ?? 0) + 1, position).trim());
}

/** A client's boxed table, or the same in Markdown, if one starts at this line. */
export function boxedAt(lines: readonly string[], start: number): Printed | undefined {
  const headingAt = BORDER.test(lines[start] ?? "") ? nextFilled(lines, start + 1) : start;
  if (!BOXED_ROW.test(lines[headingAt] ?? "")) return undefined;
  const ruleAt = nextFilled(lines, headingAt + 1);
  const rule = lines[ruleAt] ?? "";
  const isBoxed = BORDER.test(rule);
  if (!isBoxed && !MARKDOWN_RULE.test(rule)) return undefined;
  const table: Printed = { headings: boxedCells(lines[headingAt] ?? "", rule), rows: [], end: ruleAt + 1 };
  const next = (from: number): number => (isBoxed ? nextFilled(lines, from) : from);
  let index = next(ruleAt + 1);
  for (; BOXED_ROW.test(lines[index] ?? ""); index = next(index + 1)) {
    const cells = boxedCells(lines[index] ?? "", rule, table.headings.length);
    if (cells.length === table.headings.length) table.rows.push({ line: index + 1, cells });
    else table.fault ??= { line: index + 1, cause: wrongWidth(cells.length, table.headings.length) };
  }
  const isClosed = BORDER.test(lines[index] ?? "");
  if (isBoxed && !isClosed) {
    table.fault ??= { line: Math.min(index + 1, lines.length), cause: "the table stops before its closing border" };
  }
  return { ...table, end: isClosed ? index + 1 : index };
}

/** What `\G` prints, if it starts at this line. */
export function verticalAt(lines: readonly string[], start: number): Printed | undefined {
  if (!ROW_BANNER.test(lines[start] ?? "")) return undefined;
  const records: { line: number; names: string[]; cells: string[] }[] = [];
  let end = start;
  for (let index = start; index < lines.length; index = nextFilled(lines, index + 1)) {
    const line = lines[index] ?? "";
    const record = records.at(-1);
    if (ROW_BANNER.test(line)) {
      if (record && line.includes(" 1. ")) break;
      records.push({ line: index + 1, names: [], cells: [] });
    } else {
      const [, name, value = ""] = FIELD.exec(line) ?? [];
      const isFull = records.length > 1 && record?.names.length === records[0]?.names.length;
      if (name === undefined || isFull || /[>;]|^(select|show|error)\s/i.test(name)) break;
      record?.names.push(name);
      record?.cells.push(value.trim());
    }
    end = index + 1;
  }
  const headings = records[0]?.names ?? [];
  const odd = records.find(({ names }) => names.join("\n") !== headings.join("\n"));
  const rows = records.map(({ line, cells }): TableRow => ({ line, cells }));
  return { headings, rows, end, fault: odd && { line: odd.line, cause: "this row's columns differ from the first's" } };
}
