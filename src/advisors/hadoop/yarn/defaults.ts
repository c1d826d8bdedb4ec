import { distance } from "fastest-levenshtein";
import type { HadoopVersion } from "../version.js";
import { flinkNamesOf, flinkOptionsOf } from "./flink.js";
import { ALIASES, currentName, KEY, MAPREDUCE_KEYS, remembering, SCHEDULER_CLASSES } from "./keys.js";

/** Every key that bears on memory, with its default in Hadoop 3. An empty one has none. */
const DEFAULTS: Record<string, string> = {
  [KEY.scheduler]: SCHEDULER_CLASSES.capacity,
  [KEY.minimum]: "1024",
  [KEY.maximum]: "8192",
  [KEY.increment]: "1024",
  ...Object.fromEntries(
    ["memory-mb", "vcores"].flatMap((resource) =>
      ["minimum", "maximum", "increment"].map((bound) => [`yarn.resource-types.${resource}.${bound}-allocation`, ""]),
    ),
  ),
  [KEY.minimumVcores]: "1",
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
  [KEY.calculator]: "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator",
  [KEY.masterShare]: "0.1",
  "yarn.scheduler.capacity.maximum-applications": "10000",
  "yarn.scheduler.capacity.global-queue-max-application": "",
  "yarn.scheduler.capacity.max-parallel-apps": "",
  "yarn.scheduler.capacity.user.max-parallel-apps": "",
  "yarn.scheduler.capacity.user-limit-factor": "1",
  "yarn.scheduler.capacity.legacy-queue-mode.enabled": "true",
  "yarn.scheduler.fair.user-as-default-queue": "true",
  "yarn.scheduler.fair.allow-undeclared-pools": "true",
  "yarn.scheduler.fair.allocation.file": "fair-scheduler.xml",
  [MAPREDUCE_KEYS.am.size]: "1536",
  [MAPREDUCE_KEYS.am.options]: "-Xmx1024m",
  "yarn.app.mapreduce.am.admin-command-opts": "",
  "yarn.app.mapreduce.am.resource.cpu-vcores": "1",
  "yarn.app.mapreduce.am.resource.vcores": "",
  "yarn.app.mapreduce.am.resource.memory": "",
  "yarn.app.mapreduce.am.resource.memory-mb": "",
  ...Object.fromEntries(
    ["map", "reduce"].flatMap((task) => [
      [`mapreduce.${task}.memory.mb`, "-1"],
      [`mapreduce.${task}.java.opts`, ""],
      [`mapreduce.${task}.cpu.vcores`, "1"],
      [`mapreduce.${task}.resource.vcores`, ""],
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
      [`spark.${role}.extraJavaOptions`, ""],
    ]),
  ),
  ...Object.fromEntries(
    ["executor", "driver"].flatMap((role) => [
      [`spark.${role}.memoryOverheadFactor`, "0.1"],
      [`spark.${role}.minMemoryOverhead`, "384"],
      [`spark.yarn.${role}.memoryOverhead`, ""],
    ]),
  ),
  "spark.yarn.executor.memoryOverheadFactor": "",
  "spark.executor.pyspark.memory": "",
  "spark.executor.instances": "",
  "spark.task.cpus": "1",
  "spark.dynamicAllocation.enabled": "false",
  "spark.dynamicAllocation.minExecutors": "0",
  "spark.dynamicAllocation.maxExecutors": "",
  "spark.memory.fraction": "0.6",
  "spark.memory.storageFraction": "0.5",
  "spark.memory.offHeap.enabled": "false",
  "spark.memory.offHeap.size": "0",
  "spark.master": "yarn",
  "spark.submit.deployMode": "client",
  "spark.yarn.queue": "default",
  ...Object.fromEntries(
    (["jobmanager", "taskmanager"] as const).flatMap((process) =>
      flinkOptionsOf(process).flatMap((option) => flinkNamesOf(process, option).map((key) => [key, ""])),
    ),
  ),
  "taskmanager.numberOfTaskSlots": "1",
  "yarn.containers.vcores": "-1",
  "yarn.appmaster.vcores": "1",
  "yarn.application.queue": "default",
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

/** A queue's limits on containers, which no stock file sets. */
export const QUEUE_KEY =
  /^yarn\.scheduler\.capacity\.root(\.[^.]+)*\.(maximum-allocation(-mb|-vcores)?|maximum-am-resource-percent)$/;
const QUEUE_SHAPE_KEY =
  /^yarn\.scheduler\.capacity\.root(\.[^.]+)*\.(queues|(maximum-)?capacity|user-limit-factor|state|maximum-applications|max-parallel-apps)$/;

export function isMemoryKey(key: string): boolean {
  const name = currentName(key);
  return Object.hasOwn(DEFAULTS, name) || QUEUE_KEY.test(name) || QUEUE_SHAPE_KEY.test(name);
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

const SKELETONS = [...Object.keys(DEFAULTS), ...ALIASES.keys()]
  .filter((key) => key.includes("."))
  .map((key) => ({ key, skeleton: skeletonOf(key) }));
const MAX_SLIPS = 2;
/** Below this, one slip is all that is allowed. */
const SHORT_KEY_LENGTH = 12;

/** The memory key that an unknown one was meant to be. Hadoop has thousands of others, so it must be very near. */
export const intendedKey = remembering((key): string | undefined => {
  const skeleton = skeletonOf(currentName(key));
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
});
