/**
 * A cluster that runs one job and logs its faults in the real programs' words. It shares no code with the product, so
 * that it can judge the product's fixes.
 */
export type Settings = Record<string, string | number | undefined>;
export type Fault = { id: string; role?: string; log: string; hidden?: boolean };
/** `nativeMb` is what each role holds beside a full heap, and `reservedMb` its address space. */
export type Job = {
  roles: string[];
  nativeMb: Record<string, number>;
  reservedMb: Record<string, number>;
  dumps: boolean;
};

export const MAXIMUM = "yarn.scheduler.maximum-allocation-mb";
export const MINIMUM = "yarn.scheduler.minimum-allocation-mb";
export const NODE = "yarn.nodemanager.resource.memory-mb";
export const MOST_VCORES = "yarn.scheduler.maximum-allocation-vcores";
export const NODE_VCORES = "yarn.nodemanager.resource.cpu-vcores";

const MB = 2 ** 20;
const TEZ_TASK = "org.apache.tez.runtime.task.TezChild";
const CHILD = "org.apache.hadoop.mapred.YarnChild 192.0.2.1 4000 attempt_1700000000000_0001";

export const ROLES = {
  am: [
    "yarn.app.mapreduce.am.resource.mb",
    "yarn.app.mapreduce.am.command-opts",
    "yarn.app.mapreduce.am.resource.cpu-vcores",
    "org.apache.hadoop.mapreduce.v2.app.MRAppMaster",
  ],
  map: ["mapreduce.map.memory.mb", "mapreduce.map.java.opts", "mapreduce.map.cpu.vcores", `${CHILD}_m_000000_0`],
  reduce: [
    "mapreduce.reduce.memory.mb",
    "mapreduce.reduce.java.opts",
    "mapreduce.reduce.cpu.vcores",
    `${CHILD}_r_000000_0`,
  ],
  "tez-am": [
    "tez.am.resource.memory.mb",
    "tez.am.launch.cmd-opts",
    "tez.am.resource.cpu.vcores",
    "org.apache.tez.dag.app.DAGAppMaster",
  ],
  "tez-task": ["tez.task.resource.memory.mb", "tez.task.launch.cmd-opts", "tez.task.resource.cpu.vcores", TEZ_TASK],
  "hive-tez": ["hive.tez.container.size", "hive.tez.java.opts", "hive.tez.cpu.vcores", TEZ_TASK],
  "spark-am": [
    "spark.yarn.am.memory",
    "spark.yarn.am.memoryOverhead",
    "spark.yarn.am.cores",
    "org.apache.spark.deploy.yarn.ExecutorLauncher",
  ],
  "spark-driver": [
    "spark.driver.memory",
    "spark.driver.memoryOverhead",
    "spark.driver.cores",
    "org.apache.spark.deploy.yarn.ApplicationMaster",
  ],
  "spark-executor": [
    "spark.executor.memory",
    "spark.executor.memoryOverhead",
    "spark.executor.cores",
    "org.apache.spark.executor.YarnCoarseGrainedExecutorBackend",
  ],
  "flink-jobmanager": [
    "jobmanager.memory.process.size",
    "",
    "yarn.appmaster.vcores",
    "org.apache.flink.yarn.entrypoint.YarnApplicationClusterEntryPoint",
  ],
  "flink-taskmanager": [
    "taskmanager.memory.process.size",
    "",
    "yarn.containers.vcores",
    "org.apache.flink.yarn.YarnTaskExecutorRunner",
  ],
};

const numberOf = (value, otherwise?) => (value === undefined ? otherwise : Number(/[\d.]+/.exec(String(value))[0]));
const pair = (mb, vcores) => `<memory:${mb}, vCores:${vcores}>`;
const flinkSize = (mb) => (mb === 0 ? "0 bytes" : `${mb.toFixed(3)}mb (${Math.floor(mb * MB)} bytes)`);
const hadoopSize = (mb) => (mb < 1024 ? `${mb} MB` : `${mb % 1024 === 0 ? mb / 1024 : (mb / 1024).toFixed(1)} GB`);
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

