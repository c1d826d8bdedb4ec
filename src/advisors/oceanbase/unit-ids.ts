// The most widely copied queries on units leave UNIT_ID out. A server holds one unit of a tenant, so that pair will do.
import { type Row, Sheet } from "./sheet.js";

/** Far above the ids that a cluster reaches, so that none is taken for a real one. */
export const FIRST_MADE_UP_ID = 900_000_001;

export function isMetaRow(row: Row): boolean {
  const id = row.id("TENANT_ID");
  return id === undefined ? /^META\$/i.test(row.text("TENANT_NAME") ?? "") : id > 1000 && id % 2 === 1;
}

export function lacksUnitIds(sheet: Sheet): boolean {
  return (
    !sheet.has("UNIT_ID") &&
    sheet.has("MEMORY_SIZE") &&
    sheet.hasAny("MIN_CPU", "MAX_CPU") &&
    sheet.hasAny("SVR_IP", "OBSERVER") &&
    sheet.hasAny("TENANT_ID", "TENANT_NAME")
  );
}

/** The id of the user tenant that a row is about, if the row shows it. */
function userIdIn(row: Row): number | undefined {
  const id = row.id("TENANT_ID");
  if (!isMetaRow(row)) return id;
  return id === undefined ? Number(row.text("TENANT_NAME")?.slice("META$".length)) : id + 1;
}

/**
 * The table with a number for each unit, which its META row shares. A META row that nothing ties to its tenant's name
 * gets a number of its own, and so counts for nothing: the share is then added by OceanBase's rule.
 */
export function withUnitIds(sheet: Sheet): Sheet {
  const ids = new Map<string, number>();
  const rows = sheet.table.rows.map(({ line, cells }, index) => {
    const row = sheet.rows[index] as Row;
    const key = `${row.address()} ${userIdIn(row) ?? row.text("TENANT_NAME") ?? `row ${index}`}`;
    if (!ids.has(key)) ids.set(key, FIRST_MADE_UP_ID + ids.size);
    return { line, cells: [String(ids.get(key)), ...cells] };
  });
  return new Sheet({ ...sheet.table, headings: ["UNIT_ID", ...sheet.table.headings], rows, hasMadeUpIds: true });
}
