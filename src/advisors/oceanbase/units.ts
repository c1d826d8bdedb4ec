import { InputError } from "../../model/errors.js";
import { type Copy, copiesIn, noteGuesses, sizeIn } from "./copies.js";
import { type Pool, Pools } from "./pools.js";
import { type Assumptions, lacking } from "./queries.js";
import type { Amounts, Servers } from "./servers.js";
import type { Row, Sheet } from "./sheet.js";
import { SYS_TENANT, SYS_TENANT_ID, type Tenants } from "./tenants.js";
import { filterOf, mergeRows, type Views } from "./views.js";

export const LOG_DISK_PER_MEMORY = 3;
export const HELD_AS_SYS = "it is the sys tenant's";

/** A unit in exact bytes, or a copy of one that only takes up room until it is collected. */
export interface Holding {
  readonly id: number;
  readonly tenant?: string;
  readonly pool?: string;
  readonly zone?: string;
  readonly server: string;
  readonly migratingTo?: string;
  readonly size: Amounts;
  readonly isLeftover: boolean;
  /** Why no plan may move it. */
  readonly heldBecause?: string;
  /** A leftover that RootService's books still list, since its tenant's UNIT_NUM is being lowered. */
  readonly isDeleting?: boolean;
  readonly groupId?: number;
  readonly origin: Pool;
  /** The sizes that the export does not show, and that were guessed. */
  readonly guessed: readonly (keyof Amounts)[];
  readonly row: Row;
}

type Draft = Omit<Holding, "size" | "isLeftover" | "origin" | "guessed"> & { origin?: Pool } & {
  size: Partial<Amounts>;
  isLeftover?: boolean;
};

/** A row of DBA_OB_UNITS. Null is the view's NULL, which a later table may put in place of a value. */
interface Booking extends Partial<Amounts> {
  readonly server: string;
  readonly from?: string | null;
  readonly tenant?: string | null;
  readonly pool?: string;
  readonly poolId?: number;
  readonly configId?: number;
  readonly configName?: string;
  readonly groupId?: number;
  readonly zone?: string;
  readonly status?: string;
}

function isSys(row: Row): boolean {
  return row.sheet.has("TENANT_ID") ? row.id("TENANT_ID") === SYS_TENANT_ID : row.text("TENANT_NAME") === SYS_TENANT;
}

/**
 * A table without a sys row was filtered, or taken inside a user tenant, even if no statement shows it.
 * Only the sys tenant has the DBA views, so there the statement is enough: Ballast's own port has no sys unit.
 */
export function isWhole(sheet: Sheet): boolean {
  const isFromSys = sheet.rows.length > 0 && /DBA_OB_(UNITS|RESOURCE_POOLS)/i.test(sheet.table.query ?? "");
  return filterOf(sheet) === "none" && (isFromSys || sheet.rows.some(isSys));
}

function bookingsIn(views: Views, servers: Servers, tenants: Tenants): Map<number, Booking & { row: Row }> {
  const read = (row: Row): [number, Booking] => [
    row.required("UNIT_ID", row.id("UNIT_ID")),
    {
      server: row.required("SVR_IP", servers.addressIn(row)),
      from: row.sheet.has("MIGRATE_FROM_SVR_IP") ? (servers.addressIn(row, "MIGRATE_FROM_") ?? null) : undefined,
      tenant: row.sheet.hasAny("TENANT_ID", "TENANT_NAME") ? (tenants.nameIn(row) ?? null) : undefined,
      pool: row.text("RESOURCE_POOL_NAME"),
      poolId: row.id("RESOURCE_POOL_ID"),
      configId: row.id("UNIT_CONFIG_ID"),
      configName: row.text("UNIT_CONFIG_NAME"),
      groupId: row.id("UNIT_GROUP_ID"),
      zone: row.text("ZONE"),
      status: row.status(),
      ...sizeIn(row),
    },
  ];
  const bookings = mergeRows(views.booked, read, (id) => `unit ${id} is listed twice, with different values`);
  const newest = views.booked.findLastIndex((sheet) => sheet.table.query !== undefined && isWhole(sheet));
  for (const [id, { row }] of bookings) if (views.booked.indexOf(row.sheet) < newest) bookings.delete(id);
  return bookings;
}

