import type { Owner, ServerStatus } from "./cluster.js";
import { formatCpu, formatSize } from "./quantities.js";
import type { Resources } from "./resources.js";

/** The capacity rules, each with the field that it limits. */
export const CAPACITY_RULES = {
  cpu: "milliCpu",
  maxCpu: "maxMilliCpu",
  memory: "memoryMb",
  logDisk: "logDiskMb",
  dataDisk: "dataDiskMb",
} as const satisfies Record<string, keyof Resources>;
export type CapacityRule = keyof typeof CAPACITY_RULES;

/** `needed` and `free` are in thousandths of a core for the CPU rules, and in MiB for the others. */
export interface Shortage {
  readonly rule: CapacityRule;
  readonly needed: number;
  readonly free: number;
}

export type FailedRule =
  | Shortage
  | { readonly rule: "oneUnitPerServer"; readonly owner: Owner }
  | { readonly rule: "status"; readonly status: ServerStatus }
  | { readonly rule: "runsOn"; readonly runsOn: readonly string[] };

export interface ServerRefusal {
  readonly server: string;
  readonly failed: readonly FailedRule[];
}

/** Why a unit has no place: each server that was considered, and each rule that it fails. */
export interface Refusal {
  readonly zone: string;
  readonly size: Resources;
  readonly servers: readonly ServerRefusal[];
  /** The largest sizes that would be accepted now: one with the most memory, one with the most CPU. */
  readonly largest: readonly LargestFit[];
  /** True when the zone has enough free room in total, so that moves might make a place. */
  readonly scattered: boolean;
}

export interface LargestFit {
  readonly server: string;
  readonly milliCpu: number;
  readonly memoryMb: number;
}

const RULE_LABELS: Record<CapacityRule, string> = {
  cpu: "CPU",
  maxCpu: "max CPU",
  memory: "memory",
  logDisk: "log disk",
  dataDisk: "data disk",
};

export function describeFailedRule(failed: FailedRule): string {
  if (failed.rule === "oneUnitPerServer") return `already holds a unit of ${failed.owner}`;
  if (failed.rule === "status") return `is ${failed.status}`;
  if (failed.rule === "runsOn") return `is not among the tenant's servers (${failed.runsOn.join(", ")})`;
  const format = failed.rule === "cpu" || failed.rule === "maxCpu" ? formatCpu : formatSize;
  const amounts = `needs ${format(failed.needed)}, free ${format(failed.free)}`;
  return `${RULE_LABELS[failed.rule]}: ${amounts}, short by ${format(failed.needed - failed.free)}`;
}

export function describeFailedRules(failed: readonly FailedRule[]): string {
  return failed.map(describeFailedRule).join("; ");
}
