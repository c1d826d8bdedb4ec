import { type ClusterServer, type Owner, ownerOf } from "../model/cluster.js";
import type { Move } from "../model/plan.js";
import { BYTES_PER_MB } from "../model/quantities.js";
import { addResources, NO_RESOURCES, type Resources } from "../model/resources.js";
import type { Amounts, LiveServer } from "./servers.js";
import type { Holding } from "./units.js";

const SIZES = [
  ["memory", "memoryMb"],
  ["logDisk", "logDiskMb"],
  ["dataDisk", "dataDiskMb"],
] as const;

function amountsBy(value: (field: keyof Amounts) => number): Amounts {
  return {
    milliCpu: value("milliCpu"),
    maxMilliCpu: value("maxMilliCpu"),
    memory: value("memory"),
    logDisk: value("logDisk"),
    dataDisk: value("dataDisk"),
  };
}

function totalOf(holdings: readonly Holding[]): Amounts {
  return amountsBy((field) => holdings.reduce((sum, holding) => sum + holding.size[field], 0));
}

export function roundedUp({ milliCpu, maxMilliCpu, memory, logDisk, dataDisk }: Amounts): Resources {
  const mb = (bytes: number): number => Math.ceil(bytes / BYTES_PER_MB);
  return { milliCpu, maxMilliCpu, memoryMb: mb(memory), logDiskMb: mb(logDisk), dataDiskMb: mb(dataDisk) };
}

/** One server's room, in exact bytes. */
export interface Account {
  readonly capacity: Amounts;
  readonly used: Amounts;
  /** What *_ASSIGNED shows beyond the units and copies that are listed. */
  readonly excess: Amounts;
  readonly holdings: readonly Holding[];
}

/** `holdings` are those on the server, or on their way to it. A server that reports nothing is taken as full. */
export function accountOf(
  live: LiveServer | undefined,
  holdings: readonly Holding[],
  hardLimitPercent: number,
): Account {
  const listed = totalOf(holdings);
  // Servers know nothing of ungranted pools, so *_ASSIGNED leaves those out.
  const known = totalOf(holdings.filter((holding) => holding.tenant !== undefined));
  const beyond = (field: keyof Amounts): number | undefined => {
    const assigned = live?.assigned[field];
    return assigned === undefined ? undefined : Math.max(0, assigned - known[field]);
  };
  const cpuBeyond = beyond("milliCpu") ?? beyond("maxMilliCpu") ?? 0;
  const excess = amountsBy((field) => beyond(field) ?? (field.endsWith("Cpu") ? cpuBeyond : 0));
  const used = amountsBy((field) => listed[field] + excess[field]);
  if (!live) return { capacity: { ...used, dataDisk: Infinity }, used, excess, holdings };
  const { milliCpu, memory, logDisk = Infinity, dataDisk = Infinity } = live.capacity;
  // OceanBase accepted what is there, so an unknown limit is at least that.
  const maxMilliCpu =
    live.capacity.maxMilliCpu ?? Math.max(used.maxMilliCpu, Math.floor((milliCpu * hardLimitPercent) / 100));
  return {
    capacity: { milliCpu, maxMilliCpu, memory, logDisk, dataDisk: Math.max(dataDisk, used.dataDisk) },
    used,
    excess,
    holdings,
  };
}

/**
 * The account in MiB. Units round up and capacities down, but the free room is rounded once, from its exact bytes:
 * what the other roundings would take from it is given back, so that an exact fit stays one.
 */
export function roomOf(account: Account): Pick<ClusterServer, "capacity" | "reserved" | "reservedFor"> {
  const units = account.holdings.filter((holding) => !holding.isLeftover);
  const unitsTotal = units.reduce((sum, unit) => addResources(sum, roundedUp(unit.size)), NO_RESOURCES);
  const exactTotal = totalOf(units);
  const capacity = { ...roundedUp(account.capacity) };
  const reserved = { ...roundedUp(amountsBy((field) => account.used[field] - exactTotal[field])) };
  for (const [bytes, mb] of SIZES) {
    if (account.capacity[bytes] === Infinity) continue;
    const freeMb = Math.floor((account.capacity[bytes] - account.used[bytes]) / BYTES_PER_MB);
    capacity[mb] = Math.max(Math.floor(account.capacity[bytes] / BYTES_PER_MB), unitsTotal[mb] + freeMb);
    reserved[mb] = capacity[mb] - unitsTotal[mb] - freeMb;
  }
  const owners = new Set<Owner>(account.holdings.filter((holding) => holding.isLeftover).map(ownerOf));
  return {
    capacity,
    ...(Object.values(reserved).some((amount) => amount > 0) && { reserved }),
    ...(owners.size > 0 && { reservedFor: [...owners].sort() }),
  };
}

/** Plays a plan in exact bytes. Only units that are not whole MiB can make it differ from the plan's own check. */
export function shortByBytes(accounts: ReadonlyMap<string, Account>, moves: readonly Move[]): string[] {
  const sizes = new Map<number, Amounts>();
  const free = new Map<string, Amounts>();
  for (const [address, { capacity, used, holdings }] of accounts) {
    free.set(
      address,
      amountsBy((field) => capacity[field] - used[field]),
    );
    for (const { id, size, isLeftover } of holdings) if (!isLeftover) sizes.set(id, size);
  }
  return moves.flatMap(({ unit, from, to }) => {
    const size = sizes.get(unit);
    for (const [address, sign] of [
      [from, 1],
      [to, -1],
    ] as const) {
      const before = free.get(address);
      if (before && size)
        free.set(
          address,
          amountsBy((field) => before[field] + sign * size[field]),
        );
    }
    const short = -Math.min(free.get(to)?.memory ?? 0, free.get(to)?.logDisk ?? 0);
    return short > 0
      ? [`Unit ${unit} fits on ${to} in whole MiB, but is ${short} bytes short: expect error 4624.`]
      : [];
  });
}