function leftover(copy: Copy): Draft {
  return { ...copy, isLeftover: true };
}

/** The views are read at different moments. A pool may be granted in between, but a unit never changes tenants. */
function tenantOf(id: number, { tenant, row }: Booking & { row: Row }, own: readonly Copy[]): string | undefined {
  const copy = own.find(({ state }) => state !== "lingering");
  if (tenant === undefined && !copy) throw lacking(`${row.place}: unit ${id} has no TENANT_ID`, "DBA_OB_UNITS");
  if (tenant && copy && copy.tenant !== tenant) {
    const cause = `unit ${id} is tenant ${tenant}'s here and tenant ${copy.tenant}'s at ${copy.row.place}`;
    throw new InputError(`${row.place}: ${cause}; export all the views from one cluster, at one time`);
  }
  return tenant ?? copy?.tenant;
}

/** A unit that RootService's books list. Its copies add the data size, and any that are elsewhere still take room. */
function fromBooks(id: number, booking: Booking & { row: Row }, copies: readonly Copy[]): Draft[] {
  const { row, zone, pool, poolId, configId, configName, groupId, from } = booking;
  const arriving = copies.find((copy) => copy.state === "arriving" && copy.server !== booking.server);
  const leaving = copies.find((copy) => copy.state === "leaving" && copy.server !== booking.server);
  const source = from === undefined ? leaving?.server : from;
  const [server, migratingTo] = source ? [source, booking.server] : [booking.server, arriving?.server];
  const own = copies.filter((copy) => copy.server === server || copy.server === migratingTo);
  const reported = own[0]?.size;
  const tenant = tenantOf(id, booking, own);
  const size = {
    milliCpu: booking.milliCpu ?? reported?.milliCpu,
    maxMilliCpu: booking.maxMilliCpu ?? reported?.maxMilliCpu,
    memory: booking.memory ?? reported?.memory,
    logDisk: booking.logDisk ?? reported?.logDisk,
    dataDisk: own.reduce((most, copy) => Math.max(most, copy.size.dataDisk ?? 0), 0),
  };
  const heldBecause = own.some((copy) => copy.state === "broken") ? "its STATUS is not NORMAL" : undefined;
  const origin = { id: poolId, name: pool, configId, configName };
  const unit = { id, tenant, origin, groupId, zone, server, migratingTo, size, row, heldBecause };
  const others = copies.filter((copy) => !own.includes(copy)).map(leftover);
  if (booking.status !== "DELETING") return [unit, ...others];
  const ends = migratingTo === undefined ? [server] : [server, migratingTo];
  return [
    ...ends.map((end) => ({ ...unit, server: end, migratingTo: undefined, isLeftover: true, isDeleting: true })),
    ...others,
  ];
}

/** A unit that only the servers report. */
function fromReports(copies: readonly Copy[]): Draft[] {
  const [first, second, third] = copies
    .filter((copy) => copy.state !== "lingering")
    .sort(
      (a, b) =>
        Number(a.state === "arriving") - Number(b.state === "arriving") ||
        Number(b.state === "leaving") - Number(a.state === "leaving"),
    );
  const lingering = copies.filter((copy) => copy.state === "lingering").map(leftover);
  if (!first) return lingering;
  const unit = { ...first, zone: first.row.text("ZONE") };
  if (!second) {
    const why =
      first.state === "broken" ? "its STATUS is not NORMAL" : "it is migrating, and the export shows only one end";
    return [first.state === "normal" ? unit : { ...unit, heldBecause: why }, ...lingering];
  }
  if (third || first.state === second.state || (first.state !== "leaving" && second.state !== "arriving")) {
    const cause = `unit ${first.id} is on both ${first.server} and ${second.server}, and no STATUS says which it is leaving`;
    throw lacking(`${second.row.place}: ${cause}`, "DBA_OB_UNITS");
  }
  return [{ ...unit, migratingTo: second.server }, ...lingering];
}

