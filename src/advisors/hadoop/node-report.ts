import { percentOfMb } from "../../memory/budget.js";
import { maxHeapMbOf } from "../../memory/jvm.js";
import type { NodeBudget, ServiceBudget } from "../../model/budget.js";
import { knownService } from "../../warden/catalogue.js";
import { type Finding, placeOf, type Sourced, shortPlaceText, worstFirst } from "../../warden/conf/finding.js";
import { heapKeysOf, sizeChanges, unbudgeted, unbudgetedNames, type WardenNode } from "../../warden/node.js";
import { parsePercent, readValue } from "../../warden/values.js";
import type { DaemonHeaps } from "./daemon-heaps.js";
import { overrideMessage } from "./yarn/check-node.js";
import { isLeftToWarden } from "./yarn/cluster.js";
import { Configuration } from "./yarn/configuration.js";
import { INTEGER } from "./yarn/formats.js";
import type { Installation } from "./yarn/installation.js";
import { KEY } from "./yarn/keys.js";

export interface ServiceReport extends ServiceBudget {
  /** What shows that it is installed. */
  readonly installedBy: string;
  /** The most that it can really take, on a MapR node; null where the files do not tell. */
  readonly realMb?: number | null;
  readonly realFrom?: string;
}

/** Where a MapR node's remainder goes. */
export interface Remainder {
  readonly to: "yarn" | "mapreduce-v1" | "yarn and mapreduce-v1" | "mfs" | "nothing";
  /** What Warden hands to a NodeManager, or would. */
  readonly yarnMb: number;
  /** What yarn-site.xml puts in its place. */
  readonly yarnOverrideMb?: number;
  /** mfs with the surplus. */
  readonly mfsMb?: number;
  readonly explanation: string;
}

export interface BudgetReport extends NodeBudget {
  readonly services: readonly ServiceReport[];
  readonly installed: string;
  readonly remainder?: Remainder;
  /** The real figures and whatever takes the remainder, added up. */
  readonly realTotalMb?: number;
  readonly findings: readonly Finding[];
}

const SIZED_BY_WARDEN = ["cldb", "mfs", "webserver", "nfs", "nfs4"];
const NOT_MAPRS_OWN = ["os", "warden", "root", "etcd"];
const DEFAULT_MAX_PERCENT = 85;
const DEFAULT_V1_PERCENT = 50;
const USUAL_HEAP_MB = 1024;

function has({ budget }: WardenNode, name: string): boolean {
  return budget.services.some((service) => service.name === name);
}

/** A folder of Ballast's own services uses Warden's format, and MapR's habits say nothing about it. */
export function isMaprNode({ budget }: WardenNode): boolean {
  return budget.services.some(({ name }) => knownService(name) !== undefined && !NOT_MAPRS_OWN.includes(name));
}

/** The remainder, less MapReduce v1's share where both run. */
export function yarnShareMb(node: WardenNode, findings: Finding[] = []): number {
  const { availableMb } = node.budget;
  if (!has(node, "tt") || !has(node, "nodemanager") || availableMb < 0) return availableMb;
  const percent = readValue(node.files.general.get("mr1.memory.percent"), parsePercent, findings) ?? DEFAULT_V1_PERCENT;
  return availableMb - percentOfMb(availableMb, percent);
}

function realOf(node: WardenNode, heaps: DaemonHeaps, { name, memoryMb }: ServiceBudget): Sourced<number> | undefined {
  if (SIZED_BY_WARDEN.includes(name)) return { value: memoryMb, source: "Warden" };
  const start = node.files.definitions.get(name)?.settings.get("start");
  const commandMb = start && maxHeapMbOf(start.value.split(/\s+/));
  if (start && commandMb !== undefined)
    return { value: commandMb, at: placeOf(start), source: `its start command, ${shortPlaceText(start)}` };
  const jvmDefault = { value: Math.floor(node.budget.physicalMb / 4), source: "JVM default, RAM / 4" };
  return heaps.heapOf(name) ?? (heaps.isLeftToJvm(name) ? jvmDefault : undefined);
}

