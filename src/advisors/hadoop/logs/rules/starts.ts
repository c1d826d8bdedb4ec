import { BYTES_PER_MB } from "../../../../model/quantities.js";
import { KEY, MAPREDUCE_KEYS } from "../../yarn/keys.js";
import { DEFAULT_OVERHEAD, overheadMb } from "../../yarn/spark.js";
import { ROLE_KEYS, type Role, SPARK, TEZ_SORT } from "../roles.js";
import { type Advice, type Figures, type Remedy, type Row, sentences } from "../rule.js";

const MINIMUM_VCORES = "yarn.scheduler.minimum-allocation-vcores";
const SPARK_DEFAULT_HEAP_MB = 1024;
const SORT_SHARE = 0.4;
const DEFAULT_SORT_MB = 100;

function belowMinimum({ mb, vcores, leastMb, leastVcores }: Figures): Advice {
  const short = [
    { key: KEY.node, has: Number(mb), least: Number(leastMb) },
    { key: KEY.nodeVcores, has: Number(vcores), least: Number(leastVcores) },
  ].filter(({ has, least }) => has < least);
  return {
    code: "node-below-minimum",
    message: `The ResourceManager shut a NodeManager down: it offers ${mb} MB and ${vcores} vcores, and the smallest container has ${leastMb} and ${leastVcores}.`,
    settings: short.map(({ key, least }) => [key, least]),
    words: `That holds one container, and a job needs its AM and a task, so offer more if the node has it. Or lower ${KEY.minimum} or ${MINIMUM_VCORES}.`,
  };
}

export const DAEMON_STARTS: readonly Row[] = [
  {
    sign: /satisfy minimum allocations, Sending/,
    figures:
      /capabilities are <memory:(?<mb>-?\d+), vCores:(?<vcores>-?\d+).*?minimums are (?<leastMb>\d+)mb and (?<leastVcores>\d+)/,
    advice: belowMinimum,
  },
  {
    sign: /satisfy minimum allocations/,
    advice: {
      code: "node-below-minimum",
      message: "The ResourceManager shut a NodeManager down, as it offers less than the smallest container.",
      words: `Raise ${KEY.node} on that node to at least ${KEY.minimum}, by default 1024, or lower the minimum. Likewise ${KEY.nodeVcores} and ${MINIMUM_VCORES}.`,
      unknown: ["whether memory or vcores are short"],
    },
  },
  {
    sign: /Disallowed NodeManager/,
    advice: {
      code: "node-not-allowed",
      message:
        "The ResourceManager shut a NodeManager down, as its host is excluded, not included, or has a name that does not resolve.",
      words:
        "Mend the files of yarn.resourcemanager.nodes.include-path and exclude-path, and run `yarn rmadmin -refreshNodes`.",
    },
  },
  {
    sign: /used space above threshold of|local-dirs (?:are|turned) bad|local-dirs usable space is below/,
    advice: {
      code: "node-unhealthy",
      message:
        "A NodeManager has stopped using a disk that is full or bad. With too few left it takes no containers, and those that it runs are lost.",
      words:
        "Free the disks of yarn.nodemanager.local-dirs and log-dirs, or raise yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage, by default 90.",
    },
  },
  {
    sign: /Invalid resource scheduler (?:memory|vcores)/,
    figures: /minimum-allocation-(?<unit>mb|vcores)=(?<least>-?\d+), \S+=(?<most>-?\d+)/,
    advice: ({ unit, least, most }) => {
      const [minimum, maximum] = ["minimum", "maximum"].map((end) => `yarn.scheduler.${end}-allocation-${unit}`) as [
        string,
        string,
      ];
      const usual = unit === "mb" ? 1024 : 1;
      return {
        code: "bad-allocation-limits",
        message: `The ResourceManager does not start: ${minimum} is ${least}, and must be above 0 and at most the maximum of ${most}.`,
        settings: Number(most) > 0 ? [[minimum, Math.min(usual, Number(most))]] : [[minimum], [maximum]],
      };
    },
  },
  {
    sign: /Illegal capacity (?:sum )?of/,
    figures: /^Illegal capacity (?:sum )?of (?<sum>[\d.]+) for children of queue (?<queue>[\w.-]{0,100}\w)/,
    advice: ({ sum, queue }) => ({
      code: "bad-queues",
      message: `The ResourceManager does not start, or keeps its old queues: the capacities below ${queue} add up to ${Number((100 * Number(sum)).toFixed(2))}.`,
      words: "Make them add up to 100 in capacity-scheduler.xml.",
    }),
  },
  {
    sign: /Illegal capacity of -1/,
    figures: /^Illegal capacity of -1\S* for (?:node-label=(?<label>\S*) in )?queue[ =](?<queue>[\w.-]{0,100}\w)/,
    advice: ({ queue, label }) => ({
      code: "bad-queues",
      message: `The ResourceManager does not start: the queue ${queue} has no capacity${label ? ` for the label ${label}` : ""}.`,
      words: `Set yarn.scheduler.capacity.${queue}${label ? `.accessible-node-labels.${label}` : ""}.capacity, so that it and its siblings add up to 100.`,
    }),
  },
  {
    sign: /missing child queue names for root/,
    advice: {
      code: "bad-queues",
      message: "The ResourceManager does not start: the Capacity scheduler has no queue.",
      settings: [
        ["yarn.scheduler.capacity.root.queues", "default"],
        ["yarn.scheduler.capacity.root.default.capacity", 100],
      ],
      words: "If that file has queues, it is not in the ResourceManager's configuration folder.",
    },
  },
  {
    sign: /The auxService:/,
    figures: /^The auxService: ?(?<service>\w{1,60}) does not exist/,
    advice: ({ service }) => ({
      code: "missing-shuffle-service",
      message: `A container did not start, as its NodeManager does not run the service ${service}.`,
      words: sentences(
        `Add ${service} to yarn.nodemanager.aux-services in yarn-site.xml on every node, and restart the NodeManagers.`,
        service === "spark_shuffle" && "It also needs its class and Spark's shuffle jar.",
      ),
    }),
  },
];

