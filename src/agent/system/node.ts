import { totalmem } from "node:os";
import { findingText } from "../../hadoop/finding.js";
import { findConfiguration } from "../../hadoop/folders.js";
import { hasWardenFiles } from "../../hadoop/warden/definitions.js";
import { readWardenNode, unbudgeted, unbudgetedNames } from "../../hadoop/warden/node.js";
import { systemServicesOf } from "../../hadoop/warden/services.js";
import type { NodeBudget, SystemService } from "../../model/budget.js";
import { InputError } from "../../model/errors.js";
import { BYTES_PER_MB } from "../../model/quantities.js";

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

/** The RAM, or the limit of the container that this process runs in where that is less. */
export function machineMemoryMb(): number {
  return Math.floor(Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY) / BYTES_PER_MB);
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
