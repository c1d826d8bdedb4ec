// No other plan moves a sys unit, or a unit of a dead server. A drain does, and ends in DELETE SERVER.

import { unique } from "remeda";
import type { Cluster } from "../../../model/cluster.js";
import type { Move, Plan } from "../../../model/plan.js";
import { answerOf } from "../../../planner/questions/ask.js";
import type { Search } from "../../../planner/questions/room/answer.js";
import { zonesHolding } from "../../../planner/rules/zones.js";
import { Evacuator } from "../evacuation.js";
import type { Survey } from "../survey.js";
import { HELD_AS_SYS } from "../units.js";
import type { OwnAnswer } from "./advised.js";

/** The moves that DELETE SERVER would make by itself, if it is sure to empty the servers. */
function movesOfDeletion(cluster: Cluster, survey: Survey, servers: readonly string[]): Move[] | undefined {
  if (
    cluster.units.some((unit) => servers.includes(unit.migratingTo ?? unit.server) && (unit.pinned || unit.migratingTo))
  )
    return undefined;
  const evacuator = new Evacuator(cluster, survey.settings);
  const moves: Move[] = [];
  for (const zone of zonesHolding(cluster, servers)) {
    const own = zone.servers.map(({ address }) => address).filter((address) => servers.includes(address));
    const together = evacuator.rehearse(zone.name, own);
    // The statement checks each server as if the others stayed.
    const checks = own.map((address) => evacuator.rehearse(zone.name, [address], true));
    if ([together, ...checks].some(({ fits }) => fits !== "yes")) return undefined;
    moves.push(
      ...together.moves.map((move) => ({
        ...move,
        wave: 1,
        code: "empties" as const,
        reason: "DELETE SERVER moves it, most likely there",
      })),
    );
  }
  return moves;
}

/** A dead server's room is of no use to anyone, so its units may as well leave last, each in one move. */
function deadLast(moves: readonly Move[], deadHomes: ReadonlyMap<number, string>): { live: Move[]; dead: Move[] } {
  const early = moves.filter(({ unit }) => !deadHomes.has(unit));
  const waves = unique(early.map(({ wave }) => wave));
  const ends = new Map(moves.map(({ unit, to }) => [unit, to]));
  return {
    live: early.map((move) => ({ ...move, wave: waves.indexOf(move.wave) + 1 })),
    dead: [...deadHomes].flatMap(([unit, from]) => {
      const to = ends.get(unit);
      return to === undefined
        ? []
        : [{ unit, from, to, wave: waves.length + 1, code: "replaces", reason: `${from} is down` }];
    }),
  };
}

export async function answerDrain(
  cluster: Cluster,
  survey: Survey,
  servers: readonly string[],
  search: Search,
  maxMoves: number = Number.POSITIVE_INFINITY,
): Promise<OwnAnswer> {
  const request = { goal: "drain", servers } as const;
  const answer = (plan: Plan): OwnAnswer => answerOf(cluster, request, plan);
  const dead = new Set(
    cluster.servers
      .filter(({ address, status }) => status === "inactive" && servers.includes(address))
      .map(({ address }) => address),
  );
  const special = cluster.units.filter(
    ({ server, migratingTo, pinnedBecause }) =>
      !migratingTo && servers.includes(server) && (dead.has(server) || pinnedBecause === HELD_AS_SYS),
  );
  if (special.length === 0) return answer(await search(cluster, request, maxMoves));

  const deleted = unique(special.map(({ server }) => server));
  const freed: Cluster = {
    ...cluster,
    servers: cluster.servers.map((server) => (dead.has(server.address) ? { ...server, status: "draining" } : server)),
    units: cluster.units.map((unit) =>
      special.includes(unit) && unit.pinnedBecause === HELD_AS_SYS ? { ...unit, pinned: false } : unit,
    ),
  };
  const own = servers.every((address) => deleted.includes(address))
    ? movesOfDeletion(freed, survey, deleted)
    : undefined;
  if (own && own.length <= maxMoves) {
    const plan = { status: "done", lowerBound: own.length, moves: own, stranded: [] } as const;
    return { ...answer(plan), deletion: { servers: deleted, isAutomatic: true, lastMoves: own } };
  }
  const plan = await search(freed, request, maxMoves);
  const deadHomes = new Map(special.filter(({ server }) => dead.has(server)).map(({ id, server }) => [id, server]));
  const { live, dead: lastMoves } = deadLast(plan.moves, deadHomes);
  if (plan.status === "done")
    return {
      ...answer({ ...plan, moves: [...live, ...lastMoves] }),
      deletion: { servers: deleted, isAutomatic: false, lastMoves },
    };
  const reason = "leaves its dead server by DELETE SERVER, which is refused while another unit has no place";
  const stranded = [
    ...(plan.stranded ?? []),
    ...lastMoves.map(({ unit, from }) => ({ unit, server: from, code: "unreachable" as const, reason })),
  ];
  return answer({ ...plan, moves: live, stranded });
}
