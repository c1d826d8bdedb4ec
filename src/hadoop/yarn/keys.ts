import { distance } from "fastest-levenshtein";
import type { HadoopVersion } from "../version.js";

/** Keys that the same programs read from the same files. */
export interface Family {
  readonly home: string;
  /** In load order. */
  readonly files: readonly string[];
  /** Files where such a key sets one product's jobs only, which is no mistake. */
  readonly tolerated: readonly string[];
  readonly reader: string;
}

const JOB_FILES = ["core-site.xml", "mapred-site.xml", "yarn-site.xml"];
const DAEMON_FILES = ["core-site.xml", "yarn-site.xml", "resource-types.xml"];
export const SPARK_FILE = "spark-defaults.conf";

const FAMILIES = {
  daemon: { home: "yarn-site.xml", files: DAEMON_FILES, tolerated: [], reader: "YARN's daemons" },
  capacity: {
    home: "capacity-scheduler.xml",
    files: [...DAEMON_FILES, "capacity-scheduler.xml"],
    tolerated: [],
    reader: "YARN's daemons",
  },
  mapreduce: {
    home: "mapred-site.xml",
    files: JOB_FILES,
    tolerated: ["tez-site.xml", "hive-site.xml"],
    reader: "MapReduce jobs",
  },
  tez: {
    home: "tez-site.xml",
    files: [...JOB_FILES, "tez-site.xml"],
    tolerated: ["hive-site.xml"],
    reader: "Tez jobs",
  },
  hive: {
    home: "hive-site.xml",
    files: [...JOB_FILES, "tez-site.xml", "hive-site.xml"],
    tolerated: [],
    reader: "Hive's jobs",
  },
  spark: { home: SPARK_FILE, files: [SPARK_FILE], tolerated: ["hive-site.xml"], reader: "Spark jobs" },
} satisfies Record<string, Family>;

export const SETTING_FILES = [...new Set(["hdfs-site.xml", ...Object.values(FAMILIES).flatMap(({ files }) => files)])];

export function familyOf(key: string): Family {
  if (key.startsWith("yarn.scheduler.capacity.")) return FAMILIES.capacity;
  if (/^yarn\.(?!app\.)/.test(key)) return FAMILIES.daemon;
  const product = key.split(".", 1)[0];
  return product === "tez" || product === "hive" || product === "spark" ? FAMILIES[product] : FAMILIES.mapreduce;
}

const SCHEDULERS = "org.apache.hadoop.yarn.server.resourcemanager.scheduler";
export const SCHEDULER_CLASSES = {
  capacity: `${SCHEDULERS}.capacity.CapacityScheduler`,
  fair: `${SCHEDULERS}.fair.FairScheduler`,
  fifo: `${SCHEDULERS}.fifo.FifoScheduler`,
};

/** The keys that are named in more than one place. */
export const KEY = {
  scheduler: "yarn.resourcemanager.scheduler.class",
  minimum: "yarn.scheduler.minimum-allocation-mb",
  maximum: "yarn.scheduler.maximum-allocation-mb",
  increment: "yarn.scheduler.increment-allocation-mb",
  typedIncrement: "yarn.resource-types.memory-mb.increment-allocation",
  maximumVcores: "yarn.scheduler.maximum-allocation-vcores",
  node: "yarn.nodemanager.resource.memory-mb",
  nodeVcores: "yarn.nodemanager.resource.cpu-vcores",
  physicalCheck: "yarn.nodemanager.pmem-check-enabled",
  virtualCheck: "yarn.nodemanager.vmem-check-enabled",
  virtualRatio: "yarn.nodemanager.vmem-pmem-ratio",
  enforced: "yarn.nodemanager.resource.memory.enforced",
  masterShare: "yarn.scheduler.capacity.maximum-am-resource-percent",
  sort: "mapreduce.task.io.sort.mb",
} as const;

