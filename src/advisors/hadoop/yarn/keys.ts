import { plainName } from "../inputs/docker-names.js";

/** Keys that the same programs read from the same files. */
export interface Family {
  readonly home: string;
  /** In load order. */
  readonly files: readonly string[];
  /** Files where such a key sets one product's jobs only, which is no mistake. */
  readonly tolerated: readonly string[];
  readonly reader: string;
  /** Its readers are not Hadoop's: an empty value counts, and `${name}` is not Hadoop's to expand. */
  readonly foreign?: boolean;
}

const JOB_FILES = ["core-site.xml", "mapred-site.xml", "yarn-site.xml"];
const DAEMON_FILES = ["core-site.xml", "yarn-site.xml", "resource-types.xml"];
export const CAPACITY_FILE = "capacity-scheduler.xml";
export const SPARK_FILE = "spark-defaults.conf";
export const SPARK_SCRIPT = "spark-env.sh";
export const FLINK_FILE = "flink-conf.yaml";

const FAMILIES = {
  daemon: { home: "yarn-site.xml", files: DAEMON_FILES, tolerated: [], reader: "YARN's daemons" },
  capacity: {
    home: CAPACITY_FILE,
    files: [...DAEMON_FILES, CAPACITY_FILE],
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
  spark: {
    home: SPARK_FILE,
    files: [SPARK_SCRIPT, SPARK_FILE],
    tolerated: ["hive-site.xml"],
    reader: "Spark jobs",
    foreign: true,
  },
  flink: { home: FLINK_FILE, files: [FLINK_FILE], tolerated: [], reader: "Flink jobs", foreign: true },
} satisfies Record<string, Family>;

export const SETTING_FILES = [...new Set(["hdfs-site.xml", ...Object.values(FAMILIES).flatMap(({ files }) => files)])];

const FLINK_KEY = /^((job|task)manager\.|yarn\.(containers\.vcores|appmaster\.vcores|application\.queue)$)/;

/** For questions about a key that each trial of a fix would ask again. */
export function remembering<T>(answer: (key: string) => T): (key: string) => T {
  const answers = new Map<string, { readonly value: T }>();
  return (key) => {
    const known = answers.get(key) ?? { value: answer(key) };
    answers.set(key, known);
    return known.value;
  };
}

export const familyOf = remembering((key): Family => {
  if (FLINK_KEY.test(key)) return FAMILIES.flink;
  if (key.startsWith("yarn.scheduler.capacity.")) return FAMILIES.capacity;
  if (/^yarn\.(?!app\.)/.test(key)) return FAMILIES.daemon;
  const product = key.split(".", 1)[0];
  return product === "tez" || product === "hive" || product === "spark" ? FAMILIES[product] : FAMILIES.mapreduce;
});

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
  minimumVcores: "yarn.scheduler.minimum-allocation-vcores",
  maximumVcores: "yarn.scheduler.maximum-allocation-vcores",
  node: "yarn.nodemanager.resource.memory-mb",
  nodeVcores: "yarn.nodemanager.resource.cpu-vcores",
  physicalCheck: "yarn.nodemanager.pmem-check-enabled",
  virtualCheck: "yarn.nodemanager.vmem-check-enabled",
  virtualRatio: "yarn.nodemanager.vmem-pmem-ratio",
  enforced: "yarn.nodemanager.resource.memory.enforced",
  calculator: "yarn.scheduler.capacity.resource-calculator",
  masterShare: "yarn.scheduler.capacity.maximum-am-resource-percent",
  sort: "mapreduce.task.io.sort.mb",
} as const;

/** Each MapReduce container's keys for its size and its JVM options. */
export const MAPREDUCE_KEYS = {
  am: { size: "yarn.app.mapreduce.am.resource.mb", options: "yarn.app.mapreduce.am.command-opts" },
  map: { size: "mapreduce.map.memory.mb", options: "mapreduce.map.java.opts" },
  reduce: { size: "mapreduce.reduce.memory.mb", options: "mapreduce.reduce.java.opts" },
} as const;

/** What spark-submit takes from the environment, where no file or option gives the key. */
export const SPARK_VARIABLES: Readonly<Record<string, string>> = {
  SPARK_EXECUTOR_MEMORY: "spark.executor.memory",
  SPARK_EXECUTOR_CORES: "spark.executor.cores",
  SPARK_DRIVER_MEMORY: "spark.driver.memory",
  MASTER: "spark.master",
  DEPLOY_MODE: "spark.submit.deployMode",
};

/** The options of spark-submit that set a key. */
export const SPARK_OPTIONS: Readonly<Record<string, string>> = {
  "--executor-memory": "spark.executor.memory",
  "--executor-cores": "spark.executor.cores",
  "--num-executors": "spark.executor.instances",
  "--driver-memory": "spark.driver.memory",
  "--driver-cores": "spark.driver.cores",
  "--driver-java-options": "spark.driver.extraJavaOptions",
  "--master": "spark.master",
  "--deploy-mode": "spark.submit.deployMode",
  "--queue": "spark.yarn.queue",
};

/** Other names that share one slot with the key: old ones, variables and options. */
export const ALIASES = new Map([
  ...Object.entries({ ...SPARK_VARIABLES, ...SPARK_OPTIONS }),
  ["mapred.job.map.memory.mb", MAPREDUCE_KEYS.map.size],
  ["mapred.job.reduce.memory.mb", MAPREDUCE_KEYS.reduce.size],
  ["mapred.map.child.java.opts", MAPREDUCE_KEYS.map.options],
  ["mapred.reduce.child.java.opts", MAPREDUCE_KEYS.reduce.options],
  ["mapred.job.queue.name", "mapreduce.job.queuename"],
  ["io.sort.mb", KEY.sort],
]);

/** Flink expands no `${name}`, and spark-submit checks the keys of its own options before Spark would. */
export function takesReferences(key: string): boolean {
  return !FLINK_KEY.test(key) && !Object.values(SPARK_OPTIONS).some((own) => own === key && !key.endsWith("Options"));
}

/** The key that a name in any file stands for. */
export function currentName(written: string): string {
  const key = plainName(written);
  return ALIASES.get(key) ?? key;
}
