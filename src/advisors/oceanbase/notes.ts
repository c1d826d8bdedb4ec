import { BYTES_PER_MB, formatBytes, formatCpu } from "../../model/quantities.js";
import { counted } from "../../model/text.js";
import type { Account } from "./accounts.js";
import type { Assumptions, Settings } from "./queries.js";
import type { LiveServer, Servers } from "./servers.js";
import { defaultsBeside } from "./settings.js";
import type { Sheet } from "./sheet.js";
import { type SkippedTable, skippedOf } from "./skipped.js";
import { SYS_TENANT, type Tenants } from "./tenants.js";
import { FIRST_MADE_UP_ID } from "./unit-ids.js";
import type { Holding } from "./units.js";
import type { Views } from "./views.js";

/** Under half of the smallest META share, and above what rounding to hundredths of a GB leaves. */
const ROUNDING_BYTES = 64 * BYTES_PER_MB;

/** How many of the units an export lists. `some`: whole tenants count only as reserved room. `none`: no move can be checked. */
export type Coverage = "all" | "some" | "none";

export interface CountedTable {
  readonly view: string;
  readonly place: string;
  readonly rows: number;
  readonly columns: readonly string[];
}

const VIEW_NAMES = {
  capacities: "GV$OB_SERVERS",
  statuses: "DBA_OB_SERVERS",
  booked: "DBA_OB_UNITS",
  reported: "GV$OB_UNITS",
  configs: "DBA_OB_UNIT_CONFIGS",
  pools: "DBA_OB_RESOURCE_POOLS",
  tenants: "DBA_OB_TENANTS",
  localities: "DBA_OB_TENANTS",
  memstores: "GV$OB_MEMSTORE",
  zones: "DBA_OB_ZONES",
  parameters: "parameters",
} as const;

function usedSheets(views: Views): Map<Sheet, string> {
  const used = new Map<Sheet, string>();
  for (const [kind, view] of Object.entries(VIEW_NAMES)) {
    for (const sheet of views[kind as keyof typeof VIEW_NAMES]) {
      if (!used.has(sheet) && sheet.counted().length > 0) used.set(sheet, view);
    }
  }
  return used;
}

export function countedIn(views: Views): CountedTable[] {
  return [...usedSheets(views)].map(([sheet, view]) => ({
    view,
    place: sheet.place,
    rows: sheet.rows.length,
    columns: sheet.counted().map(({ label }) => label),
  }));
}

export function skippedIn(views: Views): SkippedTable[] {
  const used = usedSheets(views);
  return views.all.filter((sheet) => sheet.rows.length > 0 && !used.has(sheet)).map(skippedOf);
}

/** Whether the server says that it has given out more CPU or memory than the listed units take. */
export function unexplained(account: Account | undefined): boolean {
  return account !== undefined && (account.excess.milliCpu > 0 || account.excess.memory > ROUNDING_BYTES);
}

export function noteTables(views: Views, assumptions: Assumptions): void {
  for (const [sheet, view] of usedSheets(views)) {
    const { statedRows = sheet.rows.length } = sheet.table;
    if (statedRows !== sheet.rows.length) {
      assumptions.add(`${sheet.place} has ${counted(sheet.rows.length, "row")}, though its footer says ${statedRows}.`);
    }
    if (sheet.table.hasMadeUpIds) {
      const numbering = `so they are told apart by tenant and server, numbered from ${FIRST_MADE_UP_ID}, and never moved`;
      assumptions.add(`The units at ${sheet.place} have no UNIT_ID, ${numbering}.`, "DBA_OB_UNITS");
    }
    if (!sheet.counted().some(({ isRounded }) => isRounded)) continue;
    if (view !== "GV$OB_SERVERS" && view !== "DBA_OB_UNITS" && view !== "GV$OB_UNITS") continue;
    assumptions.add(`Sizes at ${sheet.place} are rounded, so a fit within their last digit is uncertain.`, view);
  }
  for (const kind of ["capacities", "booked", "reported"] as const) {
    const places = views[kind].length > 1 ? views[kind].map((sheet) => sheet.place) : [];
    assumptions.addFor(
      places,
      (names) => `${VIEW_NAMES[kind]} is at ${names}: where they overlap, the later one counts.`,
    );
  }
}

