import type { RequestRules } from "../../../memory/normalise.js";
import { OperationError } from "../../../model/errors.js";
import { serviceName } from "../../../warden/catalogue.js";
import type { ConfigurationFolders } from "../../../warden/conf/folders.js";
import { readWardenNode } from "../../../warden/node.js";
import { DaemonHeaps } from "../daemon-heaps.js";
import { mostToOfferMb } from "./check-node.js";
import { idlesMemory } from "./check-room.js";
import { KEY, MAPREDUCE_KEYS, SCHEDULER_CLASSES, SPARK_FILE } from "./keys.js";
import { floorTo } from "./problem.js";
import { proposeSpark } from "./size-spark.js";

export interface Hardware {
  readonly physicalMb: number;
  readonly cores: number;
  readonly services: readonly string[];
  /** Absent: Fair beside MapR's file system, and otherwise Capacity. */
  readonly scheduler?: RequestRules["scheduler"];
}

export interface ProposedContainer {
  readonly name: string;
  readonly askedMb: number;
  readonly grantedMb: number;
  readonly heapMb: number;
  readonly vcores: number;
  readonly perNode: number;
}

export interface Proposal {
  readonly physicalMb: number;
  readonly reserved: readonly { readonly name: string; readonly memoryMb: number }[];
  readonly nodeMb: number;
  readonly scheduler: RequestRules["scheduler"];
  /** MapReduce's. */
  readonly containers: readonly ProposedContainer[];
  /** None on a node too small for a driver and an executor. */
  readonly sparkContainers: readonly ProposedContainer[];
  /** Keys and values by file name. */
  readonly files: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

/** Apache's daemons that Warden does not know. Each has Hadoop 2's default heap. */
const HDFS_DAEMONS = ["datanode", "namenode", "secondarynamenode", "journalnode"];
const USUAL_HEAP_MB = 1000;
const NO_FILES: ConfigurationFolders = { files: new Map(), hidden: [] };
const LEAST_NODE_MB = 512;
const [USUAL_TASK_MB, LARGEST_MAP_MB, LARGEST_MASTER_MB, LARGEST_SORT_MB] = [1024, 8192, 2048, 1024];

/** Each service gets the larger of Warden's budget and its default heap. */
function reserve({ physicalMb, services }: Hardware): { mapr: boolean; reserved: Proposal["reserved"] } {
  const hdfs = services.map((name) => name.toLowerCase()).filter((name) => HDFS_DAEMONS.includes(name));
  const others = services.filter((name) => !HDFS_DAEMONS.includes(name.toLowerCase()));
  const mapr = others.map(serviceName).some((name) => name === "mfs" || name === "cldb");
  const { budget } = readWardenNode(NO_FILES, { physicalMb, services: [...others, "nodemanager"] });
  const heaps = new DaemonHeaps(NO_FILES, 2);
  // A small machine's NodeManager never grows to its default heap.
  const nodeManagerMb = Math.min(USUAL_HEAP_MB, Math.floor(physicalMb / 8));
  const reserved = budget.services
    .filter(({ name }) => name !== "hoststats" && (mapr || name !== "warden"))
    .map(({ name, memoryMb, rule }) => {
      const heapMb =
        name === "nodemanager" ? nodeManagerMb : (heaps.heapOf(name)?.value ?? (rule === "none" ? USUAL_HEAP_MB : 0));
      return { name, memoryMb: Math.max(memoryMb, heapMb) };
    });
  const margin = budget.marginMb > 0 ? [{ name: "margin", memoryMb: budget.marginMb }] : [];
  return {
    mapr,
    reserved: [...reserved, ...[...new Set(hdfs)].map((name) => ({ name, memoryMb: USUAL_HEAP_MB })), ...margin],
  };
}

/** One map task a core where the memory allows, and always room for the AM and a task of either kind. */
function containerSizes(nodeMb: number, stepMb: number, cores: number): Record<keyof typeof MAPREDUCE_KEYS, number> {
  const thirdMb = Math.max(stepMb, floorTo(nodeMb / 3, stepMb));
  const map = Math.min(thirdMb, LARGEST_MAP_MB, Math.max(USUAL_TASK_MB, floorTo(nodeMb / cores, stepMb)));
  const am = Math.min(map, LARGEST_MASTER_MB);
  return { am, map, reduce: 2 * map <= LARGEST_MAP_MB && am + 4 * map <= nodeMb ? 2 * map : map };
}

export function proposeSettings(hardware: Hardware): Proposal {
  const { physicalMb } = hardware;
  const { mapr, reserved } = reserve(hardware);
  const reservedMb = reserved.reduce((total, { memoryMb }) => total + memoryMb, 0);
  const leftMb = Math.min(physicalMb - reservedMb, mostToOfferMb(physicalMb));
  if (leftMb < LEAST_NODE_MB) {
    const parts = reserved.map(({ name, memoryMb }) => `${name} ${memoryMb}`).join(", ");
    throw new OperationError(
      `the services need ${reservedMb} of the ${physicalMb} MB (${parts}), and an AM and one task need ${LEAST_NODE_MB} more`,
    );
  }
  const stepMb = leftMb < 4096 ? 256 : 512;
  const nodeMb = floorTo(leftMb, stepMb);
  // With one vcore, the AM would leave none for a task.
  const cores = Math.max(2, hardware.cores);
  const scheduler = hardware.scheduler ?? (mapr ? "fair" : "capacity");
  const sizes = containerSizes(nodeMb, stepMb, cores);
  // Fair counts vcores, so a node with few cores for its memory offers more of them than it has.
  const reducers = Math.floor(nodeMb / sizes.reduce);
  const vcores = scheduler === "fair" && idlesMemory(reducers, cores) ? reducers : cores;
  const container = (name: string, sizeMb: number, heapMb: number, own: number): ProposedContainer => {
    const perNode = Math.floor(
      Math.min(nodeMb / sizeMb, scheduler === "fair" ? vcores / own : Number.POSITIVE_INFINITY),
    );
    return { name, askedMb: sizeMb, grantedMb: sizeMb, heapMb, vcores: own, perNode };
  };
  const names = ["am", "map", "reduce"] as const;
  const heapOf = (sizeMb: number): number => Math.floor((sizeMb * 4) / 5);
  const spark = proposeSpark(nodeMb, stepMb, cores, scheduler === "fair");
  const yarn = {
    [KEY.scheduler]: SCHEDULER_CLASSES[scheduler],
    [KEY.node]: String(nodeMb),
    [KEY.nodeVcores]: String(vcores),
    [KEY.minimum]: String(stepMb),
    ...(scheduler === "fair" && { [KEY.increment]: String(stepMb) }),
    [KEY.maximum]: String(nodeMb),
    [KEY.maximumVcores]: String(vcores),
    [KEY.virtualCheck]: "false",
    [KEY.enforced]: "false",
  };
  const jobs = names.flatMap((name) => [
    [MAPREDUCE_KEYS[name].size, String(sizes[name])],
    [MAPREDUCE_KEYS[name].options, `-Xmx${heapOf(sizes[name])}m`],
  ]);
  const mapred = Object.fromEntries([...jobs, [KEY.sort, String(Math.min(LARGEST_SORT_MB, sizes.map / 4))]]);
  return {
    physicalMb,
    reserved,
    nodeMb,
    scheduler,
    containers: names.map((name) => container(name, sizes[name], heapOf(sizes[name]), 1)),
    sparkContainers:
      spark?.parts.map(({ name, sizeMb, heapMb, cores }) => container(name, sizeMb, heapMb, cores)) ?? [],
    files: { "yarn-site.xml": yarn, "mapred-site.xml": mapred, ...(spark && { [SPARK_FILE]: spark.settings }) },
  };
}
