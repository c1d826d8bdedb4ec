import { jvmSizeMb } from "../../../memory/jvm.js";
import type { Configuration } from "./configuration.js";
import { DECIMAL, type Format, only, POSITIVE, WHOLE } from "./formats.js";
import type { Problem } from "./problem.js";
import { isDynamic, isInCluster, offHeapOf, SAFE_FLOOR_MB, SPARK_FLOOR_MB, sparkHeapOf } from "./spark.js";

/** Why Spark would not start. Unless it says otherwise, it is the error `job-refused`. */
type Fault = Pick<Problem, "at" | "message" | "changes"> & Partial<Problem>;
type Rule = (configuration: Configuration) => Fault | undefined;

/** Keys that size no container, but whose bad values stop every job. */
const RANGES: readonly [key: string, format: Format<number>][] = [
  ["spark.memory.fraction", only(DECIMAL, "a number from 0 to 1", (share) => share >= 0 && share <= 1)],
  ["spark.memory.storageFraction", only(DECIMAL, "a number from 0 to under 1", (share) => share >= 0 && share < 1)],
  ["spark.driver.cores", POSITIVE],
];

/** The floor holds for the driver in either mode. */
function floorOf(role: "executor" | "driver"): Rule {
  return (configuration) => {
    const { value, source, at, assumed } = sparkHeapOf(configuration, role);
    if (assumed || value >= SAFE_FLOOR_MB) return undefined;
    const refused = value < SPARK_FLOOR_MB;
    const outcome = refused
      ? `Spark does not start with less than ${SPARK_FLOOR_MB} MB`
      : `Java 8 reports that as less than the ${SPARK_FLOOR_MB} MB without which Spark does not start`;
    return {
      code: "heap-below-floor",
      severity: refused ? "error" : "warning",
      at,
      message: `The Spark ${role} has a heap of ${value} MB (${source}), and ${outcome}.`,
      changes: [configuration.set(`spark.${role}.memory`, `${SAFE_FLOOR_MB}m`)],
    };
  };
}

function forbidden(role: string, word: RegExp, instead: string): Rule {
  return (configuration) => {
    const key = `spark.${role}.extraJavaOptions`;
    if (role === "yarn.am" && isInCluster(configuration)) return undefined;
    const { value, at } = configuration.text(key);
    const words = value.split(/\s+/);
    const found = words.find((other) => word.test(other));
    if (found === undefined) return undefined;
    const kept = words.filter((other) => !word.test(other)).join(" ");
    return {
      at,
      message: `${key} holds ${found.split("=", 1)[0]}, and Spark refuses that: ${instead}.`,
      changes: kept === "" ? configuration.unset(key) : [configuration.set(key, kept)],
    };
  };
}

/** In client mode the launcher puts the text after -Xmx as it is. */
const driverSize: Rule = (configuration) => {
  const { value: text, key, at } = configuration.text("spark.driver.memory");
  const heap = sparkHeapOf(configuration, "driver");
  if (heap.assumed || isInCluster(configuration) || (jvmSizeMb(text) ?? 0) >= Math.min(heap.value, SPARK_FLOOR_MB))
    return undefined;
  return {
    code: "bad-jvm-option",
    at,
    message: `${key} is ${text}, which in client mode becomes -Xmx${text}, so the driver's JVM will not start.`,
    changes: [configuration.set("spark.driver.memory", `${heap.value}m`)],
  };
};

const emptyOffHeap: Rule = (configuration) => {
  const size = offHeapOf(configuration);
  if (size === undefined || size.assumed || !/^0+\D*$/.test(configuration.text("spark.memory.offHeap.size").value))
    return undefined;
  return {
    at: size.at ?? configuration.text("spark.memory.offHeap.enabled").at,
    message: `Off-heap memory is on with a size of 0 (${size.source}), and Spark does not start.`,
    changes: [configuration.set("spark.memory.offHeap.enabled", false)],
    advice: "Or give spark.memory.offHeap.size, which each executor then asks for too.",
  };
};

const taskCores: Rule = (configuration) => {
  const [task, executor] = [
    configuration.get("spark.task.cpus", POSITIVE),
    configuration.get("spark.executor.cores", POSITIVE),
  ];
  if (task.assumed || executor.assumed || task.value <= executor.value) return undefined;
  return {
    at: task.at,
    message: `A task takes ${task.value} cores and an executor has ${executor.value} (${executor.source}), so Spark does not start.`,
    changes: [configuration.set("spark.task.cpus", executor.value)],
  };
};

function withinMostExecutors(key: string): Rule {
  return (configuration) => {
    if (!isDynamic(configuration)) return undefined;
    const most = configuration.optional("spark.dynamicAllocation.maxExecutors", POSITIVE);
    const count = configuration.optional(key, WHOLE);
    if (!most || !count || most.assumed || count.assumed || count.value <= most.value) return undefined;
    return {
      at: count.at,
      message: `${count.key} is ${count.value}, above the ${most.value} of ${most.key} (${most.source}), so Spark does not start.`,
      changes: [configuration.set(key, most.value)],
    };
  };
}

/** What spark-submit and a SparkContext check before any container runs. */
const RULES: readonly Rule[] = [
  floorOf("executor"),
  floorOf("driver"),
  driverSize,
  ...["executor", "driver", "yarn.am"].map((role) => forbidden(role, /-Xmx/, `the heap is spark.${role}.memory`)),
  ...["executor", "yarn.am"].map((role) => forbidden(role, /-Dspark/, "its keys belong in its own settings")),
  emptyOffHeap,
  taskCores,
  withinMostExecutors("spark.dynamicAllocation.minExecutors"),
  withinMostExecutors("spark.executor.instances"),
];

export function sparkProblems(configuration: Configuration): Problem[] {
  for (const [key, format] of RANGES) configuration.get(key, format);
  return RULES.flatMap((rule, index): Problem[] => {
    const fault = rule(configuration);
    if (fault === undefined) return [];
    return [{ code: "job-refused", severity: "error", subject: `spark ${index} ${configuration.job}`, ...fault }];
  });
}