/** Each MapReduce container's keys for its size and its JVM options. */
export const MAPREDUCE_KEYS = {
  am: { size: "yarn.app.mapreduce.am.resource.mb", options: "yarn.app.mapreduce.am.command-opts" },
  map: { size: "mapreduce.map.memory.mb", options: "mapreduce.map.java.opts" },
  reduce: { size: "mapreduce.reduce.memory.mb", options: "mapreduce.reduce.java.opts" },
} as const;

/** Every key that bears on memory, with its default in Hadoop 3. An empty one has none. */
const DEFAULTS: Record<string, string> = {
  [KEY.scheduler]: SCHEDULER_CLASSES.capacity,
  [KEY.minimum]: "1024",
  [KEY.maximum]: "8192",
  [KEY.increment]: "1024",
  [KEY.typedIncrement]: "",
  "yarn.scheduler.minimum-allocation-vcores": "1",
  "yarn.scheduler.increment-allocation-vcores": "1",
  [KEY.maximumVcores]: "4",
  [KEY.node]: "-1",
  [KEY.nodeVcores]: "-1",
  "yarn.nodemanager.resource.detect-hardware-capabilities": "false",
  "yarn.nodemanager.resource.system-reserved-memory-mb": "-1",
  [KEY.physicalCheck]: "true",
  [KEY.virtualCheck]: "true",
  [KEY.virtualRatio]: "2.1",
  "yarn.nodemanager.resource.memory.enabled": "false",
  [KEY.enforced]: "true",
  "yarn.nodemanager.elastic-memory-control.enabled": "false",
  "yarn.scheduler.capacity.resource-calculator": "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator",
  [KEY.masterShare]: "0.1",
  "yarn.scheduler.fair.allocation.file": "fair-scheduler.xml",
  [MAPREDUCE_KEYS.am.size]: "1536",
  [MAPREDUCE_KEYS.am.options]: "-Xmx1024m",
  "yarn.app.mapreduce.am.admin-command-opts": "",
  "yarn.app.mapreduce.am.resource.cpu-vcores": "1",
  "yarn.app.mapreduce.am.resource.memory": "",
  "yarn.app.mapreduce.am.resource.memory-mb": "",
  ...Object.fromEntries(
    ["map", "reduce"].flatMap((task) => [
      [`mapreduce.${task}.memory.mb`, "-1"],
      [`mapreduce.${task}.java.opts`, ""],
      [`mapreduce.${task}.cpu.vcores`, "1"],
      [`mapreduce.${task}.resource.memory`, ""],
      [`mapreduce.${task}.resource.memory-mb`, ""],
      [`mapreduce.admin.${task}.child.java.opts`, ""],
    ]),
  ),
  "mapred.child.java.opts": "",
  "mapreduce.job.heap.memory-mb.ratio": "0.8",
  "mapreduce.job.queuename": "default",
  [KEY.sort]: "100",
  ...Object.fromEntries(
    ["am", "task"].flatMap((role) => [
      [`tez.${role}.resource.memory.mb`, "1024"],
      [`tez.${role}.resource.cpu.vcores`, "1"],
      [`tez.${role}.launch.cmd-opts`, ""],
      [`tez.${role}.launch.cluster-default.cmd-opts`, ""],
    ]),
  ),
  "tez.am.java.opts": "",
  "tez.container.max.java.heap.fraction": "0.8",
  "tez.runtime.io.sort.mb": "100",
  "tez.runtime.unordered.output.buffer.size-mb": "100",
  "tez.queue.name": "default",
  "hive.execution.engine": "mr",
  "hive.tez.container.size": "-1",
  "hive.tez.java.opts": "",
  ...Object.fromEntries(
    ["executor", "driver", "yarn.am"].flatMap((role) => [
      [`spark.${role}.memory`, role === "yarn.am" ? "512m" : "1g"],
      [`spark.${role}.memoryOverhead`, ""],
      [`spark.${role}.cores`, "1"],
    ]),
  ),
  ...Object.fromEntries(
    ["executor", "driver"].flatMap((role) => [
      [`spark.${role}.memoryOverheadFactor`, "0.1"],
      [`spark.${role}.minMemoryOverhead`, "384"],
      [`spark.yarn.${role}.memoryOverhead`, ""],
    ]),
  ),
  "spark.executor.pyspark.memory": "",
  "spark.memory.offHeap.enabled": "false",
  "spark.memory.offHeap.size": "0",
  "spark.master": "yarn",
  "spark.submit.deployMode": "client",
  "spark.yarn.queue": "default",
};