function completed(draft: Draft, tenants: Tenants, pools: Pools): Holding {
  const { id, tenant, row, size } = draft;
  const milliCpu = size.milliCpu ?? size.maxMilliCpu;
  if (milliCpu === undefined || size.memory === undefined) {
    throw lacking(
      `${row.place}: unit ${id} has no ${milliCpu === undefined ? "MIN_CPU" : "MEMORY_SIZE"}`,
      "DBA_OB_UNITS",
    );
  }
  const { memory, maxMilliCpu = milliCpu, dataDisk = 0 } = size;
  if (maxMilliCpu < milliCpu) throw row.error(`unit ${id} has a MAX_CPU under its MIN_CPU`);
  const ofSys = tenant === SYS_TENANT;
  // The sys unit follows no such default, and LOG_DISK_ASSIGNED counts it anyway.
  const logDisk = size.logDisk ?? (ofSys ? 0 : LOG_DISK_PER_MEMORY * memory);
  const unsettled = tenants.isUnsettled(tenant) ? "its tenant is being created, restored or dropped" : undefined;
  const nameless = row.sheet.table.hasMadeUpIds ? "the export does not show its UNIT_ID" : undefined;
  const origin = pools.of(draft.origin ?? {}, row, tenant);
  return {
    ...draft,
    origin,
    pool: draft.origin && (origin.name ?? origin.id?.toString()),
    guessed: (["milliCpu", "maxMilliCpu", "logDisk"] as const).filter((field) => size[field] === undefined),
    size: { milliCpu, maxMilliCpu, memory, logDisk, dataDisk },
    isLeftover: draft.isLeftover ?? false,
    heldBecause: draft.heldBecause ?? unsettled ?? nameless ?? (ofSys ? HELD_AS_SYS : undefined),
  };
}

function noteGaps(drafts: readonly Draft[], assumptions: Assumptions): void {
  const gaps = [
    ["milliCpu", "MIN_CPU, so MAX_CPU stands for it"],
    ["maxMilliCpu", "MAX_CPU, so MIN_CPU stands for it"],
    ["logDisk", "LOG_DISK_SIZE, so it is taken as three times the memory"],
  ] as const;
  for (const [field, message] of gaps) {
    const ids = drafts.filter((draft) => draft.size[field] === undefined).map((draft) => draft.id);
    assumptions.addFor(ids, (names) => `Units ${names} show no ${message}.`, "DBA_OB_UNITS");
  }
}

/** Every unit and leftover copy, from whichever of the two unit views the export has. */
export function holdingsIn(views: Views, servers: Servers, tenants: Tenants, assumptions: Assumptions): Holding[] {
  const bookings = bookingsIn(views, servers, tenants);
  const sized = views.reported.filter((sheet) => sheet.has("MEMORY_SIZE"));
  const copies = copiesIn(sized.length > 0 || bookings.size > 0 ? sized : views.reported, servers, tenants);
  const copiesOf = new Map<number, Copy[]>();
  for (const copy of copies) copiesOf.set(copy.id, [...(copiesOf.get(copy.id) ?? []).slice(0, 9), copy]);
  const pools = new Pools(views, tenants);
  const drafts = [...bookings].flatMap(([id, booking]) => {
    const config = booking.memory === undefined ? pools.config(booking.configId) : undefined;
    return fromBooks(id, { ...booking, ...(config && sizeIn(config)) }, copiesOf.get(id) ?? []);
  });
  const booksAreWhole = views.booked.some(isWhole);
  for (const [id, own] of copiesOf) {
    if (bookings.has(id)) continue;
    // A sys tenant that the books do not know is the hidden one, which takes no room from units.
    if (!booksAreWhole) drafts.push(...fromReports(own));
    else if (own[0]?.tenant !== SYS_TENANT) drafts.push(...own.map(leftover));
  }
  drafts.sort((a, b) => a.id - b.id);
  const holdings = drafts.map((draft) => completed(draft, tenants, pools));
  noteGuesses(
    copies.filter((copy) => bookings.get(copy.id)?.memory === undefined),
    assumptions,
  );
  noteGaps(drafts, assumptions);
  return holdings;
}
