import { jvmSizeMb, maxHeapMbOf } from "../../memory/jvm.js";
import { type Finding, placeOf, type Sourced, shortPlaceText } from "../../warden/conf/finding.js";
import type { ConfigurationFolders } from "../../warden/conf/folders.js";
import { readShellFile, type ShellVariable, type ShellVariables, UNKNOWN } from "./shell.js";

interface HeapRule {
  /** Read in this order. */
  readonly scripts: readonly string[];
  /** Variables with JVM options, whose -Xmx beats any size. The first has the last word. */
  readonly options: readonly string[];
  /** Variables with a size, strongest first. */
  readonly sizes: readonly string[];
  readonly defaultMb?: number;
  /** Hadoop's own daemons, whose scripts changed in version 3. */
  readonly hadoop?: boolean;
}

function yarnDaemon(name: string): HeapRule {
  const [options, sizes] = [
    [`YARN_${name}_OPTS`, "YARN_OPTS"],
    [`YARN_${name}_HEAPSIZE`, "YARN_HEAPSIZE"],
  ];
  return { scripts: ["hadoop-env.sh", "yarn-env.sh"], options, sizes, defaultMb: 1000, hadoop: true };
}

function hadoopDaemon(name: string, ...sizes: string[]): HeapRule {
  const options = [`HADOOP_${name}_OPTS`, `MAPRED_${name.replace("JOB_", "")}_OPTS`];
  return { scripts: ["hadoop-env.sh", "mapred-env.sh"], options, sizes, defaultMb: 1000, hadoop: true };
}

function hbaseDaemon(name: string): HeapRule {
  return { scripts: ["hbase-env.sh"], options: [`HBASE_${name}_OPTS`, "HBASE_OPTS"], sizes: ["HBASE_HEAPSIZE"] };
}

const HIVE: HeapRule = {
  scripts: ["hive-env.sh"],
  options: ["HADOOP_CLIENT_OPTS", "HADOOP_OPTS"],
  sizes: ["HADOOP_HEAPSIZE"],
};
const DRILL_DIRECT: HeapRule = {
  scripts: ["drill-env.sh"],
  options: [],
  sizes: ["DRILL_MAX_DIRECT_MEMORY"],
  defaultMb: 8192,
};
const HEAP_RULES = new Map<string, HeapRule>([
  ["nodemanager", yarnDaemon("NODEMANAGER")],
  ["resourcemanager", yarnDaemon("RESOURCEMANAGER")],
  ["historyserver", hadoopDaemon("JOB_HISTORYSERVER", "HADOOP_JOB_HISTORYSERVER_HEAPSIZE")],
  ["jt", hadoopDaemon("JOBTRACKER", "HADOOP_HEAPSIZE")],
  ["tt", hadoopDaemon("TASKTRACKER", "HADOOP_HEAPSIZE")],
  ["hbmaster", hbaseDaemon("MASTER")],
  ["hbregion", hbaseDaemon("REGIONSERVER")],
  ["hbasethrift", hbaseDaemon("THRIFT")],
  ["hbase-rest", hbaseDaemon("REST")],
  ["hs2", HIVE],
  ["hivemeta", HIVE],
  ["spark-master", { scripts: ["spark-env.sh"], options: [], sizes: ["SPARK_DAEMON_MEMORY"], defaultMb: 1024 }],
  ["drill-bits", { scripts: ["drill-env.sh"], options: [], sizes: ["DRILL_HEAP"], defaultMb: 4096 }],
  ["zk", { scripts: ["zookeeper-env.sh"], options: ["JVMFLAGS", "SERVER_JVMFLAGS"], sizes: [] }],
]);

/** What Warden puts into YARN_NODEMANAGER_OPTS before the scripts run. */
const HAND_OVER = "-Dnodemanager.resource.memory-mb=";

function sourced(variable: ShellVariable, value: number): Sourced<number> {
  const source = `${variable.key}, ${shortPlaceText(variable)}${variable.conditional ? ", if its condition holds" : ""}`;
  return { value, key: variable.key, at: placeOf(variable), source };
}

/** The heaps that the `*-env.sh` scripts give to daemons. */
export class DaemonHeaps {
  private readonly major: number;
  private readonly findingsByKey = new Map<string, Finding>();
  private readonly variables = new Map<string, ShellVariables>();

  constructor(
    private readonly folders: ConfigurationFolders,
    hadoopMajor: number,
  ) {
    this.major = hadoopMajor;
  }

  /** Of the scripts that have been needed so far. */
  get findings(): Finding[] {
    return [...this.findingsByKey.values()];
  }

