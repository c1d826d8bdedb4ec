import { type ClusterUnit, constraintsOf } from "../../../model/cluster.js";
import type { Move, Plan, RoomRequest } from "../../../model/plan.js";
import type { PlanReport } from "../../../model/plan-report.js";
import type { Reason } from "../../../model/reasons.js";
import type { FailedRule, ServerRefusal } from "../../../model/refusal.js";
import { addResources, formatResources, growthFrom, type Resources } from "../../../model/resources.js";
import { reportOf } from "../../report/report.js";
import { inWaves } from "../../report/waves.js";
import { bookOf } from "../../rules/books.js";
import { demandOf, failedRules, isReachable, shortages } from "../../rules/fit.js";
import { afterMoves, Replay } from "../../rules/replay.js";
import type { Zone } from "../../rules/zones.js";
import { type Search, searchWith } from "./answer.js";
import { wayToGrow } from "./way-to-grow.js";

/** A tenant's units in one zone take a new size, and may become more. */
export interface Growth {
  readonly tenant: string;
  readonly units: readonly [ClusterUnit, ...ClusterUnit[]];
  readonly added: number;
  sizeFor(unit: ClusterUnit): Resources;
}

function stopsInPlace(zone: Zone, unit: ClusterUnit, growth: Resources): FailedRule[] {
  const server = zone.servers.find(({ address }) => address === unit.server);
  if (!server) return [];
  const neighbours = zone.units.filter((other) => [other.server, other.migratingTo].includes(server.address));
  const short = shortages(bookOf(server, neighbours), growth);
  return isReachable(server) ? short : [{ rule: "status", status: server.status }, ...short];
}

/** The request for the tenant's further units, which are like its first. */
export function furtherUnits(zone: string, { tenant, units: [model], added, sizeFor }: Growth): RoomRequest {
  return {
    goal: "room",
    zone,
    tenant,
    units: added,
    ...constraintsOf(model),
    size: { ...sizeFor(model), dataDiskMb: 0 },
  };
}

/** Grows one unit after another, each on the layout that those before it leave. */
class Grower {
  readonly moves: Move[] = [];

  constructor(
    public zone: Zone,
    private readonly search: Search,
    private readonly maxMoves: number,
  ) {}

  async grow(id: number, size: Resources): Promise<boolean> {
    const unit = this.zone.units.find((each) => each.id === id);
    if (!unit || unit.migratingTo !== undefined) return false;
    const growth = growthFrom(unit.size, size);
    const stops = stopsInPlace(this.zone, unit, growth);
    if (stops[0]?.rule === "status") return false;
    if (stops.length > 0) {
      const way = await searchWith(this.search, wayToGrow(this.zone, unit, growth, this.maxMoves - this.moves.length));
      if ("reason" in way) return false;
      this.play(way.moves);
    }
    const units = this.zone.units.map((each) =>
      each.id === id ? { ...each, size: addResources(unit.size, growth) } : each,
    );
    this.zone = { ...this.zone, units };
    return true;
  }

  async add(request: RoomRequest): Promise<readonly string[] | undefined> {
    const plan = await this.search(this.zone, request, this.maxMoves - this.moves.length);
    if (plan.status === "done") this.play(plan.moves);
    return plan.servers;
  }

  private play(moves: readonly Move[]): void {
    this.moves.push(...moves);
    this.zone = afterMoves(this.zone, moves);
  }
}

/** Taking the tenant away and placing it afresh is easier than growing it, so if that is impossible, growing is. */
async function failure(
  zone: Zone,
  growth: Growth,
  left: string,
  search: Search,
): Promise<Pick<Plan, "status" | keyof Reason>> {
  const moving = growth.units.find((unit) => unit.migratingTo !== undefined);
  if (moving)
    return {
      status: "partial",
      code: "migrating",
      reason: `${left}: unit ${moving.id} is migrating; ask again when it has arrived`,
    };
  const sizes = growth.units.map(growth.sizeFor);
  const least = { ...sizes.reduce((a, b) => addResources(a, growthFrom(b, a), -1)), dataDiskMb: 0 };
  const emptied = { ...zone, units: zone.units.filter((unit) => !growth.units.includes(unit)) };
  const units = growth.units.length + growth.added;
  const afresh = await search(emptied, { goal: "room", zone: zone.name, size: least, units });
  const allActive = zone.servers.every((server) => server.status === "active");
  return afresh.status === "impossible" && allActive
    ? { status: "impossible", code: afresh.code, reason: `${left}: even placed afresh, ${afresh.reason}` }
    : {
        status: "partial",
        code: "effort",
        reason: `${left}: no moves were found that make room, though some may exist`,
      };
}

function refusalsNow(zone: Zone, growth: Growth, further: RoomRequest): ServerRefusal[] {
  const own = growth.units.map((unit) => ({
    server: unit.server,
    failed: stopsInPlace(zone, unit, growthFrom(unit.size, growth.sizeFor(unit))),
  }));
  const others = new Replay(zone).books.filter((book) => !own.some(({ server }) => server === book.server.address));
  const demand = demandOf(further);
  return [
    ...own,
    ...(growth.added > 0 ? others : []).map((book) => ({
      server: book.server.address,
      failed: failedRules(book, demand),
    })),
  ];
}

/** The moves after which the tenant can grow in this zone, and the zone with it grown. */
export async function planGrowth(
  zone: Zone,
  growth: Growth,
  search: Search,
  maxMoves: number,
): Promise<[PlanReport, Zone]> {
  const further = furtherUnits(zone.name, growth);
  const refusals = refusalsNow(zone, growth, further);
  const isShort = (unit: ClusterUnit): boolean =>
    refusals.some(({ server, failed }) => server === unit.server && failed.length > 0);
  // Something must leave each server that is short.
  const lowerBound = growth.units.filter(isShort).length;
  const report = (plan: Omit<Plan, "lowerBound">): PlanReport => ({
    ...reportOf(zone, further, { ...plan, lowerBound }),
    refusals,
  });
  const failed = async (left: string): Promise<[PlanReport, Zone]> => [
    report({ ...(await failure(zone, growth, left, search)), moves: [] }),
    zone,
  ];
  const grower = new Grower(zone, search, maxMoves);
  // Those that fit now go first, so that no move takes their room.
  for (const unit of growth.units.toSorted((a, b) => Number(isShort(a)) - Number(isShort(b)))) {
    const size = growth.sizeFor(unit);
    if (!(await grower.grow(unit.id, size))) return failed(`unit ${unit.id} cannot grow to ${formatResources(size)}`);
  }
  const added = growth.added > 0 ? await grower.add(further) : [];
  if (!added)
    return failed(`${growth.tenant} cannot have ${growth.units.length + growth.added} units in zone ${zone.name}`);
  const homes = grower.zone.units.filter((unit) => unit.tenant === growth.tenant).map((unit) => unit.server);
  // Each move keeps its reason.
  const moves = inWaves(zone, grower.moves) as Move[];
  return [report({ status: "done", moves, servers: [...homes, ...added] }), grower.zone];
}
