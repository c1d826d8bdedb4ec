import { counted } from "../../model/text.js";
import { someOf } from "./queries.js";
import type { Sheet } from "./sheet.js";
import { lacksUnitIds } from "./unit-ids.js";

/** A table that had no part in the answer. */
export interface SkippedTable {
  readonly place: string;
  readonly rows: number;
  readonly because: string;
}

const hasServer = (sheet: Sheet): boolean => sheet.hasAny("SVR_IP", "OBSERVER");
const hasUnitSize = (sheet: Sheet): boolean => sheet.hasAny("MEMORY_SIZE", "LOG_DISK_SIZE", "MIN_CPU", "MAX_CPU");

/** The first that holds is given. */
const REASONS: readonly (readonly [holds: (sheet: Sheet) => boolean, because: string])[] = [
  [lacksUnitIds, "it has no UNIT_ID, and another table lists the units"],
  [(sheet) => sheet.has("UNIT_ID") && !hasServer(sheet), "its units have no SVR_IP"],
  [(sheet) => sheet.has("UNIT_ID"), "it is from neither DBA_OB_UNITS nor GV$OB_UNITS, or it has no sizes"],
  [(sheet) => sheet.hasAny("CPU_CAPACITY", "MEM_CAPACITY") && !hasServer(sheet), "its capacities have no SVR_IP"],
  [(sheet) => sheet.hasAny("CPU_CAPACITY", "MEM_CAPACITY"), "its servers have no SVR_PORT"],
  [(sheet) => hasUnitSize(sheet) && !hasServer(sheet), "its sizes have no SVR_IP, so they belong to no server"],
  [hasUnitSize, "a unit needs a UNIT_ID, or else a tenant, MEMORY_SIZE and a CPU"],
];

export function skippedOf(sheet: Sheet): SkippedTable {
  const unknown = `it is no view that Ballast needs, or its headings (${someOf(sheet.table.headings)}) are aliases, which take the statement above the table`;
  const because = REASONS.find(([holds]) => holds(sheet))?.[1] ?? unknown;
  return { place: sheet.place, rows: sheet.rows.length, because };
}

export function describeSkipped({ place, rows, because }: SkippedTable): string {
  return `${counted(rows, "row")} at ${place}: ${because}.`;
}
