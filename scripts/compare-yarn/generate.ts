import { stringify } from "yaml";
import { Random } from "../soak/random.js";

type Pair = [key: string, value: string];
type Draw = (random: Random) => string;
/** The names of one key, the chance in 100 that it is set, and its values. */
type Row = [names: string[], percent: number, draw: Draw];

const oneOf =
  (...choices: (string | number | Draw)[]): Draw =>
  (random) => {
    const choice = random.pick(choices);
    return typeof choice === "function" ? choice(random) : String(choice);
  };

/** Mostly `usual`, so that one odd value is seldom hidden by another that stops the program. */
const mostly =
  (usual: Draw, ...odd: (string | number | Draw)[]): Draw =>
  (random) =>
    random.below(6) === 0 ? oneOf(...odd)(random) : usual(random);

const between =
  (least: number, most: number, unit = ""): Draw =>
  (random) =>
    `${least + random.below(most - least + 1)}${unit}`;

const integer = (usual: Draw): Draw =>
  mostly(
    usual,
    "",
    (random) => ` ${usual(random)}\n  `,
    (random) => `+${usual(random)}`,
    (random) => `0${usual(random)}`,
    (random) => `0x${Number(usual(random)).toString(16)}`,
    (random) => `${usual(random)}<!-- was less -->`,
    (random) => `<![CDATA[${usual(random)}]]>`,
    oneOf("${site.size}", "${site.${site.which}}", "${env.UNSET:-2048}", "${yarn.scheduler.minimum-allocation-mb}"),
    oneOf(-1, 0, " ", "2g", "4Gi", "2048Mi", "2048.0"),
  );

const size = oneOf(512, 1024, 1536, 2048, 4096, between(300, 9000));
const large = oneOf(8192, 16384, 24576, between(6000, 60000));
const typed = oneOf(size, "2Gi", "3 Gi", "2G", "1500M", "1500Mi", "2097152Ki", "3000000k", " 2048 ", "2g", "2GB");
const heap = oneOf(between(200, 4000, "m"), between(200, 4000, "M"), "1g", "2G", "825955249", "1048576k");
const options = mostly(
  (random) => `-Xmx${heap(random)}`,
  "",
  " ",
  "-server",
  (random) => `-Xmx${heap(random)} -Xmx${heap(random)}`,
  (random) => `-Xmx${heap(random)}  -verbose:gc\t-Xmx${heap(random)}`,
  (random) => `\n  -Xmx${heap(random)}\n  -Da=b\n`,
  (random) => `\n  -Xmx${heap(random)}\n`,
  "-Xmx${site.size}m",
  "-Dnote=-Xmx900m",
);
const vcores = mostly(oneOf(1, 2), 0, 4, 5, " 2 ", "");
const SCHEDULERS = "org.apache.hadoop.yarn.server.resourcemanager.scheduler";

const CLUSTER: Row[] = [
  [
    ["yarn.resourcemanager.scheduler.class"],
    35,
    oneOf(`${SCHEDULERS}.fair.FairScheduler`, `\n${SCHEDULERS}.fair.FairScheduler `, ""),
  ],
  [["yarn.nodemanager.resource.memory-mb"], 70, integer(large)],
  [["yarn.nodemanager.resource.cpu-vcores"], 30, mostly(oneOf(4, 8, 16), -1, 0, 1, "")],
  [
    ["yarn.scheduler.minimum-allocation-mb"],
    50,
    mostly(oneOf(128, 256, 512, 682, 1024, 2048), 0, " 512 ", "", "0x200"),
  ],
  [["yarn.scheduler.maximum-allocation-mb"], 60, integer(large)],
  [["yarn.scheduler.increment-allocation-mb"], 20, oneOf(128, 512, 1000, " 256", "")],
  [["yarn.scheduler.minimum-allocation-vcores"], 10, oneOf(0, 1, 1, 2, 6)],
  [["yarn.scheduler.maximum-allocation-vcores"], 30, oneOf(2, 8, 32)],
  [["yarn.resource-types.memory-mb.minimum-allocation"], 4, oneOf(256, 512, 2048)],
  [["yarn.resource-types.memory-mb.maximum-allocation"], 4, oneOf(4096, 16384)],
  [["yarn.resource-types.vcores.maximum-allocation"], 3, oneOf(1, 8)],
];

