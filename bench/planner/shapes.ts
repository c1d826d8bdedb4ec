// Seeded clusters of the shapes that users bring. Tests use them too.
import type { Cluster, ClusterServer, ClusterUnit } from "../../src/model/cluster.js";
import { addResources, NO_RESOURCES, type Resources } from "../../src/model/resources.js";
import { failedRules } from "../../src/planner/rules/fit.js";
import { Random } from "../../src/planner/search/random.js";

const GIB = 1024;
const UNDECLARED = Number.POSITIVE_INFINITY;
/** Cores and GiB. */
const HARDWARE = [
  [64, 256],
  [96, 384],
  [32, 192],
  [48, 128],
];
const UNIT_CORES = [1, 2, 2, 4, 4, 4, 6, 8, 8, 12, 16];
const GIB_PER_CORE = [2, 3, 4, 4, 6];

export interface Shape {
  /** In each zone. */
  servers: number;
  zones?: number;
  /** The share of the old servers' CPU that is given out. */
  fill?: number;
  /** The share of servers that have just joined, empty. */
  empty?: number;
  mixedHardware?: boolean;
  /** Log disks that fill before CPU or memory do, and data disks. */
  disks?: boolean;
  /** MAX_CPU of up to four times MIN_CPU, under a hard limit of 200%. */
  overcommit?: boolean;
  pinned?: number;
  disposable?: number;
  /** The most units of a tenant in a zone. */
  tenantUnits?: number;
  /** The share of servers that lost a quarter of their memory after their units were placed. */
  shrunk?: number;
  seed?: number;
}

function serverOf(shape: Shape, zone: number, index: number): ClusterServer {
  const [cores, gib] = HARDWARE[shape.mixedHardware ? index % HARDWARE.length : 0]!;
  return {
    address: `10.${zone}.${Math.floor(index / 250)}.${(index % 250) + 1}:2882`,
    zone: `z${zone}`,
    status: "active",
    capacity: {
      milliCpu: cores * 1000,
      maxMilliCpu: cores * (shape.overcommit ? 2000 : 1000),
      memoryMb: gib * GIB,
      logDiskMb: shape.disks ? Math.floor(2.6 * gib) * GIB : UNDECLARED,
      dataDiskMb: shape.disks ? 12 * gib * GIB : UNDECLARED,
    },
  };
}

function sizeOf(shape: Shape, random: Random): Resources {
  const cores = UNIT_CORES[random.below(UNIT_CORES.length)]!;
  const memoryMb = cores * GIB_PER_CORE[random.below(GIB_PER_CORE.length)]! * GIB;
  return {
    milliCpu: cores * 1000,
    maxMilliCpu: cores * 1000 * (shape.overcommit ? 1 + random.below(4) : 1),
    memoryMb,
    logDiskMb: shape.disks ? memoryMb * (2 + random.below(3)) : 0,
    dataDiskMb: shape.disks ? memoryMb * (1 + random.below(20)) : 0,
  };
}

/** Places tenants at random where they fit, which leaves loads as uneven as years of growth do. */
function fillZone(shape: Shape, servers: ClusterServer[], random: Random, units: ClusterUnit[]): void {
  const books = servers
    .slice(0, Math.round(servers.length * (1 - (shape.empty ?? 0))))
    .map((server) => ({ server, used: NO_RESOURCES, settled: NO_RESOURCES, groups: new Set<string>() }));
  let unfilled = (shape.fill ?? 0.75) * books.reduce((sum, book) => sum + book.server.capacity.milliCpu, 0);
  for (let tenant = 0; unfilled > 0 && tenant < 40 * books.length; tenant++) {
    const demand = { size: sizeOf(shape, random), owner: `tenant t${tenant}` as const };
    for (let count = 1 + random.below(shape.tenantUnits ?? 3); count > 0 && unfilled > 0; count--) {
      const tries = Array.from({ length: 10 }, () => books[random.below(books.length)]!);
      const book = tries.find((each) => failedRules(each, demand).length === 0);
      if (!book) continue;
      book.used = addResources(book.used, demand.size);
      book.groups.add(demand.owner);
      unfilled -= demand.size.milliCpu;
      units.push({
        id: 1001 + units.length,
        tenant: `t${tenant}`,
        server: book.server.address,
        size: demand.size,
        pinned: random.below(1000) < 1000 * (shape.pinned ?? 0),
        keepData: random.below(1000) >= 1000 * (shape.disposable ?? 0),
      });
    }
  }
}

export function generate(shape: Shape): Cluster {
  const random = new Random();
  for (let skipped = 0; skipped < 1009 * (shape.seed ?? 0); skipped++) random.below(2);
  const servers: ClusterServer[] = [];
  const units: ClusterUnit[] = [];
  for (let zone = 1; zone <= (shape.zones ?? 1); zone++) {
    const own = Array.from({ length: shape.servers }, (_, index) => serverOf(shape, zone, index));
    fillZone(shape, own, random, units);
    for (const [index, server] of own.entries()) {
      const memoryMb = server.capacity.memoryMb * (index < shape.servers * (shape.shrunk ?? 0) ? 0.75 : 1);
      servers.push({ ...server, capacity: { ...server.capacity, memoryMb } });
    }
  }
  return { servers, units, tolerancePercent: 5 };
}