export function noteUnits(
  holdings: readonly Holding[],
  listed: Coverage,
  tenants: Tenants,
  assumptions: Assumptions,
): void {
  const note = (describe: (holding: Holding) => string | false | undefined, message: string): void =>
    assumptions.addFor(
      holdings.flatMap((holding) => describe(holding) || []),
      (names) => `${message}: ${names}.`,
    );
  if (listed !== "all") {
    assumptions.add(
      "Not every unit is listed. The others count through *_ASSIGNED, and are never moved.",
      "DBA_OB_UNITS",
    );
  }
  note(
    ({ id, server, migratingTo }) => migratingTo && `unit ${id} from ${server} to ${migratingTo}`,
    "Migrating, so counted on both servers and left alone",
  );
  note(
    ({ id, server, isLeftover }) => isLeftover && `unit ${id} on ${server}`,
    "Being deleted or collected, and still counted as taken",
  );
  note(
    ({ id, tenant, heldBecause }) =>
      tenant !== SYS_TENANT && id < FIRST_MADE_UP_ID && heldBecause && `unit ${id} (${heldBecause})`,
    "Left alone",
  );
  note(({ id, tenant }) => tenant === undefined && `unit ${id}`, "Of ungranted pools, so counted on top of *_ASSIGNED");
  assumptions.addFor(tenants.unnamed(), (ids) => `Tenants ${ids} go by their ids.`, "DBA_OB_TENANTS");
}

function describeExcess(address: string, { excess }: Account): string {
  const amounts = [
    excess.milliCpu > 0 && `${formatCpu(excess.milliCpu)} CPU`,
    excess.maxMilliCpu > excess.milliCpu && `${formatCpu(excess.maxMilliCpu)} max CPU`,
    excess.memory >= BYTES_PER_MB && `${formatBytes(excess.memory)} memory`,
    excess.logDisk >= BYTES_PER_MB && `${formatBytes(excess.logDisk)} log disk`,
  ].filter(Boolean);
  return amounts.length > 0 ? `${address} (${amounts.join(", ")})` : "";
}

export function noteServers(
  servers: Servers,
  accounts: ReadonlyMap<string, Account>,
  given: Partial<Settings>,
  assumptions: Assumptions,
): void {
  const [live, listed] = [[...servers.live], [...servers.listed]];
  const without = (value: (server: LiveServer) => unknown, column: string, result: string): void => {
    const addresses = live.filter(([, server]) => value(server) === undefined).map(([address]) => address);
    const where = (names: string): string => (addresses.length < live.length ? ` for ${names}` : "");
    assumptions.addFor(addresses, (names) => `There is no ${column}${where(names)}, so ${result}.`, "GV$OB_SERVERS");
  };
  const excesses = [...accounts].map(([address, account]) => describeExcess(address, account)).filter(Boolean);
  assumptions.addFor(excesses, (names) => `What *_ASSIGNED shows beyond the listed units is taken: ${names}.`);
  without(({ capacity }) => capacity.logDisk, "LOG_DISK_CAPACITY", "log disk is not checked");
  without(
    ({ capacity }) => capacity.maxMilliCpu ?? given.resource_hard_limit,
    "CPU_CAPACITY_MAX",
    "resource_hard_limit is taken as 100",
  );
  without(({ assigned }) => assigned.memory, "MEM_ASSIGNED", "the listed units are taken to be all");
  const silent = [...accounts.keys()].filter((address) => !servers.live.has(address));
  const isUnexplained = silent.some((address) => !servers.listed.has(address));
  assumptions.addFor(
    silent,
    (names) => `Absent from GV$OB_SERVERS, so taken as down: ${names}.`,
    isUnexplained ? "DBA_OB_SERVERS" : undefined,
  );
  const leftOut = listed.filter(([address]) => !accounts.has(address)).map(([address]) => address);
  assumptions.addFor(leftOut, (names) => `Left out, since their capacity is not shown: ${names}.`, "GV$OB_SERVERS");
  const stopped = listed.filter(([, server]) => server.isStopped).map(([address]) => address);
  assumptions.addFor(stopped, (names) => `Stopped, which does not keep units off them: ${names}.`);
  const unlisted = live.filter(([address]) => !servers.listed.has(address)).map(([address]) => address);
  assumptions.addFor(
    unlisted,
    (names) => `${listed.length > 0 ? `Servers ${names} are` : "Every server is"} active and takes units.`,
    "DBA_OB_SERVERS",
  );
  if (given.enable_sys_unit_standalone)
    assumptions.add("enable_sys_unit_standalone is on, so servers with a sys unit count as blocked.");
  const defaults = defaultsBeside(given);
  if (defaults.length > 0)
    assumptions.add(`Parameters that are not shown have their defaults: ${defaults.join(", ")}.`, "parameters");
}