const MAPREDUCE: Row[] = [
  [["yarn.app.mapreduce.am.resource.mb"], 40, integer(size)],
  [["yarn.app.mapreduce.am.resource.memory", "yarn.app.mapreduce.am.resource.memory-mb"], 10, typed],
  [["yarn.app.mapreduce.am.resource.cpu-vcores", "yarn.app.mapreduce.am.resource.vcores"], 15, vcores],
  [["yarn.app.mapreduce.am.command-opts"], 40, options],
  [["yarn.app.mapreduce.am.admin-command-opts"], 10, options],
  [["mapred.child.java.opts"], 30, options],
  [["mapreduce.job.heap.memory-mb.ratio"], 20, oneOf(0.5, 0.6, 0.75, ".7", "0.7f", "7e-1", " 0.9 ", 1, 1.5, "")],
  ...["map", "reduce"].flatMap((task): Row[] => [
    [[`mapreduce.${task}.memory.mb`, `mapred.job.${task}.memory.mb`], 55, integer(size)],
    [[`mapreduce.${task}.java.opts`, `mapred.${task}.child.java.opts`], 50, options],
    [[`mapreduce.${task}.resource.${task === "map" ? "memory" : "memory-mb"}`], 8, typed],
    [[`mapreduce.${task}.cpu.vcores`, `mapreduce.${task}.resource.vcores`], 15, vcores],
    [[`mapreduce.admin.${task}.child.java.opts`], 8, options],
  ]),
];

const sparkSize = mostly(
  oneOf("1g", "2g", "4g", between(500, 7000, "m")),
  ...["2G", "2gb", "3072MB", "2097152k", "2147483648b", "4096", "1073741824", "449m", "450m", "1.5g", "2 g", "2gi", ""],
);
const overhead = mostly(oneOf(384, 512, "1g", between(100, 3000)), 0, "512M", "600000k", "");
const factor = mostly(oneOf(0.1, 0.1875, 0.25, 0.4), ".2", "2e-1", 1.5, 0, "");
const cores = mostly(oneOf(1, 2, 4), 0, 5, "+2", "02", "0x2", "");
const toggle = mostly(oneOf("true", "false"), "TRUE", "False", "yes", "");

const SPARK: Row[] = [
  [["spark.executor.memory"], 50, mostly(sparkSize, sparkSize, "${spark.site.size}")],
  [["spark.driver.memory"], 35, sparkSize],
  [["spark.yarn.am.memory"], 20, mostly(sparkSize, "256m")],
  [["spark.executor.memoryOverhead", "spark.yarn.executor.memoryOverhead"], 30, overhead],
  [["spark.driver.memoryOverhead", "spark.yarn.driver.memoryOverhead"], 15, overhead],
  [["spark.yarn.am.memoryOverhead"], 10, overhead],
  ...["executor", "driver", "yarn.am"].flatMap((role): Row[] => [
    [[`spark.${role}.memoryOverheadFactor`], 12, factor],
    [[`spark.${role}.minMemoryOverhead`], 5, overhead],
    [[`spark.${role}.cores`], 15, cores],
  ]),
  [["spark.executor.pyspark.memory"], 10, overhead],
  [["spark.memory.offHeap.enabled"], 15, toggle],
  [["spark.memory.offHeap.size"], 40, mostly(oneOf("1g", "512m"), "1073741824", "512", 0)],
  [["spark.memory.fraction"], 5, oneOf(0.6, 0.8, 1, 80)],
  [["spark.memory.storageFraction"], 5, oneOf(0, 0.5, 0.3, 1)],
  [["spark.submit.deployMode"], 30, mostly(oneOf("client", "cluster"), "cluster", "Cluster")],
  [["spark.task.cpus"], 6, oneOf(1, 1, 2, 0)],
  [["spark.executor.instances"], 15, mostly(oneOf(2, 10), 0, "")],
  [["spark.dynamicAllocation.enabled"], 10, toggle],
  [["spark.executor.extraJavaOptions"], 8, oneOf("-XX:+UseG1GC", "-Xms256m", "-Da=b", "-Xmx1g", "-Dspark.a=b")],
];