  /** Nothing where the scripts leave it to the JVM, or the service is not known here. */
  heapOf(service: string): Sourced<number> | undefined {
    const rule = HEAP_RULES.get(service);
    const heap = rule && this.sizeBy(rule);
    const direct = service === "drill-bits" ? this.sizeBy(DRILL_DIRECT) : undefined;
    if (!heap || !direct) return heap;
    return {
      ...heap,
      value: heap.value + direct.value,
      source: `heap ${heap.value} (${heap.source}) + direct ${direct.value} (${direct.source})`,
    };
  }

  /** Whether a service with no heap from its scripts is a JVM that picks its own. */
  isLeftToJvm(service: string): boolean {
    return service === "warden" || service === "zk" || HEAP_RULES.get(service)?.hadoop === true;
  }

  variablesOf(service: string): ShellVariables {
    return this.read(HEAP_RULES.get(service)?.scripts ?? []);
  }

  /** On MapR, a script that sets the NodeManager's options afresh drops the figure that Warden put there. */
  lostHandOver(): Finding[] {
    const options = this.variablesOf("nodemanager").get("YARN_NODEMANAGER_OPTS");
    if (options === undefined || options.value.includes(HAND_OVER) || options.value.includes(UNKNOWN)) return [];
    const message = "YARN_NODEMANAGER_OPTS is overwritten, which drops the node size that Warden passes in it.";
    const fix = `Write YARN_NODEMANAGER_OPTS="$YARN_NODEMANAGER_OPTS ${options.value}".`;
    return [{ code: "drops-warden-figure", severity: "warning", at: placeOf(options), message, fix }];
  }

  private read(scripts: readonly string[]): ShellVariables {
    const known = this.variables.get(scripts.join());
    if (known) return known;
    const key = "YARN_NODEMANAGER_OPTS";
    const variables: ShellVariables = new Map([[key, { key, value: HAND_OVER, file: "Warden" }]]);
    for (const file of scripts.flatMap((name) => this.folders.files.get(name) ?? [])) {
      for (const finding of readShellFile(file, variables)) this.findingsByKey.set(file, finding);
    }
    this.variables.set(scripts.join(), variables);
    return variables;
  }

  private sizeBy(rule: HeapRule): Sourced<number> | undefined {
    const variables = this.read(rule.scripts);
    const [older, newer] = [rule.hadoop && this.major === 2, rule.hadoop && this.major === 3];
    const among = (names: readonly string[]): ShellVariable[] =>
      names.flatMap((name) => variables.get(name) ?? []).filter(({ value }) => value !== "");
    const byOptions = (names: readonly string[]): Sourced<number> | undefined => {
      for (const variable of among(names)) {
        const heapMb = maxHeapMbOf(variable.value.split(/\s+/).filter((word) => word.startsWith("-")));
        if (heapMb !== undefined) return sourced(variable, heapMb);
      }
      return undefined;
    };
    const [size] = among(newer ? [...rule.sizes, "HADOOP_HEAPSIZE_MAX", "HADOOP_HEAPSIZE"] : rule.sizes);
    const heap =
      byOptions(rule.options) ??
      (size && this.sizeOf(size, older === true, rule)) ??
      (older ? byOptions(["JAVA_HEAP_MAX"]) : undefined);
    if (heap || newer || rule.defaultMb === undefined) return heap;
    const source = size
      ? `assumed: ${size.key} at ${shortPlaceText(size)} cannot be read`
      : `default of ${rule.sizes[0]}`;
    return { value: rule.defaultMb, key: rule.sizes[0], source, assumed: size !== undefined };
  }

  /** Hadoop 2 appends `m` whatever the value, so `2g` becomes -Xmx2gm. */
  private sizeOf(variable: ShellVariable, digitsOnly: boolean, rule: HeapRule): Sourced<number> | undefined {
    const { key, value } = variable;
    if (value.includes(UNKNOWN)) return undefined;
    if (/^\d+$/.test(value)) return sourced(variable, Number(value));
    const sizeMb = jvmSizeMb(value);
    if (sizeMb !== undefined && !digitsOnly) return sourced(variable, sizeMb);
    const mended = `${sizeMb ?? rule.defaultMb ?? 1000}${rule.hadoop ? "" : "m"}`;
    this.findingsByKey.set(key, {
      code: "bad-value",
      severity: "error",
      at: placeOf(variable),
      message: `${key}=${value} becomes -Xmx${value}${digitsOnly ? "m" : ""}, and the daemon's JVM will not start.`,
      fix: `Set ${key}=${mended}.`,
      changes: [{ ...placeOf(variable), key, value: mended }],
    });
    return undefined;
  }
}
