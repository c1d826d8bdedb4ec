import type { NodeBudget, ServiceBudget, ServiceClaim } from "../model/budget.js";

const FIXED_MARGIN_MB = 1500;
const SMALL_NODE_SERVICES_MB = 6 * 1024;

/** MapR's defaults for its core services. */
export const CORE_CLAIMS = {
  cldb: { name: "cldb", percent: 8, minMb: 256, maxMb: 4000, critical: true },
  mfs: { name: "mfs", percent: 35, minMb: 512 },
  webserver: { name: "webserver", percent: 3, minMb: 512, maxMb: 750 },
  nfs: { name: "nfs", percent: 3, minMb: 64, maxMb: 1000 },
  os: { name: "os", percent: 10, minMb: 256, maxMb: 4000 },
  warden: { name: "warden", percent: 1, minMb: 64, maxMb: 750 },
  zk: { name: "zk", percent: 1, minMb: 256, maxMb: 1500, critical: true },
} as const satisfies Record<string, ServiceClaim>;

/** Rounded down, after the error of a fraction such as 0.57 is taken out. */
export function percentOfMb(physicalMb: number, percent: number): number {
  return Math.floor(Number((physicalMb * percent).toPrecision(15)) / 100);
}

/** max(min, min(max, floor(RAM x percent / 100))), so the minimum wins where the bounds cross. */
export function budgetService(claim: ServiceClaim, physicalMb: number): ServiceBudget {
  const { percent, minMb = 0, maxMb = Number.POSITIVE_INFINITY } = claim;
  const shareMb = percentOfMb(physicalMb, percent ?? 0);
  if (Math.min(shareMb, maxMb) < minMb) return { ...claim, memoryMb: minMb, rule: "min" };
  if (shareMb > maxMb) return { ...claim, memoryMb: maxMb, rule: "max" };
  return { ...claim, memoryMb: shareMb, rule: percent === undefined ? "none" : "percent" };
}

/** `claims` are those of the installed services, `os` and `warden` among them. */
export function budgetNode(physicalMb: number, claims: readonly ServiceClaim[]): NodeBudget {
  const services = claims.map((claim) => budgetService(claim, physicalMb));
  const servicesMb = services.reduce((total, service) => total + service.memoryMb, 0);
  const critical = services.some((service) => service.critical);
  const marginRule = !critical ? "none" : servicesMb < SMALL_NODE_SERVICES_MB ? "quarter" : "fixed";
  const marginMb = { none: 0, quarter: Math.floor(servicesMb / 4), fixed: FIXED_MARGIN_MB }[marginRule];
  return { physicalMb, services, servicesMb, marginMb, marginRule, availableMb: physicalMb - servicesMb - marginMb };
}
