import { compareAddresses } from "../../model/address.js";
import type { Cluster, ClusterServer, ClusterUnit } from "../../model/cluster.js";
import { type Account, accountOf, roomOf, roundedUp } from "./accounts.js";
import {
  type CountedTable,
  type Coverage,
  countedIn,
  noteServers,
  noteTables,
  noteUnits,
  skippedIn,
  unexplained,
} from "./notes.js";
import { type Assumption, Assumptions, DEFAULT_SETTINGS, lacking, type Settings, someOf } from "./queries.js";
import { Replicas } from "./replicas.js";
import { Servers } from "./servers.js";
import { settingsIn } from "./settings.js";
import type { Sheet } from "./sheet.js";
import { describeSkipped, type SkippedTable, skippedOf } from "./skipped.js";
import type { Table } from "./table.js";
import { replicationIn, SYS_TENANT, SYS_TENANT_ID, Tenants } from "./tenants.js";
import { type Holding, holdingsIn, isWhole } from "./units.js";
import { requireVersion4 } from "./version.js";
import { filterOf, type Views, viewsOf } from "./views.js";

interface Pause {
  /** Absent when the cause is the zone's own. */
  readonly server?: string;
  readonly cause: string;
}

/** A real cluster as its views show it. */
export interface Survey {
  readonly cluster: Cluster;
  readonly counted: readonly CountedTable[];
  readonly assumed: readonly Assumption[];
  readonly skipped: readonly SkippedTable[];
  readonly settings: Settings;
  /** The parameters that the export shows, by tenant. Those of sys are the cluster's. */
  readonly given: ReadonlyMap<string, Partial<Settings>>;
  readonly unitsListed: Coverage;
  /** By tenant id. */
  readonly tenantNames: ReadonlyMap<number, string>;
  /** By zone: what keeps OceanBase's balancer from looking at it for now. */
  readonly pausedBecause: ReadonlyMap<string, Pause>;
  readonly accounts: ReadonlyMap<string, Account>;
  readonly servers: Servers;
  readonly holdings: readonly Holding[];
  readonly replicas: Replicas;
  /** The share of MEMSTORE_LIMIT that is in use, by `TENANT ADDRESS`. */
  readonly memstoreFills: ReadonlyMap<string, number>;
  /** Whether DBA_OB_UNITS is there, whole. */
  readonly hasBooks: boolean;
  /** Whether an ungranted pool would have shown. */
  readonly showsUngranted: boolean;
  /** The tables of units and servers that have fewer rows than their footers say. */
  readonly cutShort: readonly string[];
  /** The names of pools and unit configs, as far as they are shown, in lower case. */
  readonly namesTaken: ReadonlySet<string>;
}

function requireCapacities(views: Views, sources: string): void {
  if (views.capacities.some((sheet) => sheet.rows.length > 0)) return;
  const units = [...views.booked, ...views.reported];
  const gaps = ["the servers' capacities (CPU_CAPACITY and MEM_CAPACITY)"];
  if (!units.some(isWhole)) gaps.push(units.length > 0 ? "the units that its queries filtered out" : "the units");
  const cause =
    views.all.length > 0 ? `the export lacks ${gaps.join(", and ")}` : "there is no table with column headings";
  const used = new Set(Object.entries(views).flatMap(([kind, sheets]) => (kind === "all" ? [] : sheets)));
  const unused = views.all.filter((sheet) => sheet.rows.length > 0 && !used.has(sheet)).slice(0, 3);
  const why = unused.map((sheet) => `. Not counted: ${describeSkipped(skippedOf(sheet)).slice(0, -1)}`).join("");
  throw lacking(`${sources}: ${cause}${why}`, "GV$OB_SERVERS", ...(gaps.length > 1 ? (["DBA_OB_UNITS"] as const) : []));
}

/** Only DBA_OB_UNITS says where an ungranted pool holds room, so a plan made without it could be refused. */
function checkUngranted(views: Views, holdings: readonly Holding[], assumptions: Assumptions): boolean {
  // A join to the tenants drops the units that have none, unless it is an outer join.
  const dropsUngranted = ({ table: { query = "" } }: Sheet): boolean =>
    /(?<!\bleft\s+(outer\s+)?join\s+(\w+\.)?)(DBA_OB_TENANTS|__all_tenant)\b/i.test(query);
  if (views.booked.some((sheet) => isWhole(sheet) && !dropsUngranted(sheet))) return true;
  const placed = new Set(holdings.map((holding) => holding.pool));
  const sheet = views.pools.findLast((each) => each.has("TENANT_ID"));
  const lost = sheet?.rows.find((row) => row.id("TENANT_ID") === undefined && !placed.has(row.text("NAME")));
  if (lost) {
    const cause = `pool ${lost.text("NAME")} is granted to no tenant, and the export does not say where it holds room`;
    throw lacking(`${lost.place}: ${cause}`, "DBA_OB_UNITS");
  }
  if (sheet && isWhole(sheet)) return true;
  assumptions.add("No ungranted pool holds room unseen: GV$OB_UNITS and *_ASSIGNED never show one.", "DBA_OB_UNITS");
  return false;
}

