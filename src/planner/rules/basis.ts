import type { Cluster } from "../../model/cluster.js";
import type { BasisServer, BasisSize, BasisUnit, PlanBasis } from "../../model/plan.js";
import { CHOSEN_RESOURCES, formatResources, type Resources } from "../../model/resources.js";

function chosenSize(size: Resources): BasisSize {
  const limited = CHOSEN_RESOURCES.filter(({ field }) => Number.isFinite(size[field]));
  return Object.fromEntries(limited.map(({ field }) => [field, size[field]])) as BasisSize;
}

export function basisOf(cluster: Cluster, zones: Iterable<string>): PlanBasis {
  const wanted = new Set(zones);
  const servers = cluster.servers.filter((server) => wanted.has(server.zone));
  const addresses = new Set(servers.map((server) => server.address));
  return {
    zones: [...wanted].sort(),
    servers: servers.map(({ address, zone, status, capacity }) => ({ address, zone, status, ...chosenSize(capacity) })),
    units: cluster.units
      .filter((unit) => addresses.has(unit.server))
      .map(({ id, server, migratingTo, pinned, size }) => ({
        id,
        server,
        ...(migratingTo !== undefined && { migratingTo }),
        pinned,
        ...chosenSize(size),
      })),
  };
}

function describeSize(size: BasisSize): string {
  const others = CHOSEN_RESOURCES.flatMap(({ field, kind, label, format }) => {
    const usual = kind === "ceiling" ? size.milliCpu : 0;
    const amount = size[field] ?? usual;
    return kind === "weighed" || amount === usual ? [] : [`${label} ${format(amount)}`];
  });
  return [formatResources(size), ...others].join(" / ");
}

function resizing(before: BasisSize, now: BasisSize): string[] {
  const [was, is] = [describeSize(before), describeSize(now)];
  return was === is ? [] : [`was resized from ${was} to ${is}`];
}

function serverChanges(before: BasisServer, now: BasisServer): string[] {
  const changes = resizing(before, now);
  if (now.zone !== before.zone) changes.push(`moved from zone ${before.zone} to ${now.zone}`);
  if (now.status !== before.status) changes.push(`was ${before.status} and is now ${now.status}`);
  return changes;
}

function unitChanges(before: BasisUnit, now: BasisUnit): string[] {
  const changes = resizing(before, now);
  if (now.server !== before.server) changes.push(`moved from ${before.server} to ${now.server}`);
  else if (now.migratingTo !== before.migratingTo) {
    changes.push(now.migratingTo ? `is moving to ${now.migratingTo}` : `is no longer moving to ${before.migratingTo}`);
  }
  if (now.pinned && !before.pinned) changes.push("is now pinned");
  return changes;
}

function differences<T>(
  before: readonly T[],
  now: readonly T[],
  nameOf: (item: T) => string,
  changesOf: (before: T, now: T) => string[],
): string[] {
  const unseen = new Map(now.map((item) => [nameOf(item), item]));
  const changes = before.flatMap((old) => {
    const name = nameOf(old);
    const current = unseen.get(name);
    unseen.delete(name);
    return (current ? changesOf(old, current) : ["is gone"]).map((change) => `${name} ${change}`);
  });
  return [...changes, ...[...unseen.keys()].map((name) => `${name} was added`)];
}

/** Each way in which the basis's zones have changed, in words. None means that the plan still holds. */
export function changesSince(basis: PlanBasis, cluster: Cluster): string[] {
  const now = basisOf(cluster, basis.zones);
  return [
    ...differences(basis.servers, now.servers, (server) => `server ${server.address}`, serverChanges),
    ...differences(basis.units, now.units, (unit) => `unit ${unit.id}`, unitChanges),
  ];
}