const SPARK_VARIABLES: Row[] = [
  [["SPARK_EXECUTOR_MEMORY"], 60, sparkSize],
  [["SPARK_DRIVER_MEMORY"], 40, sparkSize],
  [["SPARK_EXECUTOR_CORES"], 30, cores],
  [["SPARK_WORKER_MEMORY"], 30, sparkSize],
  [["DEPLOY_MODE"], 10, oneOf("client", "cluster")],
];

const SPARK_FLAGS: Row[] = [
  [["--executor-memory"], 50, sparkSize],
  [["--driver-memory"], 30, sparkSize],
  [["--executor-cores"], 30, cores],
  [["--driver-cores"], 10, cores],
  [["--num-executors"], 30, mostly(oneOf(2, 10), 0)],
  [["--deploy-mode"], 40, oneOf("client", "cluster")],
  [["--name"], 20, oneOf("a job", "--executor-memory")],
];

const flinkSize = (usual: Draw): Draw =>
  mostly(
    (random) => `${usual(random)}m`,
    ...["mb", " MB", " mebibytes", "M"].map((unit) => (random: Random) => `${usual(random)}${unit}`),
    (random) => `${Number(usual(random)) * 1024}k`,
    (random) => `${Number(usual(random)) * 2 ** 20}`,
    oneOf("2g", "1.5g", "2Gi", "2048", ""),
  );
const part = flinkSize(oneOf(64, 128, 256, 512));
const fraction = mostly(oneOf(0.05, 0.1, 0.2, 0.3), 0, ".25", 0.9, 1);

const FLINK: Row[] = [
  ...["jobmanager", "taskmanager"].flatMap((name): Row[] => [
    [[`${name}.memory.process.size`], 85, flinkSize(oneOf(1600, 1728, 4096, between(600, 9000)))],
    [[`${name}.memory.flink.size`], 12, flinkSize(oneOf(1280, 3200))],
    [[`${name}.heap.size`], 15, flinkSize(oneOf(1024, 2048))],
    [[`${name}.heap.mb`], 8, oneOf(1024, 2048)],
    [[`${name}.memory.jvm-metaspace.size`], 10, part],
    [[`${name}.memory.jvm-overhead.min`], 8, part],
    [[`${name}.memory.jvm-overhead.max`], 8, flinkSize(oneOf(256, 2048))],
    [[`${name}.memory.jvm-overhead.fraction`], 10, fraction],
  ]),
  [["jobmanager.memory.heap.size"], 10, flinkSize(oneOf(1024, 3072))],
  [["jobmanager.memory.off-heap.size"], 10, part],
  [["taskmanager.memory.task.heap.size"], 15, flinkSize(oneOf(384, 1024))],
  [["taskmanager.memory.managed.size", "taskmanager.memory.size"], 20, part],
  [["taskmanager.memory.managed.fraction"], 20, fraction],
  ...["framework.heap", "framework.off-heap", "task.off-heap"].map(
    (name): Row => [[`taskmanager.memory.${name}.size`], 8, part],
  ),
  [["taskmanager.memory.network.min", "taskmanager.network.memory.min"], 10, part],
  [["taskmanager.memory.network.max", "taskmanager.network.memory.max"], 10, flinkSize(oneOf(128, 1024))],
  [["taskmanager.memory.network.fraction", "taskmanager.network.memory.fraction"], 10, fraction],
  [["taskmanager.numberOfTaskSlots"], 40, oneOf(1, 2, 4, 6)],
];

