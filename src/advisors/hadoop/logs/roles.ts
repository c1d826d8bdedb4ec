import type { FlinkProcess } from "../yarn/flink.js";
import { KEY, MAPREDUCE_KEYS } from "../yarn/keys.js";

/** How one kind of container is sized. */
export type ContainerKeys = { readonly title: string; readonly vcores: string } & (
  | { readonly style: "options"; readonly size: string; readonly options: string; readonly sort?: string }
  | { readonly style: "spark"; readonly heap: string; readonly overhead: string; readonly options: string }
  | { readonly style: "flink"; readonly process: FlinkProcess }
);

export type OptionsKeys = Extract<ContainerKeys, { style: "options" }>;

export const TEZ_SORT = "tez.runtime.io.sort.mb";

/** A JVM that runs in no container. */
interface OutsideKeys {
  readonly title: string;
  readonly style: "outside";
  readonly heap: string;
}

function mapReduce(title: string, role: keyof typeof MAPREDUCE_KEYS, vcores: string): OptionsKeys {
  return { title, style: "options", ...MAPREDUCE_KEYS[role], vcores };
}

function tez(title: string, prefix: string): OptionsKeys {
  const [size, vcores] = [`${prefix}.resource.memory.mb`, `${prefix}.resource.cpu.vcores`];
  return { title, style: "options", size, options: `${prefix}.launch.cmd-opts`, vcores };
}

function spark(title: string, prefix: string): ContainerKeys {
  const [heap, overhead] = [`${prefix}.memory`, `${prefix}.memoryOverhead`];
  return { title, style: "spark", heap, overhead, options: `${prefix}.extraJavaOptions`, vcores: `${prefix}.cores` };
}

function outside(title: string, heap: string): OutsideKeys {
  return { title, style: "outside", heap };
}

export const CONTAINER_KEYS = {
  am: mapReduce("the MapReduce AM", "am", "yarn.app.mapreduce.am.resource.cpu-vcores"),
  map: { ...mapReduce("a map task", "map", "mapreduce.map.cpu.vcores"), sort: KEY.sort },
  reduce: mapReduce("a reduce task", "reduce", "mapreduce.reduce.cpu.vcores"),
  "spark-driver": spark("the Spark driver in cluster mode", "spark.driver"),
  "spark-am": spark("the Spark AM in client mode", "spark.yarn.am"),
  "spark-executor": spark("a Spark executor", "spark.executor"),
  "tez-am": tez("the Tez AM", "tez.am"),
  "hive-tez": {
    title: "a Hive task on Tez",
    style: "options",
    size: "hive.tez.container.size",
    options: "hive.tez.java.opts",
    vcores: "hive.tez.cpu.vcores",
    sort: TEZ_SORT,
  },
  "tez-task": { ...tez("a Tez task outside Hive", "tez.task"), sort: TEZ_SORT },
  "flink-jobmanager": {
    title: "the Flink JobManager",
    style: "flink",
    process: "jobmanager",
    vcores: "yarn.appmaster.vcores",
  },
  "flink-taskmanager": {
    title: "a Flink TaskManager",
    style: "flink",
    process: "taskmanager",
    vcores: "yarn.containers.vcores",
  },
} satisfies Record<string, ContainerKeys>;

const OUTSIDE_KEYS = {
  "spark-client": outside("the Spark driver", "spark.driver.memory (--driver-memory)"),
  client: outside("the job's client", "-Xmx in HADOOP_CLIENT_OPTS"),
  "hive-server": outside("Hive's own JVM", "HADOOP_HEAPSIZE in hive-env.sh"),
  resourcemanager: outside("the ResourceManager", "YARN_RESOURCEMANAGER_HEAPSIZE in yarn-env.sh"),
  nodemanager: outside("the NodeManager", "YARN_NODEMANAGER_HEAPSIZE in yarn-env.sh"),
  namenode: outside("the NameNode", "-Xmx in HDFS_NAMENODE_OPTS (HADOOP_NAMENODE_OPTS in Hadoop 2)"),
  datanode: outside("the DataNode", "-Xmx in HDFS_DATANODE_OPTS (HADOOP_DATANODE_OPTS in Hadoop 2)"),
};

export type ContainerRole = keyof typeof CONTAINER_KEYS;
export type Role = ContainerRole | keyof typeof OUTSIDE_KEYS;
export type RoleKeys = ContainerKeys | OutsideKeys;

/** What a JVM may have been, as far as the log tells. Each clue narrows it. */
export type Roles = readonly Role[];

export const ROLE_KEYS: Record<Role, RoleKeys> = { ...CONTAINER_KEYS, ...OUTSIDE_KEYS };
export const EVERY_ROLE = Object.keys(ROLE_KEYS) as Roles;
export const CONTAINERS = Object.keys(CONTAINER_KEYS) as Roles;
export const MASTERS: Roles = ["am", "spark-driver", "spark-am", "tez-am", "flink-jobmanager"];
export const WORKERS: Roles = CONTAINERS.filter((role) => !MASTERS.includes(role));
export const MAPREDUCE: Roles = ["am", "map", "reduce"];
export const SPARK: Roles = ["spark-driver", "spark-am", "spark-executor", "spark-client"];
export const TEZ: Roles = ["tez-am", "hive-tez", "tez-task"];
export const FLINK: Roles = ["flink-jobmanager", "flink-taskmanager"];

export function isWithin(roles: Roles, group: Roles): boolean {
  return roles.every((role) => group.includes(role));
}

/** The surest clue comes first. One that contradicts those before it is about something else. */
export function narrowed(roles: Roles, ...clues: (Roles | undefined)[]): Roles {
  return clues.reduce<Roles>((left, clue) => {
    const both = clue === undefined || left.length === 1 ? left : left.filter((role) => clue.includes(role));
    return both.length > 0 ? both : left;
  }, roles);
}

const GROUP_TITLES: readonly (readonly [Roles, string])[] = [
  [["map", "reduce"], "a MapReduce task"],
  [["hive-tez", "tez-task"], "a Tez task"],
  [["spark-driver", "spark-client"], "the Spark driver"],
  [["spark-driver", "spark-am"], "Spark's AM"],
  [MASTERS, "the application's AM"],
];

export function titleOf(roles: Roles, otherwise: string = "a container"): string {
  const [only] = roles;
  if (only !== undefined && roles.length === 1) return ROLE_KEYS[only].title;
  return GROUP_TITLES.find(([group]) => isWithin(roles, group))?.[1] ?? otherwise;
}
