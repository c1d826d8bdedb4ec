// The two questions about room, over any number of zones: for new units, and for a tenant to grow.

import { type Cluster, type ClusterUnit, type Constraints, constraintsOf, ownerOf } from "../../../model/cluster.js";
import type { NewUnits, PlanReport } from "../../../model/plan-report.js";
import type { Resources } from "../../../model/resources.js";
import { resized, type SizeChange } from "../../../model/resources.js";
import { reportOf } from "../../report/report.js";
import { demandOf, mayRunOn } from "../../rules/fit.js";
import { afterMoves } from "../../rules/replay.js";
import type { Zone } from "../../rules/zones.js";
import { type Answer, joinReports, type Search } from "./answer.js";
import { furtherUnits, type Growth, planGrowth } from "./growth.js";
import { largestGrown, largestNew } from "./largest.js";

export interface NewQuestion extends Constraints {
  readonly goal: "room";
  readonly zones: readonly Zone[];
  readonly size: Resources;
  /** In each zone. */
  readonly units: number;
  readonly tenant?: string;
  /** Above zero where the log disk follows the memory. */
  readonly logDiskPerMemory?: number;
}

export interface GrowthQuestion {
  readonly goal: "grow";
  /** The tenant has a unit in each. */
  readonly zones: readonly Zone[];
  readonly tenant: string;
  readonly change: SizeChange;
  /** The least number in each zone. */
  readonly units?: number;
}

/** Plans zone after zone, each within the moves that the others have left. */
async function overZones(
  zones: readonly Zone[],
  maxMoves: number | undefined,
  plan: (zone: Zone, maxMoves: number) => Promise<PlanReport>,
): Promise<PlanReport> {
  const reports: PlanReport[] = [];
  let left = maxMoves ?? Number.POSITIVE_INFINITY;
  for (const zone of zones) {
    const report = await plan(zone, left);
    reports.push(report);
    left -= report.moves.length;
  }
  return reports.reduce(joinReports);
}

export async function answerNew(
  cluster: Cluster,
  question: NewQuestion,
  search: Search,
  maxMoves?: number,
): Promise<Answer> {
  const { zones, size, units, tenant, runsOn, logDiskPerMemory = 0 } = question;
  const demand = demandOf(question);
  const report = await overZones(zones, maxMoves, async (zone, left) => {
    const request = { goal: "room", zone: zone.name, size, tenant, units, ...constraintsOf(question) } as const;
    return reportOf(zone, request, await search(zone, request, left));
  });
  const asked = new Set(cluster.servers.filter((server) => mayRunOn(server, runsOn)).map(({ address }) => address));
  const refusals = report.refusals?.filter(({ server }) => asked.has(server));
  return {
    report: { ...report, refusals, largest: largestNew(zones, demand, units, logDiskPerMemory) },
    outcome: afterMoves(cluster, report.moves),
    newUnits: zones.map((zone) => ({ ...demand, zone: zone.name, count: units })),
  };
}

function growthIn(zone: Zone, { tenant, change, units = 0 }: GrowthQuestion): Growth {
  const [first, ...others] = zone.units.filter((unit) => unit.tenant === tenant);
  const added = Math.max(0, units - others.length - 1);
  return { tenant, units: [first!, ...others], added, sizeFor: (unit) => resized(unit.size, change) };
}

export async function answerGrowth(
  cluster: Cluster,
  question: GrowthQuestion,
  search: Search,
  maxMoves?: number,
): Promise<Answer> {
  const { zones, tenant } = question;
  const ends = new Map<number, ClusterUnit>();
  const newUnits: NewUnits[] = [];
  const report = await overZones(zones, maxMoves, async (zone, left) => {
    const growth = growthIn(zone, question);
    const [own, grown] = await planGrowth(zone, growth, search, left);
    for (const unit of grown.units) ends.set(unit.id, unit);
    const { size } = furtherUnits(zone.name, growth);
    if (growth.added > 0)
      newUnits.push({ zone: zone.name, size, count: growth.added, owner: ownerOf(growth.units[0]) });
    return own;
  });
  const largest = newUnits.length > 0 ? undefined : largestGrown(zones, (unit) => unit.tenant === tenant);
  return {
    report: { ...report, grows: tenant, largest },
    outcome: { ...cluster, units: cluster.units.map((unit) => ends.get(unit.id) ?? unit) },
    newUnits,
  };
}
