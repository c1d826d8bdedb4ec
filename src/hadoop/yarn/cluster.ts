import { effectiveMaximum, type RequestRules } from "../../memory/normalise.js";
import type { Sourced } from "../finding.js";
import type { FairQueue } from "./allocations.js";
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
  readonly maximumVcores: Sourced<number>;
  readonly node: Sourced<number>;
  readonly nodeVcores: Sourced<number>;
  /** Whether vcores limit how many containers a node takes. */
  readonly countsVcores: boolean;
  /** Nothing where Hadoop 3 leaves it to the JVM and the RAM is not known. */
  readonly nodeManagerHeap?: Sourced<number>;
}

/** What one queue's containers are held to. */
export interface Limits {
  readonly maximum: Sourced<number>;
  readonly maximumVcores: Sourced<number>;
  /** The lesser of the maximum and the node, leaving out whichever is not known. */
  readonly effectiveMb: number;
  readonly effectiveVcores: number;
}

const UNDETECTED_MB = 8192;
const UNDETECTED_VCORES = 8;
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
  if (stated.value > 0) return stated;
  return detects(configuration) ? unknown : { ...stated, value: UNDETECTED_VCORES };
}

export function readCluster(configuration: Configuration): Cluster {
  const schedulerClass = configuration.text(KEY.scheduler);
  const fair = /fair/i.test(schedulerClass.value);
  const minimum = configuration.get(KEY.minimum, INTEGER);
  const typed =
    fair && configuration.installation.version.major === 3
      ? configuration.optional(KEY.typedIncrement, RESOURCE)
      : undefined;
  const nodeManagerHeap = nodeManagerHeapOf(configuration);
  return {
    scheduler: { ...schedulerClass, value: fair ? "fair" : "capacity" },
    minimum,
    step: fair ? (typed ?? configuration.get(KEY.increment, INTEGER)) : minimum,
    maximum: configuration.get(KEY.maximum, INTEGER),
    maximumVcores: configuration.get(KEY.maximumVcores, INTEGER),
    node: nodeOf(configuration, nodeManagerHeap),
    nodeVcores: nodeVcoresOf(configuration),
    countsVcores: fair || configuration.text("yarn.scheduler.capacity.resource-calculator").value.includes("Dominant"),
    nodeManagerHeap,
  };
}

/** A job names a queue by its last part. */
function isQueue(path: string, queue: string): boolean {
  return path === queue || path.endsWith(`.${queue}`);
}

/** A Capacity queue's own setting, or its nearest ancestor's. */
function queueSetting(configuration: Configuration, queue: string, suffix: string): Sourced<number> | undefined {
  const paths = new Set(["root"]);
  for (const path of paths) {
    const children = configuration.winner(`yarn.scheduler.capacity.${path}.queues`)?.value.split(",") ?? [];
    for (const child of children) paths.add(`${path}.${child.trim()}`);
  }
  const parts = ([...paths].find((path) => isQueue(path, queue)) ?? `root.${queue}`).split(".");
  for (let depth = parts.length; depth > 0; depth--) {
    const setting = configuration.optional(
      `yarn.scheduler.capacity.${parts.slice(0, depth).join(".")}.${suffix}`,
      INTEGER,
    );
    if (setting !== undefined && setting.value > 0) return setting;
  }
  return undefined;
}

export function fairQueueOf({ installation }: Configuration, queue: string): FairQueue | undefined {
  return [...(installation.allocations?.queues ?? [])].find(([path]) => isQueue(path, queue))?.[1];
}

function known({ value, assumed }: Sourced<number>): number[] {
  return assumed ? [] : [value];
}

export function limitsOf(configuration: Configuration, cluster: Cluster, queue: string): Limits {
  const fair = cluster.scheduler.value === "fair";
  const lesser = (general: Sourced<number>, own: Sourced<number> | undefined): Sourced<number> =>
    own && (general.assumed || own.value <= general.value) ? own : general;
  const effective = (maximum: Sourced<number>, node: Sourced<number>): number =>
    effectiveMaximum(known(maximum)[0] ?? Number.POSITIVE_INFINITY, known(node));
  const ownMb = fair
    ? fairQueueOf(configuration, queue)?.maximumMb
    : queueSetting(configuration, queue, "maximum-allocation-mb");
  const maximum = lesser(cluster.maximum, ownMb);
  const maximumVcores = lesser(
    cluster.maximumVcores,
    fair ? undefined : queueSetting(configuration, queue, "maximum-allocation-vcores"),
  );
  return {
    maximum,
    maximumVcores,
    effectiveMb: effective(maximum, cluster.node),
    effectiveVcores: effective(maximumVcores, cluster.nodeVcores),
  };
}
