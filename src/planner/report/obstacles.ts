import type { Cluster, ClusterUnit } from "../../model/cluster.js";
import { MINIMUM_GAIN_POINTS } from "../../model/plan.js";
import type { Obstacle } from "../../model/plan-report.js";
import type { Reason } from "../../model/reasons.js";
import { describeFailedRules } from "../../model/refusal.js";
import { EDGE_POINTS, loadOf, zoneLoad } from "../rules/load.js";
import { Replay } from "../rules/replay.js";

/** Beyond these, the list would be too long to read. */
const MAX_SERVERS = 16;
const MAX_UNITS = 100;

/** Each active server's distance from the average, in points. */
function gapsOf({ books }: Replay): Map<string, number> {
  const { weights, average } = zoneLoad(books);
  const active = books.filter((book) => book.server.status === "active");
  return new Map(active.map((book) => [book.server.address, 100 * (loadOf(book, weights) - average)]));
}

function excessOf(zone: Cluster, replay: Replay): number {
  return [...gapsOf(replay).values()].reduce((sum, gap) => sum + Math.max(0, Math.abs(gap) - zone.tolerancePercent), 0);
}

function whyNot(zone: Cluster, replay: Replay, unit: ClusterUnit, to: string): Reason {
  const move = { unit: unit.id, from: unit.server, to };
  const failed = replay.failed(move);
  if (failed.length > 0) return { code: "noRoom", reason: describeFailedRules(failed) };
  const before = excessOf(zone, replay);
  replay.play(move);
  const gain = before - excessOf(zone, replay);
  replay.takeBack(move);
  if (gain <= EDGE_POINTS) return { code: "noGain", reason: "would not help" };
  const reason = `would gain ${gain.toFixed(2)} points`;
  if (gain > MINIMUM_GAIN_POINTS + EDGE_POINTS) return { code: "planEnds", reason };
  return { code: "smallGain", reason: `${reason}, too little for a move` };
}

export function whyPinned({ pinnedBecause }: ClusterUnit): Reason {
  return { code: "pinned", reason: pinnedBecause ? `is left alone: ${pinnedBecause}` : "is pinned" };
}

/** For a small zone outside the band: what stops each move off a server above it, or onto a server below it. */
export function obstaclesIn(zone: Cluster): Obstacle[] {
  if (zone.servers.length > MAX_SERVERS || zone.units.length > MAX_UNITS) return [];
  const replay = new Replay(zone);
  const gaps = gapsOf(replay);
  const edge = zone.tolerancePercent - EDGE_POINTS;
  return zone.units.flatMap((unit): Obstacle[] => {
    const place = { unit: unit.id, server: unit.server };
    const gap = gaps.get(unit.server);
    if (gap === undefined) return [];
    const candidates = [...gaps].filter(
      ([to, other]) => to !== unit.server && other < gap && (gap >= edge || other <= -edge),
    );
    if (candidates.length === 0) return [];
    if (unit.pinned) return [{ ...place, to: [], ...whyPinned(unit) }];
    if (unit.migratingTo !== undefined)
      return [{ ...place, to: [], code: "migrating", reason: `is moving to ${unit.migratingTo}` }];
    const byReason = new Map<string, Obstacle>();
    for (const [to] of candidates) {
      const why = whyNot(zone, replay, unit, to);
      byReason.set(why.reason, { ...place, to: [...(byReason.get(why.reason)?.to ?? []), to], ...why });
    }
    return [...byReason.values()];
  });
}
