import { join } from "node:path";
import { budgetNode } from "../memory/budget.js";
import type { NodeBudget, ServiceClaim } from "../model/budget.js";
import { parseSwitch } from "../model/quantities.js";
import { KNOWN_NAMES, knownService } from "./catalogue.js";
import { type Change, type Finding, placeOf } from "./conf/finding.js";
import type { ConfigurationFolders } from "./conf/folders.js";
import { readWardenFiles, type WardenFiles } from "./definitions.js";
import { findInstalled } from "./installed.js";
import { parseMegabytes, parsePercent, readValue } from "./values.js";

export interface WardenNode {
  readonly files: WardenFiles;
  readonly budget: NodeBudget;
  /** What shows that each service is installed. */
  readonly evidence: ReadonlyMap<string, string>;
  readonly installedSummary: string;
  readonly findings: readonly Finding[];
}

export interface WardenOptions {
  readonly physicalMb: number;
  /** The installed services, in place of what the files show. */
  readonly services?: readonly string[];
  /** Installed besides. */
  readonly extraServices?: readonly string[];
}

function claimOf(files: WardenFiles, name: string, findings: Finding[]): ServiceClaim {
  const definition = files.definitions.get(name);
  const settings = definition?.settings;
  const stated = {
    percent: readValue(settings?.get("heapsize.percent"), parsePercent, findings),
    minMb: readValue(settings?.get("heapsize.min"), parseMegabytes, findings),
    maxMb: readValue(settings?.get("heapsize.max"), parseMegabytes, findings),
  };
  const known = knownService(name);
  const unseen = definition?.ownFile === undefined && Object.values(stated).every((value) => value === undefined);
  const fallback = known?.defaults ?? (unseen ? known?.shipped : undefined);
  if (fallback !== undefined && fallback === known?.shipped) {
    findings.push({
      code: "shipped-heapsize",
      severity: "warning",
      message: `No heapsize keys were read for ${name}, so the values that its package ships are assumed.`,
      fix: `Give the folder with conf.d/warden.${name}.conf, which ships with service.heapsize.percent=${fallback.percent}, service.heapsize.min=${fallback.minMb} and service.heapsize.max=${fallback.maxMb}.`,
    });
  }
  const critical = readValue(settings?.get("critical"), parseSwitch, findings) || fallback?.critical;
  return {
    name,
    percent: stated.percent ?? fallback?.percent,
    minMb: stated.minMb ?? fallback?.minMb,
    maxMb: stated.maxMb ?? fallback?.maxMb,
    ...(critical ? { critical } : {}),
  };
}

/** The file that holds a service's heapsize keys, and how they start there. */
export function heapKeysOf(files: WardenFiles, name: string): { file: string; prefix: string } {
  const definition = files.definitions.get(name);
  if (definition?.ownFile === undefined && (definition !== undefined || knownService(name)?.defaults)) {
    return { file: files.wardenConf ?? "warden.conf", prefix: `service.command.${name}.heapsize` };
  }
  return { file: definition?.ownFile ?? join("conf.d", `warden.${name}.conf`), prefix: "service.heapsize" };
}

/** The edits that budget a service exactly `sizeMb`. */
export function sizeChanges(files: WardenFiles, name: string, sizeMb: number): Change[] {
  const { file, prefix } = heapKeysOf(files, name);
  return ["min", "max"].map((bound) => ({ file, key: `${prefix}.${bound}`, value: String(sizeMb) }));
}

/** The finding for a service that counts as nothing, with the lines that would give it `sizeMb`. */
export function unbudgeted(files: WardenFiles, name: string, sizeMb: number, basis: string): Finding {
  const { file } = heapKeysOf(files, name);
  const changes = sizeChanges(files, name, sizeMb);
  const lack = files.definitions.get(name)?.settings.has("heapsize.max")
    ? "neither heapsize.percent nor heapsize.min"
    : "no heapsize keys";
  return {
    code: "no-heapsize",
    severity: "warning",
    message: `${name} has ${lack}, so it is budgeted 0 MB and what it uses is promised to others too.`,
    fix: `Add ${changes.map(({ key, value }) => `${key}=${value}`).join(" and ")} to ${file} (${basis}).`,
    changes,
  };
}

/** Services that claim nothing. hoststats is left out: MapR ships it so, and it is tiny. */
export function unbudgetedNames(budget: NodeBudget): string[] {
  return budget.services.filter(({ name, rule }) => rule === "none" && name !== "hoststats").map(({ name }) => name);
}

function boundsFindings(files: WardenFiles, { name, minMb, maxMb }: ServiceClaim): Finding[] {
  const settings = files.definitions.get(name)?.settings;
  const [minimum, maximum] = [settings?.get("heapsize.min"), settings?.get("heapsize.max")];
  const stated = maximum ?? minimum;
  if (stated === undefined || minMb === undefined || maxMb === undefined) return [];
  const { prefix } = heapKeysOf(files, name);
  const common = { severity: "warning", at: placeOf(stated) } as const;
  if (minMb > maxMb) {
    const message = `${name} has a minimum of ${minMb} above its maximum of ${maxMb}; the minimum wins.`;
    return [{ ...common, code: "crossed-bounds", message, fix: `Set ${prefix}.max=${minMb}, or lower the minimum.` }];
  }
  if (name !== "mfs" || minimum !== undefined || minMb !== maxMb) return [];
  const message = `${prefix}.max holds mfs to ${maxMb} MB whatever the RAM. MapR ships that figure as the minimum, with no maximum.`;
  return [{ ...common, code: "mfs-capped", message, fix: `Write ${prefix}.min=${maxMb} in its place.` }];
}

/** MapR's own services in the vendor's order, then the others by name. */
function inTableOrder(names: Iterable<string>): string[] {
  const all = new Set(names);
  return [...KNOWN_NAMES.filter((name) => all.has(name)), ...[...all].filter((name) => !knownService(name)).sort()];
}

export function readWardenNode(folders: ConfigurationFolders, options: WardenOptions): WardenNode {
  const files = readWardenFiles(folders);
  const installed = findInstalled(files, folders.rolesFolder, options.services);
  const evidence = new Map(installed.evidence);
  for (const name of ["os", "warden", ...(options.extraServices ?? [])]) evidence.set(name, "always");
  const findings = [...files.findings];
  const claims = inTableOrder(evidence.keys()).map((name) => claimOf(files, name, findings));
  findings.push(...claims.flatMap((claim) => boundsFindings(files, claim)));
  return {
    files,
    budget: budgetNode(options.physicalMb, claims),
    evidence,
    installedSummary: installed.summary,
    findings,
  };
}
