import { type Cluster, type ClusterServer, type Owner, ownerOf } from "../../model/cluster.js";
import { BYTES_PER_MB } from "../../model/quantities.js";
import { addResources, NO_RESOURCES, type Resources } from "../../model/resources.js";
import type { Amounts, LiveServer, Servers } from "./servers.js";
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
  return {
    ...NO_RESOURCES,
    milliCpu,
    maxMilliCpu,
    memoryMb: mb(memory),
    logDiskMb: mb(logDisk),
    dataDiskMb: mb(dataDisk),
  };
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

/** Room that an answer takes on one server. */
export interface Arrival {
  readonly server: string;
  readonly size: Amounts;
  /** Absent for a new unit. */
  readonly unit?: Holding;
  /** The unit grows where it is, by `size`. */
  readonly isInPlace: boolean;
  /** What is then free there, in exact bytes, and how far the export's rounding may have moved that. */
  readonly left: Amounts;
  readonly blurBytes: number;
}

/** A move, which has `from`, or else room for a new unit or for one to grow. */
export interface Step {
  readonly unit?: number;
  readonly from?: string;
  readonly to: string;
  readonly size?: Resources;
}

function inBytes({ milliCpu, maxMilliCpu, memoryMb, logDiskMb, dataDiskMb }: Resources): Amounts {
  const [memory, logDisk, dataDisk] = [memoryMb * BYTES_PER_MB, logDiskMb * BYTES_PER_MB, dataDiskMb * BYTES_PER_MB];
  return { milliCpu, maxMilliCpu, memory, logDisk, dataDisk };
}

/** Plays an answer in exact bytes. `cluster` also has the servers that are only supposed. */
export function arrivalsOf(
  { accounts, servers }: { readonly accounts: ReadonlyMap<string, Account>; readonly servers: Servers },
  cluster: Cluster,
  steps: readonly Step[],
): Arrival[] {
  const rooms = new Map<string, Pick<Arrival, "left" | "blurBytes">>();
  const roomOn = (address: string): Pick<Arrival, "left" | "blurBytes"> => {
    const supposed = (): Resources =>
      cluster.servers.find((each) => each.address === address)?.capacity ?? NO_RESOURCES;
    const account = accounts.get(address);
    const left = account ? amountsBy((field) => account.capacity[field] - account.used[field]) : inBytes(supposed());
    return rooms.get(address) ?? { left, blurBytes: servers.live.get(address)?.blurBytes ?? 0 };
  };
  const charge = (address: string, size: Amounts, sign: 1 | -1, unit?: Holding): void => {
    const { left, blurBytes } = roomOn(address);
    const ownBlur = unit?.row.blurBytes("MEMORY_SIZE", "LOG_DISK_SIZE") ?? 0;
    rooms.set(address, {
      left: amountsBy((field) => left[field] - sign * size[field]),
      blurBytes: blurBytes + ownBlur,
    });
  };
  const met = new Map<number | undefined, Holding | undefined>();
  return steps.map((step) => {
    const isIt = ({ id, isLeftover }: Holding): boolean => id === step.unit && !isLeftover;
    const unit = met.get(step.unit) ?? accounts.get(step.from ?? step.to)?.holdings.find(isIt);
    met.set(step.unit, unit);
    const size = step.size ? inBytes(step.size) : (unit?.size ?? inBytes(NO_RESOURCES));
    charge(step.to, size, 1, unit);
    if (step.from !== undefined) charge(step.from, size, -1, unit);
    return {
      server: step.to,
      size,
      unit,
      isInPlace: unit !== undefined && step.from === undefined,
      ...roomOn(step.to),
    };
  });
}