function heapOptions(role: Role): Remedy {
  const keys = ROLE_KEYS[role];
  if (keys.style === "flink") return { words: `Look in env.java.opts.${keys.process}.` };
  return { words: `Look in ${keys.style === "options" ? keys.options : keys.heap}.` };
}

function badOption(sign: RegExp, cause: string, words: string): Row {
  return {
    sign,
    advice: (_, { roles }) => ({
      code: "bad-jvm-option",
      message: `A JVM did not start: ${cause}.`,
      words,
      byRole: roles.length <= 2 ? heapOptions : undefined,
    }),
  };
}

function sparkHeapAdvice({ bytes }: Figures, key: string, askMb?: number): Advice {
  return {
    code: "spark-heap-too-small",
    message: `Spark does not start with a heap of ${Math.floor(Number(bytes) / BYTES_PER_MB)} MB. It needs 450 MiB of what the JVM reports, which is less than -Xmx.`,
    settings: [[key, `${SPARK_DEFAULT_HEAP_MB}m`]],
    words: sentences(
      "That is the default; 512m is the least that is safe.",
      !!askMb && `In YARN it then asks for ${askMb} MB, with the default overhead.`,
    ),
    askMb,
    unknown: askMb ? [`whether ${key}Overhead is set already`] : [],
  };
}

const SPARK_DEFAULT_ASK_MB = SPARK_DEFAULT_HEAP_MB + overheadMb(SPARK_DEFAULT_HEAP_MB, DEFAULT_OVERHEAD);