/** The zone of every server that reports, is listed as down, or holds a unit in RootService's books. */
function zonesOf(views: Views, servers: Servers, holdings: readonly Holding[]): Map<string, string> {
  const zones = new Map([...servers.live].map(([address, { zone }]) => [address, zone]));
  for (const [address, { zone, status }] of servers.listed) {
    if (!zones.has(address) && zone !== undefined && status !== "active") zones.set(address, zone);
  }
  const isFiltered = views.capacities.every((sheet) => filterOf(sheet) !== "none");
  for (const { id, server, migratingTo, zone, row } of holdings) {
    for (const address of migratingTo === undefined ? [server] : [server, migratingTo]) {
      if (zones.has(address)) continue;
      const isAlive = isFiltered || servers.listed.has(address) || !views.booked.includes(row.sheet);
      if (isAlive || zone === undefined) {
        throw lacking(
          `${row.place}: unit ${id} is on ${address}, whose capacity the export lacks`,
          "GV$OB_SERVERS",
          "DBA_OB_SERVERS",
        );
      }
      zones.set(address, zone);
    }
  }
  return zones;
}

/** A sys unit never moves and *_ASSIGNED counts it, so one whose row cannot be right is only left out. */
function withoutMisplaced(
  holdings: readonly Holding[],
  zones: ReadonlyMap<string, string>,
  servers: Servers,
  assumptions: Assumptions,
): Holding[] {
  const causes: string[] = [];
  const kept = holdings.filter(({ id, tenant, server, migratingTo, zone = zones.get(server), row }) => {
    const stray = [server, migratingTo].find((address) => address !== undefined && zones.get(address) !== zone);
    if (stray === undefined) return true;
    const cause = `unit ${id} is in zone ${zone} but on ${stray}, which is in ${zones.get(stray)}`;
    const isCounted = tenant === SYS_TENANT && servers.live.get(stray)?.assigned.memory !== undefined;
    if (!isCounted) throw lacking(`${row.place}: ${cause}`, "GV$OB_SERVERS", "DBA_OB_UNITS");
    causes.push(cause);
    return false;
  });
  if (causes.length > 0)
    assumptions.add(`Sys units whose rows cannot be right were left out: ${someOf(causes)}.`, "DBA_OB_UNITS");
  return kept;
}

function accountsOf(
  addresses: Iterable<string>,
  servers: Servers,
  holdings: readonly Holding[],
  settings: Settings,
): Map<string, Account> {
  const held = new Map([...addresses].sort(compareAddresses).map((address): [string, Holding[]] => [address, []]));
  for (const holding of holdings) {
    for (const address of [holding.server, holding.migratingTo]) held.get(address ?? "")?.push(holding);
  }
  return new Map(
    [...held].map(([address, own]) => [
      address,
      accountOf(servers.live.get(address), own, settings.resource_hard_limit),
    ]),
  );
}

function unitOf({ id, tenant, pool, server, migratingTo, size, heldBecause }: Holding): ClusterUnit {
  return {
    id,
    ...(tenant !== undefined && { tenant }),
    ...(pool !== undefined && { pool }),
    server,
    ...(migratingTo !== undefined && { migratingTo }),
    size: roundedUp(size),
    pinned: heldBecause !== undefined,
    ...(heldBecause !== undefined && { pinnedBecause: heldBecause }),
    keepData: true,
  };
}

function coverageOf(
  views: Views,
  accounts: ReadonlyMap<string, Account>,
  servers: Servers,
  lostRows: boolean,
): Coverage {
  const sheets = [...views.booked, ...views.reported];
  const addsUp = [...servers.live].every(
    ([address, { assigned }]) => assigned.memory !== undefined && !unexplained(accounts.get(address)),
  );
  if (addsUp || (sheets.some(isWhole) && !lostRows)) return "all";
  return sheets.some((sheet) => filterOf(sheet) !== "rows" && sheet.rows.length > 0) ? "some" : "none";
}

function pausesOf(
  views: Views,
  servers: Servers,
  cluster: Cluster,
  disagreeing: (address: string) => boolean,
): Map<string, Pause> {
  const pauses = new Map<string, Pause>();
  for (const { address, zone, status } of cluster.servers) {
    if (disagreeing(address)) pauses.set(zone, { server: address, cause: `${address} reports more than its units` });
    if (servers.listed.get(address)?.isStopped) pauses.set(zone, { server: address, cause: `${address} is stopped` });
    if (status === "inactive") pauses.set(zone, { server: address, cause: `${address} is inactive` });
  }
  for (const row of views.zones.flatMap((sheet) => sheet.rows)) {
    if (row.status() === "INACTIVE") pauses.set(row.text("ZONE") ?? "", { cause: "the zone is inactive" });
  }
  return pauses;
}