/** Now and then a key is given twice, perhaps under another of its names. */
function pairsOf(random: Random, rows: Row[], scale = 1): Pair[] {
  return rows
    .filter(([, percent]) => random.below(100) < percent * scale)
    .flatMap(([names, , draw]) =>
      Array.from({ length: random.below(8) === 0 ? 2 : 1 }, (): Pair => [random.pick(names), draw(random)]),
    );
}

function siteFile(random: Random, pairs: Pair[]): string {
  const property = ([key, value]: Pair): string => {
    const form = random.below(20);
    if (form === 0 && !value.includes("<")) return `<property name="${key}" value="${value}"/>`;
    const name = form === 1 ? `\n  ${key} ` : key;
    return `<property><name>${name}</name><value>${value}</value>${form === 2 ? "<final>true</final>" : ""}</property>`;
  };
  return `<configuration>\n${pairs.map(property).join("\n")}\n</configuration>\n`;
}

function sparkFiles(random: Random): Record<string, string> {
  const line = ([key, value]: Pair): string =>
    `${key}${random.pick([" ", "\t", "=", " = ", ": "])}${value}${random.pick(["", "", "  "])}`;
  const assignment = ([key, value]: Pair): string =>
    random.pick([
      `export ${key}="${value}"`,
      `${key}='${value}'`,
      `export ${key}="\${${key}:-${value}}"`,
      `# ${key}=${value}`,
    ]);
  const flag = ([key, value]: Pair): string => `${key}${value !== "" && random.below(4) === 0 ? "=" : " "}'${value}'`;
  const conf = ([key, value]: Pair): string =>
    `${random.pick(["--conf ", "--conf ", "-c ", "--conf="])}'${key}=${value}'`;
  const given = [...pairsOf(random, SPARK_FLAGS).map(flag), ...pairsOf(random, SPARK, 0.3).map(conf)];
  const words = random.below(2) === 0 ? given : given.toReversed();
  const application = random.pick([
    "local:/job.py",
    "--class Job local:/job.jar",
    "local:/job.py --executor-memory 9g",
  ]);
  return {
    "spark-defaults.conf": ["spark.site.size 3g", ...pairsOf(random, SPARK, 0.7).map(line)].join("\n"),
    ...(random.below(2) === 0 && { "spark-env.sh": pairsOf(random, SPARK_VARIABLES).map(assignment).join("\n") }),
    ...(random.below(2) === 0 && { "submit.sh": ["spark-submit", ...words, application].join(" \\\n  ") }),
  };
}

function flinkFiles(random: Random): Record<string, string> {
  const pairs = pairsOf(random, FLINK);
  if (random.below(3) > 0) {
    const line = ([key, value]: Pair): string =>
      random.below(8) > 0
        ? `${key}: ${value}`
        : random.pick([`  ${key}:   ${value} # note`, `${key}:${value}`, `${key} : ${value}`, `${key}: "${value}"`]);
    return { "flink-conf.yaml": pairs.map(line).join("\n") };
  }
  const nested: Record<string, Record<string, string>> = {};
  for (const [key, value] of pairs) {
    const [head = "", ...rest] = key.split(".");
    nested[head] = { ...nested[head], [rest.join(".")]: value };
  }
  return { "config.yaml": stringify(nested) };
}

export const KINDS = ["mapreduce", "spark", "mapreduce", "spark", "flink"] as const;

/** One folder's files. The same seed gives the same files. */
export function generate(seed: number, kind: (typeof KINDS)[number]): Record<string, string> {
  const random = new Random(seed);
  const variables: Pair[] = [
    ["site.size", "3072"],
    ["site.which", "size"],
  ];
  const jobs = kind === "mapreduce";
  return {
    "core-site.xml": siteFile(random, variables),
    "yarn-site.xml": siteFile(random, [
      ...pairsOf(random, CLUSTER, jobs ? 1 : 0.6),
      ...pairsOf(random, MAPREDUCE, jobs ? 0.1 : 0),
    ]),
    ...(jobs && { "mapred-site.xml": siteFile(random, pairsOf(random, MAPREDUCE)) }),
    ...(kind === "spark" && sparkFiles(random)),
    ...(kind === "flink" && flinkFiles(random)),
  };
}