export const JVM_STARTS: readonly Row[] = [
  badOption(
    /Invalid (?:maximum|initial) heap size/,
    "its -Xmx or -Xms cannot be read",
    "Write a whole number and one letter, as in -Xmx1536m.",
  ),
  badOption(
    /Unrecognized (?:VM option '|option: -[xX])/,
    "it does not know one of its options",
    "Mend or remove that option; a newer Java may have dropped it.",
  ),
  badOption(/Too small (?:maximum|initial) heap/, "its heap is a few bytes", "Give -Xmx a unit, as in -Xmx1024m."),
  badOption(
    /Initial heap size set to a larger value|Incompatible minimum and maximum heap/,
    "its -Xms is above its -Xmx",
    "Lower or remove the -Xms.",
  ),
  {
    sign: /Could not reserve enough space for|insufficient memory for the Java Runtime/,
    advice: {
      code: "node-out-of-memory",
      message:
        "The system refused a JVM memory. That is the node's own RAM or a ulimit, not YARN's limit or a full heap.",
      words: `Lower the heap, or lower ${KEY.node} so that fewer containers share the node. \`ballast yarn check --memory\` shows how much it can offer.`,
    },
  },
  {
    sign: /System memory \d{1,15} must be at least/,
    figures: /(?<bytes>\d+)/,
    among: SPARK,
    // An executor's JVM fails with the same words, which name the driver's key.
    advice: (figures, { roles }) =>
      roles.length === 1 && roles[0] === "spark-executor"
        ? sparkHeapAdvice(figures, "spark.executor.memory", SPARK_DEFAULT_ASK_MB)
        : sparkHeapAdvice(
            figures,
            "spark.driver.memory",
            roles.includes("spark-driver") ? SPARK_DEFAULT_ASK_MB : undefined,
          ),
  },
  {
    sign: /Executor memory \d{1,15} must be at least/,
    figures: /(?<bytes>\d+)/,
    advice: (figures) => sparkHeapAdvice(figures, "spark.executor.memory", SPARK_DEFAULT_ASK_MB),
  },
  {
    sign: /[nN]ot allowed to specify max heap/,
    advice: {
      code: "bad-jvm-option",
      message: "Spark does not start with an -Xmx in its extraJavaOptions.",
      words: "Remove it, and give the heap in spark.executor.memory, spark.driver.memory or spark.yarn.am.memory.",
    },
  },
  {
    sign: /Size must be specified as bytes/,
    advice: {
      code: "bad-value",
      message: "Spark cannot read one of its sizes.",
      words: "Write a whole number and a unit, with no space: 1536m, not 1.5g.",
    },
  },
  {
    sign: /Invalid \\?"(?:mapreduce\.task\.)?io\.sort\.mb/,
    advice: {
      code: "sort-buffer-too-large",
      message: `A map task did not start: ${KEY.sort} must be from 1 to 2047.`,
      settings: [[KEY.sort, DEFAULT_SORT_MB]],
      words: `That is the default. Any larger one must fit well within the heap in ${MAPREDUCE_KEYS.map.options}.`,
    },
  },
  {
    sign: /tez\.runtime\.io\.sort\.mb \d{1,9} should be/,
    figures: /(?<sortMb>\d+) should be larger.*?\(MB\): ?(?<heapMb>\d+)/,
    advice: ({ sortMb, heapMb }) => ({
      code: "sort-buffer-too-large",
      message: `A Tez task did not start: its sort buffer is ${sortMb} MB, and it has ${heapMb} MB of heap.`,
      settings: [[TEZ_SORT, Math.max(1, Math.floor(SORT_SHARE * Number(heapMb)))]],
      words: "Or give the task a larger heap: under Hive, hive.tez.container.size and hive.tez.java.opts.",
    }),
  },
  {
    sign: /Could not find or load main class org\.apache\.hadoop\.mapreduce\.v2\.app\.MRAppMaster/,
    advice: {
      code: "missing-classes",
      message: "The MapReduce AM did not start, as its container cannot find MapReduce's jars.",
      words:
        "In mapred-site.xml, give yarn.app.mapreduce.am.env, mapreduce.map.env and mapreduce.reduce.env the value HADOOP_MAPRED_HOME=<Hadoop's folder>.",
    },
  },
];