const DEFAULTS_IN_2: Record<string, string> = {
  [KEY.node]: "8192",
  [KEY.nodeVcores]: "8",
  [KEY.maximumVcores]: "32",
  [MAPREDUCE_KEYS.map.size]: "1024",
  [MAPREDUCE_KEYS.reduce.size]: "1024",
  "mapred.child.java.opts": "-Xmx200m",
};

const DEFAULTS_IN_MAPR: Record<string, string> = {
  [KEY.scheduler]: SCHEDULER_CLASSES.fair,
  [MAPREDUCE_KEYS.map.size]: "1024",
  [MAPREDUCE_KEYS.map.options]: "-Xmx900m",
  [MAPREDUCE_KEYS.reduce.size]: "3072",
  [MAPREDUCE_KEYS.reduce.options]: "-Xmx2560m",
};

/** Old names that share one slot with the new. */
const ALIASES = new Map([
  ["mapred.job.map.memory.mb", MAPREDUCE_KEYS.map.size],
  ["mapred.job.reduce.memory.mb", MAPREDUCE_KEYS.reduce.size],
  ["mapred.map.child.java.opts", MAPREDUCE_KEYS.map.options],
  ["mapred.reduce.child.java.opts", MAPREDUCE_KEYS.reduce.options],
  ["mapred.job.queue.name", "mapreduce.job.queuename"],
  ["io.sort.mb", KEY.sort],
]);

export const QUEUE_KEY =
  /^yarn\.scheduler\.capacity\.root(\.[^.]+)*\.(maximum-allocation-(mb|vcores)|maximum-am-resource-percent)$/;

export function currentName(key: string): string {
  return ALIASES.get(key) ?? key;
}

export function isMemoryKey(key: string): boolean {
  return Object.hasOwn(DEFAULTS, currentName(key)) || QUEUE_KEY.test(key);
}

export function defaultOf(key: string, { major, mapr }: HadoopVersion): string {
  if (!Object.hasOwn(DEFAULTS, key)) return "";
  return (
    (mapr ? DEFAULTS_IN_MAPR[key] : undefined) ?? (major === 2 ? DEFAULTS_IN_2[key] : undefined) ?? DEFAULTS[key] ?? ""
  );
}

/** Case, separators and the old prefix are what people most often get wrong. */
function skeletonOf(key: string): string {
  return key
    .toLowerCase()
    .replace("mapreduce", "mapred")
    .replace(/[^a-z\d]/g, "");
}

const SKELETONS = [...Object.keys(DEFAULTS), ...ALIASES.keys()].map((key) => ({ key, skeleton: skeletonOf(key) }));
const MAX_SLIPS = 2;
/** Below this, one slip is all that is allowed. */
const SHORT_KEY_LENGTH = 12;

/** The memory key that an unknown one was meant to be. Hadoop has thousands of others, so it must be very near. */
export function intendedKey(key: string): string | undefined {
  const skeleton = skeletonOf(key);
  let [nearest, slips]: [string | undefined, number] = [
    undefined,
    skeleton.length < SHORT_KEY_LENGTH ? MAX_SLIPS : MAX_SLIPS + 1,
  ];
  for (const known of SKELETONS) {
    if (Math.abs(known.skeleton.length - skeleton.length) >= slips) continue;
    const edits = distance(skeleton, known.skeleton);
    if (edits < slips) [nearest, slips] = [known.key, edits];
  }
  return nearest && currentName(nearest);
}
