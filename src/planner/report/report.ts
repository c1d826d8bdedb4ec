import type { Cluster } from "../../model/cluster.js";
import type { Plan, PlanRequest, RoomRequest } from "../../model/plan.js";
import type { PlanReport, ZoneLoads } from "../../model/plan-report.js";
import { booksOf } from "../rules/books.js";
import { faultsOf } from "../rules/faults.js";
import { demandOf } from "../rules/fit.js";
import { loadOf, zoneLoad } from "../rules/load.js";
import { refusalFor } from "../rules/place.js";
import { afterMoves } from "../rules/replay.js";
import { type Zone, zonesConcerned } from "../rules/zones.js";
import { dataCopiedBy } from "../search/encode.js";
import { obstaclesIn } from "./obstacles.js";

function unitCounts(zone: Zone): Map<string, number> {
  const counts = new Map<string, number>();
  for (const unit of zone.units) {
    const server = unit.migratingTo ?? unit.server;
    counts.set(server, (counts.get(server) ?? 0) + 1);
  }
  return counts;
}

function loadsOf(before: Zone, after: Zone): ZoneLoads {
  const [booksBefore, booksAfter] = [[...booksOf(before).values()], [...booksOf(after).values()]];
  const [was, is] = [zoneLoad(booksBefore), zoneLoad(booksAfter)];
  const [unitsBefore, unitsAfter] = [unitCounts(before), unitCounts(after)];
  return {
    zone: before.name,
    weights: was.weights,
    averageBefore: was.average,
    averageAfter: is.average,
    servers: after.servers.map(({ address, status }, index) => ({
      address,
      status,
      loadBefore: loadOf(booksBefore[index]!, was.weights),
      loadAfter: loadOf(booksAfter[index]!, is.weights),
      unitsBefore: unitsBefore.get(address) ?? 0,
      unitsAfter: unitsAfter.get(address) ?? 0,
    })),
  };
}

/** The zone once the plan has run. A drained server no longer counts in its average. */
function outcomeOf(zone: Zone, request: PlanRequest, plan: Plan): Zone {
  const drained = new Set(request.goal === "drain" ? request.servers : []);
  const servers = zone.servers.map((server) =>
    drained.has(server.address) && server.status === "active" ? { ...server, status: "draining" as const } : server,
  );
  return { ...afterMoves(zone, plan.moves), servers };
}

function copiedIn(zone: Zone, plan: Plan): number {
  const dataOf = dataCopiedBy(zone.units);
  const sizes = new Map(zone.units.map((unit) => [unit.id, dataOf(unit)]));
  return plan.moves.reduce((sum, move) => sum + (sizes.get(move.unit) ?? 0), 0);
}

function roomNow(zone: Zone, request: RoomRequest): Pick<PlanReport, "refusals" | "largest"> {
  const { servers, largest } = refusalFor(zone.name, [...booksOf(zone).values()], demandOf(request));
  return { refusals: servers, largest };
}

/** Adds to a plan what people need to judge it. */
export function reportOf(cluster: Cluster, request: PlanRequest, plan: Plan): PlanReport {
  const zones = zonesConcerned(cluster, request);
  const outcomes = zones.map((zone) => outcomeOf(zone, request, plan));
  const warnings = zones.flatMap(faultsOf);
  return {
    version: 1,
    goal: request.goal,
    ...plan,
    optimal: plan.status === "done" && plan.moves.length === plan.lowerBound,
    copiedMb: zones.reduce((sum, zone) => sum + copiedIn(zone, plan), 0),
    tolerancePercent: cluster.tolerancePercent,
    zones: zones.map((zone, index) => loadsOf(zone, outcomes[index]!)),
    warnings,
    unmended: warnings.length > 0 ? outcomes.flatMap(faultsOf) : [],
    ...(request.goal === "balance" && plan.status !== "done" && { obstacles: outcomes.flatMap(obstaclesIn) }),
    ...(request.goal === "room" && roomNow(zones[0]!, request)),
  };
}
