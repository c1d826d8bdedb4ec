import { InputError } from "../../model/errors.js";
import { type Row, Sheet } from "./sheet.js";
import type { Table } from "./table.js";
import { lacksUnitIds, withUnitIds } from "./unit-ids.js";

/** An export's tables by what they tell, in the order given. A join may be in several lists. */
export interface Views {
  readonly all: readonly Sheet[];
  /** GV$OB_SERVERS. */
  readonly capacities: readonly Sheet[];
  /** DBA_OB_SERVERS. */
  readonly statuses: readonly Sheet[];
  /** DBA_OB_UNITS: RootService's books, with one row for a unit. */
  readonly booked: readonly Sheet[];
  /** GV$OB_UNITS: what servers report, with a row for each part of each copy. Also tables that could be either. */
  readonly reported: readonly Sheet[];
  readonly configs: readonly Sheet[];
  readonly pools: readonly Sheet[];
  readonly tenants: readonly Sheet[];
  readonly localities: readonly Sheet[];
  readonly memstores: readonly Sheet[];
  readonly zones: readonly Sheet[];
  readonly parameters: readonly Sheet[];
}

/** The two views of units, and the inner tables behind them. */
const BOOKS = /DBA_OB_UNITS|__all_unit\b/i;
const REPORTS = /V\$OB_UNITS|__all_virtual_unit\b/i;

function queryOf(sheet: Sheet): string {
  return sheet.table.query ?? "";
}

function hasServer(sheet: Sheet): boolean {
  return sheet.hasAny("SVR_IP", "OBSERVER");
}

/** Other views have an address and a STATUS too. Without the statement, the columns alone decide. */
function mayBeFrom(sheet: Sheet, view: RegExp): boolean {
  return !/\bfrom\b/i.test(queryOf(sheet)) || view.test(queryOf(sheet));
}

function everyStatusIn(sheet: Sheet, ...statuses: string[]): boolean {
  return sheet.has("STATUS") && sheet.rows.every((row) => statuses.includes(row.status() ?? ""));
}

/** Which view a table of units is from, if anything shows it. */
export function unitViewOf(sheet: Sheet): "booked" | "reported" | undefined {
  const [namesBooks, namesReports] = [BOOKS.test(queryOf(sheet)), REPORTS.test(queryOf(sheet))];
  if (namesBooks !== namesReports) return namesBooks ? "booked" : "reported";
  const hasUse = sheet.has("LOG_DISK_SIZE", "LOG_DISK_IN_USE") && !sheet.has("MEM_CAPACITY");
  if (namesReports || hasUse || sheet.has("ZONE_TYPE")) return "reported";
  if (
    sheet.hasAny("MIGRATE_FROM_SVR_IP", "UNIT_GROUP_ID", "UNIT_CONFIG_ID", "RESOURCE_POOL_ID", "RESOURCE_POOL_NAME")
  ) {
    return "booked";
  }
  if (sheet.rows.some((row) => row.status() === "NORMAL")) return "reported";
  const isUngranted = (row: Row): boolean => sheet.has("TENANT_ID") && row.id("TENANT_ID") === undefined;
  return sheet.rows.some((row) => row.status() === "ACTIVE" || isUngranted(row)) ? "booked" : undefined;
}

/** The conditions of a statement, but for those that only join two views. */
function conditionsOf(sheet: Sheet): string {
  const [conditions = ""] = /\b(where|having)\b.*?(?=\b(order|group)\s+by\b|$)/is.exec(queryOf(sheet)) ?? [];
  return conditions.replace(/\b[a-z]\w*\.`?\w+`?\s*=\s*[a-z]\w*\.`?\w+`?|\b(where|and)\b|[\s;()]|\\g/gi, " ").trim();
}

/** `tenants`: whole tenants or zones may be left out. `rows`: any row may be. */
export function filterOf(sheet: Sheet): "none" | "tenants" | "rows" {
  if (/\blimit\s+\d|(?<!G)V\$OB_/i.test(queryOf(sheet))) return "rows";
  const conditions = conditionsOf(sheet);
  if (conditions === "") return "none";
  return /svr_|unit_id|status|cpu|_size|_use/i.test(conditions) ? "rows" : "tenants";
}

