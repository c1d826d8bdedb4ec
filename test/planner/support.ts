import { expect } from "vitest";
import { booksOf } from "../../src/planner/rules/books.js";
import { demandOf, failedRules } from "../../src/planner/rules/fit.js";
import { isBalanced } from "../../src/planner/rules/load.js";
import { afterMoves } from "../../src/planner/rules/replay.js";
import { clusterFromFileData } from "../../src/protocol/files/cluster-file.js";

export const address = (number: number) => `10.0.0.${number}:2882`;

/**
 * A cluster from one entry per server: its own keys, and `units`. A bare number is a unit of that many cores and GiB.
 * Servers have 10 cores and 10G unless they say otherwise, and each unit has a tenant of its own.
 */
export function clusterOf(...entries) {
  const units = [];
  // No file has these keys.
  const unwritten = [];
  const servers = entries.map((entry, index) => {
    const { units: own = [], ...keys } = Array.isArray(entry) ? { units: entry } : entry;
    for (const unit of own) {
      const { size = 1, groups, load, ...rest } = typeof unit === "number" ? { size: unit } : unit;
      unwritten.push({ ...(groups && { groups }), ...(load && { load }) });
      const id = units.length + 1;
      units.push({ id, tenant: `t${id}`, server: address(index + 1), cpu: size, memory: `${size}G`, ...rest });
    }
    return { address: address(index + 1), zone: "z1", cpu: 10, memory: "10G", ...keys };
  });
  const cluster = clusterFromFileData({ servers, units });
  return { ...cluster, units: cluster.units.map((unit, index) => ({ ...unit, ...unwritten[index] })) };
}

export function sizeOf(cores: number, gib = cores) {
  return { milliCpu: cores * 1000, maxMilliCpu: cores * 1000, memoryMb: gib * 1024, logDiskMb: 0, dataDiskMb: 0 };
}

export function unitCounts(cluster) {
  return cluster.servers.map((server) => cluster.units.filter((unit) => unit.server === server.address).length);
}

function mayMove(cluster, request, unit) {
  const { status } = cluster.servers.find((server) => server.address === unit.server);
  if (unit.migratingTo) return false;
  if (status === "lost") return request.goal === "replace" && !unit.keepData;
  if (unit.pinned || status === "inactive") return false;
  return status === "active" || (request.servers?.includes(unit.server) ?? false);
}

/** Plays a plan with every move of a wave in flight at once, and gives the cluster that it leaves. */
export function playSafely(cluster, request, plan) {
  const original = new Map(cluster.units.map((unit) => [unit.id, unit]));
  let now = cluster;
  const waves = plan.moves.map((move) => move.wave);
  expect(waves).toEqual(waves.toSorted((a, b) => a - b));
  for (const wave of new Set(waves)) {
    const moves = plan.moves.filter((move) => move.wave === wave);
    const flying = { ...now, units: now.units.map((unit) => ({ ...unit })) };
    for (const move of moves) {
      const unit = flying.units.find(({ id }) => id === move.unit);
      expect([unit.server, unit.migratingTo]).toEqual([move.from, undefined]);
      expect(mayMove(cluster, request, original.get(unit.id))).toBe(true);
      expect(request.servers ?? []).not.toContain(move.to);
      expect(failedRules(booksOf(flying).get(move.to), demandOf(unit))).toEqual([]);
      const neighbours = flying.units.filter((other) => [other.server, other.migratingTo].includes(move.to));
      expect(neighbours.filter((other) => other.groups?.some((group) => unit.groups?.includes(group)))).toEqual([]);
      unit.migratingTo = move.to;
    }
    now = afterMoves(now, moves);
  }
  return now;
}

export function isReached(cluster, request) {
  const books = [...booksOf(cluster).values()];
  if (request.goal === "balance") {
    const zones = new Set(cluster.servers.map((server) => server.zone));
    return [...zones].every((zone) =>
      isBalanced(
        books.filter((book) => book.server.zone === zone),
        cluster.tolerancePercent,
      ),
    );
  }
  if (request.goal === "room") {
    const demand = demandOf(request);
    return books.filter((book) => failedRules(book, demand).length === 0).length >= (request.units ?? 1);
  }
  const lost = cluster.servers.filter((server) => server.status === "lost").map((server) => server.address);
  return cluster.units.every((unit) => {
    const server = unit.migratingTo ?? unit.server;
    return request.goal === "drain" ? !request.servers.includes(server) : unit.keepData || !lost.includes(server);
  });
}

/** The fewest safe moves that reach the goal, by trying every sequence with the plain fit rule. Infinity if none does. */
export function exhaustiveFewest(cluster, request) {
  const mobile = cluster.units.filter((unit) => mayMove(cluster, request, unit));
  const keyOf = ({ units }) => units.map((unit) => unit.server).join();
  const seen = new Set([keyOf(cluster)]);
  const queue = [{ now: cluster, moves: 0 }];
  for (const { now, moves } of queue) {
    if (isReached(now, request)) return moves;
    for (const [to, book] of booksOf(now)) {
      for (const unit of mobile) {
        if (request.servers?.includes(to) || failedRules(book, demandOf(unit)).length > 0) continue;
        const next = afterMoves(now, [{ unit: unit.id, from: unit.server, to }]);
        if (seen.size < seen.add(keyOf(next)).size) queue.push({ now: next, moves: moves + 1 });
      }
    }
  }
  return Number.POSITIVE_INFINITY;
}

/** The same cluster and request under other names, in another order. */
export function disguised(cluster, request) {
  const last = cluster.servers.length;
  const names = new Map(cluster.servers.map((server, index) => [server.address, `host-${last - index}:1`]));
  const tenant = (name) => name && `x${[...name].reverse().join("")}`;
  const servers = cluster.servers.map((server) => ({ ...server, address: names.get(server.address) })).reverse();
  const units = cluster.units.map((unit) => ({
    ...unit,
    id: ((unit.id * 7919) % 101) * 100_000 + unit.id,
    tenant: tenant(unit.tenant),
    groups: unit.groups?.map(tenant).reverse(),
    server: names.get(unit.server),
    migratingTo: names.get(unit.migratingTo),
  }));
  return [
    { ...cluster, servers, units: units.reverse() },
    {
      ...request,
      tenant: tenant(request.tenant),
      groups: request.groups?.map(tenant),
      servers: request.servers?.map((name) => names.get(name)),
    },
  ];
}
