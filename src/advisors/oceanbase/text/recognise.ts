import { stripVTControlCharacters } from "node:util";
import { meaningOf } from "../columns.js";
import { headerAt } from "./delimited.js";
import { isPrompt } from "./statements.js";

const CLUSTER_FILE = /^\s*\{|^[ \t]*["']?(version|parameters|servers|units)["']?[ \t]*:/i;
const CLIENT_OUTPUT =
  /^\s*(\+-|\||\*{3}|ERROR \d|Empty set|select\b)|\S\t+\S|\b(svr.?ip|(unit|tenant|config|pool).id)\b/i;
const TABLE_EDGE = /^[\s>]*(\+-[-+]*\+|\*{3,} \d+\. row \*{3,}|\|(\s*:?-+:?\s*\|)+)\s*$/i;
/** Each line that could be a table's edge or its header. Searching for these spares a large cluster file the rest. */
const CANDIDATE = /^(?=[^\n\r]{0,2000}?(?:--|\*{3}|svr.?ip|observer|(?:unit|tenant|pool).id))[^\n\r]{1,2000}/gim;
const LINES_SAMPLED = 500;

function isHeader(line: string): boolean {
  const cells = /^\s*(#|- )|: /.test(line) ? [] : (headerAt([line], 0)?.[1].cells ?? []);
  return cells.filter((cell) => meaningOf(cell)).length > 1;
}

/** Whether a table stands anywhere in the text, whatever is around it. */
export function holdsTable(text: string): boolean {
  if (/^\s*\{/.test(text) && text.trimEnd().endsWith("}")) return false;
  for (const [found] of text.matchAll(CANDIDATE)) {
    const line = stripVTControlCharacters(found);
    if (TABLE_EDGE.test(line) || isHeader(line)) return true;
  }
  return false;
}

/** Tells what a SQL client or a spreadsheet wrote from a cluster file, even if it has no table that can be used. */
export function looksLikeExport(name: string, text: string): boolean {
  if (holdsTable(text)) return true;
  const lines = text.split(/\r\n?|\n/, LINES_SAMPLED).map((line) => line.slice(0, 2000));
  if (/\.(json|ya?ml)$/i.test(name) || lines.some((line) => CLUSTER_FILE.test(line))) return false;
  if (/\.[ct]sv$/i.test(name)) return true;
  return lines.some((line, index) => isPrompt(line) || CLIENT_OUTPUT.test(line) || headerAt(lines, index));
}