function isOfUnits(sheet: Sheet): boolean {
  return sheet.has("UNIT_ID") && hasServer(sheet) && (mayBeFrom(sheet, BOOKS) || mayBeFrom(sheet, REPORTS));
}

/** Units without ids cannot be matched with those of another table, so they count only where no table has ids. */
function sheetsOf(tables: readonly Table[]): Sheet[] {
  const sheets = tables.map((table) => new Sheet(table));
  if (sheets.some((sheet) => isOfUnits(sheet) && sheet.rows.length > 0)) return sheets;
  const candidates = sheets.filter(lacksUnitIds);
  const best = candidates.findLast((sheet) => filterOf(sheet) === "none") ?? candidates.at(-1);
  return sheets.map((sheet) => (sheet === best ? withUnitIds(sheet) : sheet));
}

export function viewsOf(tables: readonly Table[]): Views {
  const all = sheetsOf(tables);
  const pick = (test: (sheet: Sheet) => boolean): Sheet[] => {
    const sheets = all.filter(test);
    const fault = sheets.find((sheet) => sheet.table.fault)?.table.fault;
    if (fault) throw new InputError(`${fault}; paste the whole table again, with no line wrapped or cut`);
    return sheets;
  };
  const units = pick(isOfUnits);
  const isPlain = (sheet: Sheet): boolean => !sheet.hasAny("UNIT_ID", "TENANT_ID");
  return {
    all,
    capacities: pick(
      (sheet) => hasServer(sheet) && sheet.hasAny("CPU_CAPACITY", "MEM_CAPACITY", "MEM_ASSIGNED", "LOG_DISK_CAPACITY"),
    ),
    statuses: pick(
      (sheet) =>
        hasServer(sheet) &&
        isPlain(sheet) &&
        mayBeFrom(sheet, /DBA_OB_SERVERS|__all_server\b/i) &&
        (sheet.has("STATUS", "STOP_TIME") || everyStatusIn(sheet, "ACTIVE", "INACTIVE", "DELETING")),
    ),
    booked: units.filter((sheet) => unitViewOf(sheet) === "booked"),
    reported: units.filter((sheet) => unitViewOf(sheet) !== "booked"),
    configs: pick((sheet) => sheet.has("UNIT_CONFIG_ID", "MEMORY_SIZE") && !sheet.has("UNIT_ID")),
    pools: pick((sheet) => sheet.has("RESOURCE_POOL_ID", "NAME") && !sheet.has("UNIT_ID")),
    tenants: pick((sheet) => sheet.has("TENANT_ID", "TENANT_NAME")),
    localities: pick((sheet) => sheet.has("LOCALITY") && sheet.hasAny("TENANT_ID", "TENANT_NAME")),
    memstores: pick((sheet) => sheet.has("MEMSTORE_USED", "MEMSTORE_LIMIT") && hasServer(sheet)),
    zones: pick(
      (sheet) => sheet.has("ZONE") && !hasServer(sheet) && isPlain(sheet) && everyStatusIn(sheet, "ACTIVE", "INACTIVE"),
    ),
    parameters: pick((sheet) => sheet.has("NAME", "VALUE")),
  };
}

/** Later tables win, column by column. Two rows of one table that disagree are an error. */
export function mergeRows<Key, Value extends object>(
  sheets: readonly Sheet[],
  read: (row: Row) => readonly [Key, Value],
  clash: (key: Key) => string,
): Map<Key, Value & { row: Row }> {
  const merged = new Map<Key, Value & { row: Row }>();
  for (const sheet of sheets) {
    const seen = new Map<Key, Value>();
    for (const row of sheet.rows) {
      const [key, value] = read(row);
      if (seen.has(key) && JSON.stringify(seen.get(key)) !== JSON.stringify(value)) throw row.error(clash(key));
      seen.set(key, value);
      const given = Object.fromEntries(Object.entries(value).filter(([, field]) => field !== undefined));
      merged.set(key, { ...value, ...merged.get(key), ...given, row });
    }
  }
  return merged;
}