function memstoreFillsIn(views: Views, servers: Servers, tenants: Tenants): Map<string, number> {
  const fills = new Map<string, number>();
  for (const row of views.memstores.flatMap((sheet) => sheet.rows)) {
    const [used, limit] = [row.size("MEMSTORE_USED"), row.size("MEMSTORE_LIMIT")];
    if (used && limit?.bytes)
      fills.set(`${tenants.knownAs(row)} ${servers.addressIn(row)}`, (used.bytes + used.stepBytes) / limit.bytes);
  }
  return fills;
}

/** Rebuilds a cluster from the results of queries on its views. `sources` is how messages refer to them all. */
export function surveyOf(tables: readonly Table[], sources: string): Survey {
  requireVersion4(tables);
  const views = viewsOf(tables);
  requireCapacities(views, sources);
  const assumptions = new Assumptions();
  const givenById = settingsIn(views);
  const given = givenById.get(SYS_TENANT_ID) ?? {};
  const settings = { ...DEFAULT_SETTINGS, ...given };
  const [servers, tenants] = [new Servers(views), new Tenants(views)];
  const listed = holdingsIn(views, servers, tenants, assumptions);
  const zones = zonesOf(views, servers, listed);
  const holdings = withoutMisplaced(listed, zones, servers, assumptions);
  const showsUngranted = checkUngranted(views, holdings, assumptions);
  const accounts = accountsOf(zones.keys(), servers, holdings, settings);
  const unitsListed = coverageOf(views, accounts, servers, holdings.length < listed.length);
  const blind = [...servers.live].find(
    ([, { assigned }]) => assigned.memory === undefined || (assigned.milliCpu ?? assigned.maxMilliCpu) === undefined,
  );
  if (blind && unitsListed !== "all") {
    throw lacking(
      `${sources}: neither *_ASSIGNED nor a whole list of units says what ${blind[0]} holds`,
      "GV$OB_SERVERS",
      "DBA_OB_UNITS",
    );
  }
  const serverOf = ([address, account]: [string, Account]): ClusterServer => {
    const status = servers.live.has(address) ? (servers.listed.get(address)?.status ?? "active") : "inactive";
    const isSysOnly =
      settings.enable_sys_unit_standalone && account.holdings.some(({ tenant }) => tenant === SYS_TENANT);
    return {
      address,
      zone: zones.get(address) ?? "",
      status: status === "active" && isSysOnly ? "blocked" : status,
      ...roomOf(account),
    };
  };
  const unchecked = unitsListed === "none" ? "the export may leave out its tenant's other units" : undefined;
  const clusterServers = [...accounts].map(serverOf);
  const replicas = new Replicas(clusterServers, holdings, replicationIn(views, tenants));
  const stopped = ({ tenant }: Holding): string | undefined =>
    replicas.serviceOf(tenant) === "stops" ? "its tenant has no majority of replicas to copy from" : undefined;
  const units = holdings
    .filter((holding) => !holding.isLeftover)
    .map((holding) => ({ ...holding, heldBecause: stopped(holding) ?? holding.heldBecause ?? unchecked }));
  const memstoreFills = memstoreFillsIn(views, servers, tenants);
  const cluster = {
    servers: clusterServers,
    units: units.map(unitOf),
    tolerancePercent: settings.server_balance_cpu_mem_tolerance_percent,
  };
  const pausedBecause = pausesOf(
    views,
    servers,
    cluster,
    (address) => unitsListed === "all" && unexplained(accounts.get(address)),
  );
  noteUnits(holdings, unitsListed, tenants, assumptions);
  noteServers(servers, accounts, given, assumptions);
  noteTables(views, assumptions);
  return {
    cluster,
    counted: countedIn(views),
    assumed: assumptions.list,
    skipped: skippedIn(views),
    settings,
    given: new Map([...givenById].map(([id, own]) => [tenants.nameOf(id), own])),
    unitsListed,
    tenantNames: tenants.inUse,
    pausedBecause,
    accounts,
    servers,
    holdings,
    replicas,
    memstoreFills,
    hasBooks: views.booked.some(isWhole),
    showsUngranted,
    cutShort: [...views.booked, ...views.reported, ...views.statuses]
      .filter(({ table, rows }) => (table.statedRows ?? 0) > rows.length)
      .map(({ place }) => place),
    namesTaken: new Set(
      [
        ...[...views.pools, ...views.configs].flatMap(({ rows }) => rows.map((row) => row.text("NAME"))),
        ...holdings.flatMap(({ origin }) => [origin.name, origin.configName]),
      ].flatMap((name) => name?.toLowerCase() ?? []),
    ),
  };
}
