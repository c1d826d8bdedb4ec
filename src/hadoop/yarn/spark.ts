import type { Change, Sourced } from "../finding.js";
import type { Configuration } from "./configuration.js";
import { DECIMAL, INTEGER, SWITCH, sparkSize } from "./formats.js";
import { SPARK_FILE } from "./keys.js";
import type { Request } from "./request.js";

type Role = "executor" | "driver" | "yarn.am";

const SIZE = sparkSize("m");
/** Spark refuses to start a driver or an executor with less. */
const LEAST_HEAP_MB = 450;
const LEAST_MASTER_HEAP_MB = 128;

export interface Overhead {
  readonly factor: number;
  readonly floorMb: number;
}

export const DEFAULT_OVERHEAD: Overhead = { factor: 0.1, floorMb: 384 };

export function overheadMb(heapMb: number, { factor, floorMb }: Overhead): number {
  return Math.max(Math.trunc(heapMb * factor), floorMb);
}

/** The largest heap that, with its overhead, stays within `roomMb`. */
export function largestHeapMb(roomMb: number, overhead: Overhead): number {
  const estimate = Math.min(roomMb - overhead.floorMb, Math.ceil(roomMb / (1 + overhead.factor)) + 1);
  return (
    [0, 1, 2, 3].map((less) => estimate - less).find((heapMb) => heapMb + overheadMb(heapMb, overhead) <= roomMb) ?? 0
  );
}

function overheadRule(configuration: Configuration, role: Role): Overhead {
  if (role === "yarn.am") return DEFAULT_OVERHEAD;
  const factor = Math.max(0, configuration.get(`spark.${role}.memoryOverheadFactor`, DECIMAL).value);
  return { factor, floorMb: configuration.get(`spark.${role}.minMemoryOverhead`, SIZE).value };
}

/** What an executor asks for besides its heap and overhead. */
function extrasOf(configuration: Configuration): (Sourced<number> & { label: string })[] {
  const offHeap = configuration.get("spark.memory.offHeap.enabled", SWITCH).value;
  const python = configuration.optional("spark.executor.pyspark.memory", SIZE);
  return [
    ...(offHeap ? [{ ...configuration.get("spark.memory.offHeap.size", sparkSize("b")), label: "off-heap" }] : []),
    ...(python ? [{ ...python, label: "for Python jobs" }] : []),
  ];
}

function sparkRequest(
  configuration: Configuration,
  role: Role,
  naming: Pick<Request, "name" | "title" | "onlyIf">,
): Request {
  const heapKey = `spark.${role}.memory`;
  const heap = configuration.get(heapKey, SIZE);
  const stated =
    configuration.optional(`spark.${role}.memoryOverhead`, SIZE) ??
    (role === "yarn.am" ? undefined : configuration.optional(`spark.yarn.${role}.memoryOverhead`, SIZE));
  const rule = overheadRule(configuration, role);
  const extras = role === "executor" ? extrasOf(configuration) : [];
  const extrasMb = extras.reduce((total, { value }) => total + value, 0);
  const besideMb = stated?.value ?? overheadMb(heap.value, rule);
  const leastHeapMb = role === "yarn.am" ? LEAST_MASTER_HEAP_MB : LEAST_HEAP_MB;
  const parts = [
    `${heap.value} (${heap.source})`,
    `overhead ${besideMb}${stated ? ` (${stated.source})` : ""}`,
    ...extras.map(({ label, value, source }) => `${value} ${label} (${source})`),
  ];
  const master = configuration.text("spark.master");
  const resize = (askMb: number): Change[] => {
    const heapMb = largestHeapMb(askMb - extrasMb, stated ? { factor: 0, floorMb: stated.value } : rule);
    if (heapMb >= leastHeapMb) return [configuration.set(heapKey, `${heapMb}m`)];
    // The parts beside the heap are what does not fit.
    const besides = [stated, ...extras].flatMap((part) => configuration.unset(part?.key ?? ""));
    const tuning = ["memoryOverheadFactor", "minMemoryOverhead"].flatMap((name) =>
      configuration.unset(`spark.${role}.${name}`),
    );
    return [...besides, ...tuning, configuration.set(heapKey, `${largestHeapMb(askMb, DEFAULT_OVERHEAD)}m`)];
  };
  const totalMb = heap.value + besideMb + extrasMb;
  return {
    ...naming,
    framework: "spark",
    master: role !== "executor",
    queue: configuration.text("spark.yarn.queue").value,
    ask: { ...heap, at: heap.at ?? stated?.at, value: totalMb, source: parts.join(" + ") },
    vcores: configuration.get(`spark.${role}.cores`, INTEGER),
    heap,
    options: [],
    buffers: [],
    leastMb: leastHeapMb + DEFAULT_OVERHEAD.floorMb,
    caveat: master.value.startsWith("yarn")
      ? undefined
      : `That holds for jobs sent to YARN; ${master.source} sends them elsewhere by default.`,
    resize,
    // What the heap gives up goes to the overhead, so that the ask stays.
    setHeap: (heapMb) => [
      configuration.set(heapKey, `${heapMb}m`),
      configuration.set(stated?.key ?? `spark.${role}.memoryOverhead`, Math.max(besideMb, totalMb - extrasMb - heapMb)),
    ],
  };
}

/** None unless Spark has settings here. In client mode the driver runs outside YARN, behind a small AM. */
export function sparkRequests(configuration: Configuration): Request[] {
  if (!configuration.installation.settings.has(SPARK_FILE)) return [];
  const inCluster =
    configuration.text("spark.submit.deployMode").value === "cluster" ||
    configuration.text("spark.master").value === "yarn-cluster";
  const driver = { name: "spark-driver", title: "the Spark driver", onlyIf: inCluster ? undefined : "cluster mode" };
  return [
    ...(inCluster ? [] : [sparkRequest(configuration, "yarn.am", { name: "spark-am", title: "the Spark AM" })]),
    sparkRequest(configuration, "driver", driver),
    sparkRequest(configuration, "executor", { name: "spark-executor", title: "a Spark executor" }),
  ];
}