/** Flink's derivation, with its refusals thrown as text. */
function flink(process: string, settings: Settings) {
  const get = (option, otherwise?) => numberOf(settings[`${process}.memory.${option}`], otherwise);
  const list = (parts) => Object.entries(parts).map(([name, mb]) => `${name} (${flinkSize(mb)})`);
  const exceed = (parts, total) =>
    `Sum of configured ${list(parts).slice(0, -1).join(", ")} and ${list(parts).at(-1)} exceed configured ${list(total)}.`;
  const within = (name, mb, least, most) => {
    if (mb < least - 1e-6 || mb > most + 1e-6)
      throw `Derived ${name} size (${flinkSize(Math.max(0, mb))}) is not in configured ${name} range [${flinkSize(least)}, ${flinkSize(most)}].`;
  };
  const [least, most, metaspace] = [
    get("jvm-overhead.min", 192),
    get("jvm-overhead.max", 1024),
    get("jvm-metaspace.size", 256),
  ];
  if (least > most) throw "Inconsistently configured";
  const manager = process === "jobmanager";
  const fine = manager
    ? get("heap.size") !== undefined
    : get("task.heap.size") !== undefined && get("managed.size") !== undefined;
  let [total, processMb] = [get("flink.size"), get("process.size")];
  if (!fine && total === undefined) {
    if (processMb === undefined)
      throw `Either required fine-grained memory (${process}.memory.heap.size), or others need to be configured explicitly.`;
    const overhead = clamp(0.1 * processMb, least, most);
    total = processMb - metaspace - overhead;
    if (total < 0)
      throw exceed({ "JVM Metaspace": metaspace, "JVM Overhead": overhead }, { "Total Process Memory": processMb });
  }
  let [heapMb, directMb] = [get("heap.size"), get("off-heap.size", 128)];
  if (manager) {
    if (heapMb > total)
      throw `The configured JVM Heap Memory (${flinkSize(heapMb)}) exceeds the configured Total Flink Memory (${flinkSize(total)}).`;
    if (!fine && total <= directMb)
      throw `The configured Total Flink Memory (${flinkSize(total)}) is less than the configured Off-heap Memory (${flinkSize(directMb)}).`;
    total ??= heapMb + directMb;
    heapMb ??= total - directMb;
  } else {
    const [framework, taskHeap, offHeap] = [
      get("framework.heap.size", 128),
      get("task.heap.size"),
      get("task.off-heap.size", 0),
    ];
    const managed = get("managed.size") ?? get("managed.fraction", 0.4) * total;
    const first = { "Framework Heap Memory": framework, "Framework Off-Heap Memory": 128 };
    const range: [number, number] = [get("network.min", 64), get("network.max", 1024)];
    const fixed = framework + 128 + offHeap + managed + (taskHeap ?? 0);
    const network =
      total === undefined
        ? clamp(fixed / 9, ...range)
        : taskHeap === undefined
          ? clamp(total / 10, ...range)
          : total - fixed;
    total ??= fixed + network;
    const rest = { "Task Off-Heap Memory": offHeap, "Managed Memory": managed };
    if (taskHeap === undefined && fixed + network > total)
      throw exceed({ ...first, ...rest, "Network Memory": network }, { "Total Flink Memory": total });
    if (network < 0) throw exceed({ ...first, "Task Heap Memory": taskHeap, ...rest }, { "Total Flink Memory": total });
    within("Network Memory", network, ...range);
    [heapMb, directMb] = [framework + (taskHeap ?? total - fixed - network), 128 + offHeap + network];
  }
  processMb ??= total + metaspace + clamp((total + metaspace) / 9, least, most);
  const overhead = processMb - total - metaspace;
  within("JVM Overhead", overhead, least, most);
  const flags = `-XX:MaxDirectMemorySize=${Math.floor(directMb * MB)} -D ${process}.memory.jvm-overhead.max=${Math.floor(overhead * MB)}b`;
  // Flink fills all but the overhead.
  return { askMb: Math.floor(processMb + 1e-6), heapMb: Math.floor(heapMb), filledMb: total + metaspace, flags };
}

export function containerOf(role: string, settings: Settings) {
  const [size, second] = ROLES[role];
  if (role.startsWith("flink")) return flink(role.slice("flink-".length), settings);
  if (!role.startsWith("spark")) {
    const askMb = numberOf(settings[size], role === "am" ? 1536 : 1024);
    return { askMb, heapMb: numberOf(settings[second], Math.ceil(0.8 * askMb)) };
  }
  const heapMb = numberOf(settings[size], role === "spark-am" ? 512 : 1024);
  const overheadMb = numberOf(settings[second], Math.max(384, Math.trunc(heapMb / 10)));
  const extras = ["spark.memory.offHeap.size", "spark.executor.pyspark.memory"].map((key) =>
    role === "spark-executor" ? numberOf(settings[key], 0) : 0,
  );
  return { askMb: heapMb + overheadMb + extras[0] + extras[1], heapMb, overheadMb, extras };
}

export function grantOf(askMb: number, settings: Settings) {
  const [minimum, most] = [
    numberOf(settings[MINIMUM]),
    Math.min(numberOf(settings[MAXIMUM]), numberOf(settings[NODE])),
  ];
  return askMb > most ? undefined : Math.min(most, Math.ceil(askMb / minimum) * minimum);
}

