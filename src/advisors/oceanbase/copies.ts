import { metaLogDisk, metaMemory, wholeBytes } from "./meta.js";
import { type Assumptions, lacking } from "./queries.js";
import type { Amounts, Servers } from "./servers.js";
import type { Row, Sheet } from "./sheet.js";
import { SYS_TENANT, type Tenants } from "./tenants.js";
import { isMetaRow } from "./unit-ids.js";
import { filterOf, unitViewOf } from "./views.js";

/** The id under which some versions list the sys tenant of a server that has no sys unit. */
const HIDDEN_SYS_UNIT_ID = 1000;

export type CopyState = "normal" | "arriving" | "leaving" | "lingering" | "broken";

/** What one server reports of one unit in GV$OB_UNITS: its user row and its META row together. */
export interface Copy {
  readonly id: number;
  readonly server: string;
  readonly tenant?: string;
  readonly state: CopyState;
  readonly size: Partial<Amounts>;
  readonly row: Row;
  /** How the size was found, if not by adding exact rows. */
  readonly guess?: "metaAdded" | "unrounded" | "takenAsWhole";
}

interface Parts {
  readonly id: number;
  readonly server: string;
  user?: Row;
  meta?: Row;
}

function stateIn(row: Row): CopyState {
  const status = row.status() ?? "NORMAL";
  if (/^MIGRAT(E|ING) IN$/.test(status)) return "arriving";
  if (/^MIGRAT(E|ING) OUT$/.test(status)) return "leaving";
  if (/DELETING$|^WAIT GC/.test(status)) return "lingering";
  return status === "NORMAL" || status === "ACTIVE" ? "normal" : "broken";
}

export function sizeIn(row: Row): Partial<Amounts> {
  return {
    milliCpu: row.milliCpu("MIN_CPU"),
    maxMilliCpu: row.milliCpu("MAX_CPU"),
    memory: row.size("MEMORY_SIZE")?.bytes,
    logDisk: row.size("LOG_DISK_SIZE")?.bytes,
  };
}

/** A later table replaces what earlier ones said of the same units, and a whole one replaces everything. */
function partsIn(sheets: readonly Sheet[], servers: Servers): Parts[] {
  const latest = new Map<string, Row[]>();
  for (const sheet of sheets) {
    if (sheet.table.query !== undefined && filterOf(sheet) === "none") latest.clear();
    for (const row of sheet.rows) {
      const key = `${row.id("UNIT_ID")} ${isMetaRow(row)}`;
      const earlier = latest.get(key);
      if (earlier?.[0]?.sheet === sheet) earlier.push(row);
      else latest.set(key, [row]);
    }
  }
  const parts = new Map<string, Parts>();
  for (const row of [...latest.values()].flat()) {
    const isSys = row.id("TENANT_ID") === 1;
    const id = row.required("UNIT_ID", row.id("UNIT_ID") ?? (isSys ? HIDDEN_SYS_UNIT_ID : undefined));
    if (isSys && (id === HIDDEN_SYS_UNIT_ID || id === 0)) continue;
    const server = row.required("SVR_IP", servers.addressIn(row));
    const entry = parts.get(`${id} ${server}`) ?? { id, server };
    const part = isMetaRow(row) ? "meta" : "user";
    const twin = entry[part];
    if (
      twin &&
      JSON.stringify([sizeIn(twin), twin.id("TENANT_ID")]) !== JSON.stringify([sizeIn(row), row.id("TENANT_ID")])
    ) {
      throw row.error(`unit ${id} on ${server} is also at ${twin.place}, with different values`);
    }
    parts.set(`${id} ${server}`, { ...entry, [part]: row });
  }
  return [...parts.values()];
}

function joined(user: Row, meta: Row | undefined): Partial<Amounts> {
  const [userMemory, userLog] = [user.size("MEMORY_SIZE"), user.size("LOG_DISK_SIZE")];
  const logDisk = (likely?: number): number | undefined =>
    userLog && wholeBytes(metaLogDisk, userLog, meta?.size("LOG_DISK_SIZE"), likely);
  // The log disk is three times the memory unless someone chose otherwise, so each settles a doubt about the other.
  const third = logDisk() && Math.round((logDisk() ?? 0) / 3);
  const memory = userMemory && wholeBytes(metaMemory, userMemory, meta?.size("MEMORY_SIZE"), meta ? undefined : third);
  return { ...sizeIn(user), memory, logDisk: logDisk(memory && 3 * memory) };
}

