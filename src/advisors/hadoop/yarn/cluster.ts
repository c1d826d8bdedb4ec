import type { RequestRules } from "../../../memory/normalise.js";
import type { Sourced } from "../../../warden/conf/finding.js";
import type { Configuration } from "./configuration.js";
import { INTEGER, RESOURCE, SWITCH } from "./formats.js";
import { KEY } from "./keys.js";

/** The scheduler's rules and the size of a node. */
export interface Cluster {
  /** The FIFO scheduler rounds as Capacity does. */
  readonly scheduler: Sourced<RequestRules["scheduler"]>;
  readonly minimum: Sourced<number>;
  /** The increment under Fair, and otherwise the minimum. */
  readonly step: Sourced<number>;
  readonly maximum: Sourced<number>;
  readonly minimumVcores: Sourced<number>;
  readonly stepVcores: Sourced<number>;
  readonly maximumVcores: Sourced<number>;
  readonly node: Sourced<number>;
  readonly nodeVcores: Sourced<number>;
  /** Whether vcores limit how many containers a node takes. */
  readonly countsVcores: boolean;
  /** Nothing where Hadoop 3 leaves it to the JVM and the RAM is not known. */
  readonly nodeManagerHeap?: Sourced<number>;
}

const UNDETECTED_MB = 8192;
export const UNDETECTED_VCORES = 8;
const DETECT_KEY = "yarn.nodemanager.resource.detect-hardware-capabilities";

function nodeManagerHeapOf({ installation }: Configuration): Sourced<number> | undefined {
  const { heaps, physicalMb } = installation;
  const jvmDefault =
    physicalMb === undefined ? undefined : { value: Math.floor(physicalMb / 4), source: "JVM default, RAM / 4" };
  return heaps.heapOf("nodemanager") ?? jvmDefault;
}

/** MapR's default, which some sites also write out. */
export function isLeftToWarden(configuration: Configuration, key: string): boolean {
  const text = configuration.winner(key)?.value;
  return configuration.installation.version.mapr && (text === undefined || text.includes("${nodemanager.resource."));
}

function detects(configuration: Configuration): boolean {
  return configuration.installation.version.major === 3 && configuration.get(DETECT_KEY, SWITCH).value;
}

function nodeOf(configuration: Configuration, heap: Sourced<number> | undefined): Sourced<number> {
  const { wardenMb, physicalMb, version } = configuration.installation;
  const unknown = (source: string): Sourced<number> => ({ value: UNDETECTED_MB, key: KEY.node, source, assumed: true });
  if (isLeftToWarden(configuration, KEY.node)) {
    if (wardenMb === undefined) return unknown("Warden's remainder; give --memory, and Warden's files or --services");
    return { value: Math.max(0, wardenMb), key: KEY.node, source: "Warden's remainder" };
  }
  const stated = configuration.get(KEY.node, INTEGER);
  if (stated.value !== -1 || version.major === 2) return stated;
  if (stated.assumed || !detects(configuration)) return { ...stated, value: UNDETECTED_MB };
  if (physicalMb === undefined || heap === undefined) return unknown("detected from the RAM; give --memory");
  const reserved = configuration.get("yarn.nodemanager.resource.system-reserved-memory-mb", INTEGER);
  if (reserved.value !== -1) {
    return {
      ...reserved,
      key: KEY.node,
      value: physicalMb - reserved.value,
      source: `detected: RAM - ${reserved.value} (${reserved.source})`,
    };
  }
  const value = Math.trunc(Math.fround(0.8) * (physicalMb - 2 * heap.value));
  return {
    value,
    key: KEY.node,
    at: configuration.get(DETECT_KEY, SWITCH).at,
    source: `detected: 80% of (RAM - 2 x ${heap.value})`,
  };
}

function nodeVcoresOf(configuration: Configuration): Sourced<number> {
  const unknown = { value: UNDETECTED_VCORES, key: KEY.nodeVcores, source: "taken from the hardware", assumed: true };
  if (isLeftToWarden(configuration, KEY.nodeVcores)) return unknown;
  const stated = configuration.get(KEY.nodeVcores, INTEGER);
  if (stated.value !== -1) return stated;
  return detects(configuration) ? unknown : { ...stated, value: UNDETECTED_VCORES };
}

/** One bound on containers' sizes. Hadoop 3's key for a resource type beats the older one. */
function boundOf(
  configuration: Configuration,
  bound: "minimum" | "maximum" | "increment",
  resource: "mb" | "vcores",
): Sourced<number> {
  const key = `yarn.resource-types.${resource === "mb" ? "memory-mb" : resource}.${bound}-allocation`;
  const format = bound === "increment" && resource === "mb" ? RESOURCE : INTEGER;
  const typed = configuration.installation.version.major === 3 ? configuration.optional(key, format) : undefined;
  return typed && typed.value !== -1
    ? typed
    : configuration.get(`yarn.scheduler.${bound}-allocation-${resource}`, INTEGER);
}

export function readCluster(configuration: Configuration): Cluster {
  const schedulerClass = configuration.text(KEY.scheduler);
  const fair = /fair/i.test(schedulerClass.value);
  const [minimum, minimumVcores] = [
    boundOf(configuration, "minimum", "mb"),
    boundOf(configuration, "minimum", "vcores"),
  ];
  const nodeManagerHeap = nodeManagerHeapOf(configuration);
  return {
    scheduler: { ...schedulerClass, value: fair ? "fair" : "capacity" },
    minimum,
    step: fair ? boundOf(configuration, "increment", "mb") : minimum,
    maximum: boundOf(configuration, "maximum", "mb"),
    minimumVcores,
    stepVcores: fair ? boundOf(configuration, "increment", "vcores") : minimumVcores,
    maximumVcores: boundOf(configuration, "maximum", "vcores"),
    node: nodeOf(configuration, nodeManagerHeap),
    nodeVcores: nodeVcoresOf(configuration),
    countsVcores: fair || configuration.text(KEY.calculator).value.includes("Dominant"),
    nodeManagerHeap,
  };
}