function mfsCeiling(node: WardenNode, findings: Finding[]): { percent: number; sizeMb: number } {
  const setting = node.files.definitions.get("mfs")?.settings.get("heapsize.maxpercent");
  const percent = readValue(setting, parsePercent, findings) ?? DEFAULT_MAX_PERCENT;
  const mfs = node.budget.services.find(({ name }) => name === "mfs");
  if (setting && mfs?.percent !== undefined && percent < mfs.percent) {
    const lesserMb = percentOfMb(node.budget.physicalMb, percent);
    findings.push({
      code: "maxpercent-below-percent",
      severity: "warning",
      at: placeOf(setting),
      message: `mfs has a maxpercent of ${percent} below its percent of ${mfs.percent}. The percent is counted here; if Warden applies the ceiling, mfs gets ${Math.max(lesserMb, mfs.minMb ?? 0)} MB.`,
      fix: `Set ${setting.key}=${mfs.percent}, or lower the percent to ${percent}.`,
      changes: [{ ...placeOf(setting), key: setting.key, value: String(mfs.percent) }],
    });
  }
  return {
    percent,
    sizeMb: Math.min(percentOfMb(node.budget.physicalMb, percent), mfs?.maxMb ?? Number.POSITIVE_INFINITY),
  };
}

function overrideOf(configuration: Configuration, yarnMb: number, findings: Finding[]): number | undefined {
  if (isLeftToWarden(configuration, KEY.node)) return undefined;
  const { value, at, assumed } = configuration.get(KEY.node, INTEGER);
  for (const { subject: _, lacks: __, advice, ...problem } of configuration.badValues)
    findings.push({ ...problem, fix: advice ?? "Remove the key, so that Warden's figure counts." });
  if (assumed || value < 0) return undefined;
  findings.push({
    code: "overrides-warden",
    severity: value === yarnMb ? "note" : "warning",
    at,
    message: overrideMessage(value, yarnMb),
    fix: `Remove ${KEY.node} from yarn-site.xml, so that Warden's figure counts.`,
    changes: configuration.unset(KEY.node),
  });
  return value;
}

function remainderOf(node: WardenNode, installation: Installation, findings: Finding[]): Remainder {
  const { availableMb, services } = node.budget;
  const yarnMb = Math.max(0, yarnShareMb(node, findings));
  const ceiling = mfsCeiling(node, findings);
  const common = { yarnMb, yarnOverrideMb: overrideOf(new Configuration(installation), yarnMb, findings) };
  if (has(node, "nodemanager")) {
    const shared = has(node, "tt")
      ? ` MapReduce v1 gets the other ${Math.max(0, availableMb - yarnMb)} MB (mr1.memory.percent).`
      : "";
    return {
      ...common,
      to: shared ? "yarn and mapreduce-v1" : "yarn",
      explanation: `Warden hands YARN ${yarnMb} MB as ${KEY.node}.${shared}`,
    };
  }
  if (has(node, "tt"))
    return {
      ...common,
      to: "mapreduce-v1",
      explanation: `The ${yarnMb} MB go to the TaskTracker's MapReduce v1 slots.`,
    };
  const mfs = services.find(({ name }) => name === "mfs");
  const left = `${yarnMb} MB are left for YARN. With no NodeManager installed`;
  if (mfs === undefined) return { ...common, to: "nothing", explanation: `${left}, nothing takes them.` };
  const mfsMb = Math.max(mfs.memoryMb, Math.min(mfs.memoryMb + yarnMb, ceiling.sizeMb));
  return {
    ...common,
    to: "mfs",
    mfsMb,
    explanation: `${left}, the surplus goes to mfs, up to maxpercent (${ceiling.percent}%): mfs gets ${mfsMb} MB.`,
  };
}