function copyOf({ id, server, user, meta }: Parts, tenants: Tenants, addsMeta: boolean): Copy[] {
  // Ballast's own tenants have no META companion, so an odd id with a CPU is a whole unit.
  const row = user ?? (meta?.milliCpu("MIN_CPU") === undefined ? undefined : meta);
  if (!row) return [];
  const tenant = tenants.nameIn(row);
  const isSplit = user !== undefined && tenant !== SYS_TENANT;
  const joins = isSplit && (meta !== undefined || addsMeta);
  const used = [user, meta].map((part) => part?.size("DATA_DISK_IN_USE")?.bytes ?? 0);
  const dataDisk = row.sheet.has("DATA_DISK_CAPACITY") ? undefined : used.reduce((sum, bytes) => sum + bytes);
  const copy = {
    id,
    server,
    tenant,
    row,
    state: stateIn(row),
    size: { ...(joins ? joined(row, meta) : sizeIn(row)), dataDisk },
  };
  if (!isSplit) return [copy];
  if (!meta) return [{ ...copy, guess: addsMeta ? "metaAdded" : "takenAsWhole" }];
  return [row.size("MEMORY_SIZE")?.stepBytes ? { ...copy, guess: "unrounded" } : copy];
}

/** Rows without a META row are either the user's part or the whole unit. MEM_ASSIGNED tells which. */
function metaIsMissing(withMeta: readonly Copy[], servers: Servers): boolean {
  const totals = new Map<string, number>();
  for (const { server, size } of withMeta) totals.set(server, (totals.get(server) ?? 0) + (size.memory ?? 0));
  const guessed = withMeta.filter((copy) => copy.guess === "metaAdded");
  return guessed.every(({ server, row }) => {
    if (/\bsum\s*\(\s*(\w+\.)?memory_size/i.test(row.sheet.table.query ?? "")) return false;
    const assigned = servers.live.get(server)?.assigned.memory;
    // Half of the smallest META share: more than rounding explains.
    if (assigned !== undefined) return (totals.get(server) ?? 0) < assigned + metaMemory(0) / 2;
    return (
      row.sheet.hasAny("LOG_DISK_IN_USE", "ZONE_TYPE", "STATUS") ||
      (row.sheet.table.query !== undefined && unitViewOf(row.sheet) === "reported")
    );
  });
}

export function copiesIn(sheets: readonly Sheet[], servers: Servers, tenants: Tenants): Copy[] {
  const nameless = sheets.find((sheet) => !sheet.hasAny("TENANT_ID", "TENANT_NAME"));
  if (nameless) throw lacking(`${nameless.place}: the units have no TENANT_ID`, "GV$OB_UNITS");
  const parts = partsIn(sheets, servers);
  const withMeta = parts.flatMap((each) => copyOf(each, tenants, true));
  return metaIsMissing(withMeta, servers) ? withMeta : parts.flatMap((each) => copyOf(each, tenants, false));
}

/** `copies` are those whose sizes count, for want of a row in DBA_OB_UNITS. */
export function noteGuesses(copies: readonly Copy[], assumptions: Assumptions): void {
  const messages = {
    metaAdded:
      "have no META row that is known to be theirs, so META's share of memory and log disk was added by OceanBase's rule",
    unrounded: "are printed rounded, so each was taken as the round size that splits into its META and user rows",
    takenAsWhole: "have no META row, and their sizes were taken as whole",
  };
  for (const [guess, message] of Object.entries(messages)) {
    const ids = new Set(copies.filter((copy) => copy.guess === guess).map((copy) => copy.id));
    assumptions.addFor(
      [...ids].sort((a, b) => a - b),
      (names) => `Units ${names} ${message}.`,
      "DBA_OB_UNITS",
    );
  }
}
