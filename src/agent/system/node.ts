import { totalmem } from "node:os";
import type { NodeBudget, SystemService } from "../../model/budget.js";
import { InputError } from "../../model/errors.js";
import { BYTES_PER_MB, formatSize } from "../../model/quantities.js";
import { counted } from "../../model/text.js";
import { findingText } from "../../warden/conf/finding.js";
import { findConfiguration } from "../../warden/conf/folders.js";
import { hasWardenFiles } from "../../warden/definitions.js";
import { readWardenNode, unbudgeted, unbudgetedNames } from "../../warden/node.js";
import { systemServicesOf } from "../../warden/services.js";
import { findDelegation } from "../workload/delegation.js";
import { type Limit, type MachineRoom, readRoom } from "./room.js";

const SUGGESTED_MB = 256;

export interface NodeOptions {
  readonly confFolder?: string;
  readonly physicalMb: number;
  /** Ballast's root service runs on this machine too. */
  readonly hostsRoot: boolean;
}

export interface NodeConfiguration {
  /** `availableMb` is negative when the services do not fit; refusing that is the caller's part. */
  readonly budget: NodeBudget;
  /** In the order of starting. */
  readonly services: SystemService[];
  readonly warnings: string[];
}

/** For this process as an agent. `cgroup` is its --cgroup. */
export async function machineRoom(cgroup?: string): Promise<MachineRoom> {
  const delegation = cgroup === undefined ? await findDelegation() : { path: cgroup };
  return readRoom(Math.floor(totalmem() / BYTES_PER_MB), "path" in delegation ? delegation.path : undefined);
}

/** What the budget leaves for units, within the workloads' own limit. The system services that an agent runs share that. */
export function capacityMbOf({ budget, services }: Omit<NodeConfiguration, "warnings">, room: MachineRoom): number {
  const runMb = services.reduce((total, { commands, memoryMb }) => total + (commands ? memoryMb : 0), 0);
  return Math.min(budget.availableMb, Math.max(0, (room.workloadsMb?.amount ?? Number.POSITIVE_INFINITY) - runMb));
}

/** The limits that bound a server's capacity, a sentence each. */
export function describeLimits({ sharedMb, workloadsMb, quotaMilliCpu }: MachineRoom): string[] {
  const said = (limit: Limit | undefined, whom: string, format: (amount: number) => string): string[] =>
    limit ? [`the cgroup ${limit.cgroup} limits ${whom} to ${format(limit.amount)}`] : [];
  return [
    ...said(sharedMb, "the agent and its workloads", formatSize),
    ...said(workloadsMb, "workloads", formatSize),
    ...said(quotaMilliCpu, "workloads", (milliCpu) => counted(milliCpu / 1000, "core")),
  ];
}

/** Reads a node's Warden files. It starts nothing, so it also serves to preview a change. */
export async function readNode({ confFolder, physicalMb, hostsRoot }: NodeOptions): Promise<NodeConfiguration> {
  const folders = findConfiguration(confFolder === undefined ? [] : [confFolder]);
  if (confFolder !== undefined && !hasWardenFiles(folders)) {
    throw new InputError(`${confFolder} holds no warden.conf, conf.d/warden.*.conf or roles folder`);
  }
  const node = readWardenNode(folders, { physicalMb, extraServices: hostsRoot ? ["root"] : [] });
  const findings = [...node.findings];
  const services = systemServicesOf(node, findings);
  const error = findings.find(({ severity }) => severity === "error");
  if (error) throw new InputError(findingText(error));
  for (const name of unbudgetedNames(node.budget)) {
    findings.push(unbudgeted(node.files, name, SUGGESTED_MB, "or the size that it needs"));
  }
  return { budget: node.budget, services, warnings: findings.map(findingText) };
}