function refusal(role: string, container, vcores: number, settings: Settings) {
  const { askMb, heapMb, overheadMb, extras } = container;
  const set = [MAXIMUM, MOST_VCORES].map((key) => numberOf(settings[key])) as [number, number];
  const [mostMb, mostVcores] = [
    Math.min(set[0], numberOf(settings[NODE])),
    Math.min(set[1], numberOf(settings[NODE_VCORES])),
  ];
  const [asked, most] = [pair(askMb, vcores), pair(mostMb, mostVcores)];
  if (askMb <= mostMb && vcores <= mostVcores) return undefined;
  if (askMb > mostMb && role.startsWith("spark")) {
    const sum =
      role === "spark-executor"
        ? `executor memory (${heapMb} MB), offHeap memory (${extras[0]}) MB, overhead (${overheadMb} MB), and PySpark memory (${extras[1]} MB)`
        : `AM memory (${heapMb}+${overheadMb} MB)`;
    return `Required ${sum} is above the max threshold (${mostMb} MB) of this cluster!`;
  }
  if (askMb > mostMb && role.startsWith("flink"))
    return `The cluster does not have the requested resources for the ${role === "flink-jobmanager" ? "JobManager" : "TaskManagers"} available!\nMaximum Memory: ${mostMb}MB Requested: ${askMb}MB.`;
  if (role === "map" || role === "reduce")
    return `${role.toUpperCase()} capability required is more than the supported max container capability in the cluster. Killing the Job. ${role}ResourceRequest: ${asked} maxContainerCapability:${most}`;
  if (ROLES[role][3] === TEZ_TASK)
    return `Vertex's TaskResource is beyond the cluster container capability, Requested TaskResource=${asked}, Cluster MaxContainerCapability=${most}`;
  return `Invalid resource request! Requested resource=${asked}, maximum allowed allocation=${most}, which might be less than configured maximum allocation=${pair(...set)}`;
}

function kill(role: string, { askMb, heapMb, filledMb = heapMb, flags = "" }, job: Job, settings: Settings) {
  const limitMb = grantOf(askMb, settings) ?? askMb;
  const usedMb = Math.round(filledMb + (job.nativeMb[role] ?? 0));
  const reservedMb = job.reservedMb[role] ?? 0;
  const virtual = settings["yarn.nodemanager.vmem-check-enabled"] !== "false" && reservedMb > 2.1 * limitMb;
  if (!virtual && usedMb <= limitMb) return undefined;
  const number = job.roles[0] === role ? 1 : 7;
  const dump = `\n\t|- 11 10 10 10 (java) 5 9 ${reservedMb * MB} ${usedMb * 256} /usr/bin/java -Xmx${heapMb}m ${flags} ${ROLES[role][3]}`;
  return `Container [pid=10,containerID=container_1700000000000_0001_01_00000${number}] is running beyond ${virtual ? "virtual" : "physical"} memory limits. Current usage: ${hadoopSize(usedMb)} of ${hadoopSize(limitMb)} physical memory used; ${hadoopSize(reservedMb)} of ${hadoopSize(Math.round(2.1 * limitMb))} virtual memory used. Killing container.${job.dumps ? dump : ""}`;
}

/** Every fault that the job has, though a real run would stop at the first. */
export function faultsOf(job: Job, settings: Settings): Fault[] {
  return job.roles.flatMap((role) => {
    const vcores = numberOf(settings[ROLES[role][2]], 1);
    const apart = /spark|flink/.test(role);
    const faults: Record<string, string | false | undefined> = {
      vcores: apart && refusal(role, { askMb: 1 }, vcores, settings),
    };
    try {
      const container = containerOf(role, settings);
      const usableMb = Math.floor((8 * container.heapMb) / 9);
      const sortMb = numberOf(settings["tez.runtime.io.sort.mb"], 100);
      faults.refused = refusal(role, container, apart ? 1 : vcores, settings);
      faults.killed = kill(role, container, job, settings);
      if (/spark-(driver|executor)/.test(role) && usableMb < 450)
        faults.heap = `${role === "spark-executor" ? "Lost executor 1: " : ""}System memory ${usableMb * MB} must be at least 471859200.`;
      if (ROLES[role][3] === TEZ_TASK && sortMb >= usableMb)
        faults.sort = `tez.runtime.io.sort.mb ${sortMb} should be larger than 0 and should be less than the available task memory (MB):${usableMb}`;
    } catch (text) {
      faults.settings = `IllegalConfigurationException: ${text}`;
      faults.refused = refusal(role, { askMb: numberOf(settings[ROLES[role][0]], 0) }, 1, settings);
    }
    // The first of these stops the container, so that no log shows a later one.
    const stages = ["settings", "refused", "killed"].filter((kind) => faults[kind]);
    return Object.entries(faults).flatMap(([kind, log]) =>
      log ? [{ id: `${role} ${kind}`, role, log, hidden: stages.indexOf(kind) > 0 }] : [],
    );
  });
}