function overcommitment(node: WardenNode, services: readonly ServiceReport[], totalMb: number): Finding {
  const over = services.filter(({ realMb, memoryMb }) => (realMb ?? 0) > memoryMb);
  const lazy = over.filter(({ realFrom }) => realFrom?.startsWith("JVM default"));
  const sized = over.filter((service) => !lazy.includes(service));
  const gaps = over.map(({ name, realMb, memoryMb }) => `${name} ${realMb} against ${memoryMb}`).join(", ");
  const changes = sized.flatMap(({ name, realMb }) => sizeChanges(node.files, name, realMb ?? 0));
  const fixes = [
    ...sized.map(({ name, realMb }) => {
      const { file, prefix } = heapKeysOf(node.files, name);
      return `Set ${prefix}.min=${realMb} and ${prefix}.max=${realMb} in ${file}.`;
    }),
    ...(lazy.length > 0 ? [`Give ${lazy.map(({ name, memoryMb }) => `${name} -Xmx${memoryMb}m`).join(" and ")}.`] : []),
  ];
  return {
    code: "real-total-exceeds-ram",
    severity: "warning",
    message: `With every heap full and the remainder in use, the node needs ${totalMb} MB and has ${node.budget.physicalMb}.${gaps && ` Real size against budget: ${gaps}. A JVM takes memory only as it needs it, so this is a ceiling.`}`,
    fix: fixes.join(" ") || `Remove ${KEY.node} from yarn-site.xml, so that Warden's figure counts.`,
    changes,
  };
}

function shortfall({ physicalMb, servicesMb, marginMb, availableMb, services }: NodeBudget): Finding[] {
  if (availableMb >= 0) return [];
  const largest = services.toSorted((a, b) => b.memoryMb - a.memoryMb).slice(0, 3);
  return [
    {
      code: "services-exceed-ram",
      severity: "error",
      message: `The services (${servicesMb} MB) and the margin (${marginMb} MB) need ${-availableMb} MB more than the ${physicalMb} MB of RAM.`,
      fix: `Move a service to another node, or lower its heapsize keys. The largest: ${largest.map(({ name, memoryMb, rule }) => `${name} ${memoryMb} by its ${rule}`).join(", ")}.`,
    },
  ];
}

/** The budget and, on a MapR node, what each service really gets and where the remainder goes. */
export function reportBudget(node: WardenNode, installation: Installation): BudgetReport {
  const { budget } = node;
  const { heaps } = installation;
  const mapr = isMaprNode(node);
  const findings = [...installation.findings, ...node.findings, ...shortfall(budget)];
  const services = budget.services.map((service): ServiceReport => {
    const real = mapr ? realOf(node, heaps, service) : undefined;
    const unknown = service.name === "os" ? "depends on the machine" : "not known";
    return {
      ...service,
      installedBy: node.evidence.get(service.name) ?? "",
      ...(mapr && { realMb: real?.value ?? null, realFrom: real?.source ?? unknown }),
    };
  });
  const unclaimed = unbudgetedNames(budget);
  for (const { name, realMb } of services.filter(({ name }) => unclaimed.includes(name))) {
    findings.push(
      unbudgeted(
        node.files,
        name,
        realMb ?? USUAL_HEAP_MB,
        realMb ? "what it really gets" : "or the size that it needs",
      ),
    );
  }
  const report = { ...budget, services, installed: node.installedSummary };
  if (!mapr) return { ...report, findings: worstFirst(findings) };
  const remainder = remainderOf(node, installation, findings);
  const mfsMb = services.find(({ name }) => name === "mfs")?.memoryMb ?? 0;
  const forJobsMb =
    Math.max(0, budget.availableMb) +
    (has(node, "nodemanager") ? (remainder.yarnOverrideMb ?? remainder.yarnMb) - remainder.yarnMb : 0);
  const takenMb = remainder.to === "nothing" ? 0 : remainder.mfsMb === undefined ? forJobsMb : remainder.mfsMb - mfsMb;
  const realTotalMb = services.reduce((total, { realMb, memoryMb }) => total + (realMb ?? memoryMb), takenMb);
  if (realTotalMb > budget.physicalMb && budget.availableMb >= 0)
    findings.push(overcommitment(node, services, realTotalMb));
  findings.push(...(has(node, "nodemanager") ? heaps.lostHandOver() : []), ...heaps.findings);
  return { ...report, remainder, realTotalMb, findings: worstFirst(findings) };
}
