import { capitalize } from "remeda";
import { flinkKey } from "../../yarn/flink.js";
import { KEY } from "../../yarn/keys.js";
import { narrowedByStack, rolesOfContainer } from "../clues.js";
import { applicationIn, CONTEXT_CHARACTERS, type Message, sizeMb } from "../message.js";
import { EVERY_ROLE, narrowed, ROLE_KEYS, type RoleKeys, type Roles, titleOf } from "../roles.js";
import type { Advice, Reading, Row, Rule, Scene } from "../rule.js";

/** One thing that a JVM can run out of. */
interface Shortage extends Pick<Advice, "code" | "settings" | "words" | "unknown"> {
  /** The error's own text. */
  readonly error: RegExp;
  /** The frames in which it was thrown, where they tell one buffer from the rest. */
  readonly frames?: RegExp;
  /** What follows "A reduce task ran out of". */
  readonly what: string;
  readonly byKeys?: (keys: RoleKeys) => string;
  /** What to say where too many JVMs are possible to list them. */
  readonly otherwise?: string;
}

const HEAP = /^(?:Java heap|GC overhead)/;
const SHUFFLE =
  "heap while it fetched its input. The fetch buffers are a share of the heap, so they grow with it, and a larger heap is no cure";
const SHUFFLE_SHARE = 0.4;
const SINGLE_FETCH_SHARE = 0.15;
const JOIN = "Lower hive.auto.convert.join.noconditionaltask.size, or set hive.auto.convert.join=false for the query.";

function heapWords(keys: RoleKeys): string {
  if (keys.style === "options")
    return `Raise the -Xmx in ${keys.options}, and ${keys.size} with it, so that the heap stays at 80% or less.`;
  if (keys.style === "flink")
    return `Raise ${flinkKey(keys.process, "process.size")}, or the heap's own size if that is set.`;
  if (keys.heap.startsWith("spark.driver."))
    return "Raise spark.driver.memory (--driver-memory), or collect and broadcast less.";
  const fewer =
    keys.heap === "spark.executor.memory"
      ? ", or give each task less: more partitions, or fewer spark.executor.cores"
      : "";
  return `Raise ${keys.heap}${fewer}.`;
}

function optionWords(option: string, keys: RoleKeys): string {
  if (keys.style === "options") return `Raise ${option} in ${keys.options}, and ${keys.size} by as much.`;
  if (keys.style === "spark") return `Raise ${option} in ${keys.options}, and ${keys.overhead} by as much.`;
  return `Raise ${option} in its JVM options.`;
}

function flinkWords(keys: RoleKeys, options: { taskmanager: string; jobmanager: string }): string | undefined {
  if (keys.style !== "flink") return undefined;
  return `Raise ${keys.process}.memory.${options[keys.process]}, and ${flinkKey(keys.process, "process.size")} by as much.`;
}

/** The first row that fits is taken. */
const SHORTAGES: readonly Shortage[] = [
  {
    code: "shuffle-buffer-exhausted",
    error: HEAP,
    frames: /task\.reduce\.(?:InMemoryMapOutput|MergeManagerImpl|MapOutput|Fetcher)|error in shuffle in fetcher#/,
    what: SHUFFLE,
    settings: [
      ["mapreduce.reduce.shuffle.input.buffer.percent", SHUFFLE_SHARE],
      ["mapreduce.reduce.shuffle.memory.limit.percent", SINGLE_FETCH_SHARE],
    ],
    words:
      "Their defaults of 0.7 and 0.25 let the buffers take 88% of the heap. If they are set lower already, halve them.",
  },
  {
    code: "shuffle-buffer-exhausted",
    error: HEAP,
    frames: /tez\.runtime\.library\.common\.shuffle\.[\w.]*(?:MapOutput|MergeManager|FetchedInput)/,
    what: SHUFFLE,
    settings: [
      ["tez.runtime.shuffle.fetch.buffer.percent", SHUFFLE_SHARE],
      ["tez.runtime.shuffle.memory.limit.percent", SINGLE_FETCH_SHARE],
    ],
    words: "Their defaults are 0.9 and 0.25. If they are set lower already, halve them.",
  },
  {
    code: "sort-buffer-too-large",
    error: HEAP,
    frames: /MapOutputBuffer\.<?init/,
    what: "heap as it made its sort buffer, before it read any data",
    words: `Lower ${KEY.sort} to 40% of the heap or less. Or make the heap larger.`,
    byKeys: heapWords,
    unknown: ["the sizes of the buffer and the heap"],
  },
  {
    code: "sort-buffer-too-large",
    error: HEAP,
    frames: /(?:Pipelined|Default)Sorter\.(?:<init>|allocateSpace)/,
    what: "heap as it made its sort buffer",
    words: "Lower tez.runtime.io.sort.mb to 40% of the heap or less. Or make the heap larger.",
    byKeys: heapWords,
    unknown: ["the sizes of the buffer and the heap"],
  },
  {
    code: "sort-buffer-too-large",
    error: HEAP,
    frames: /UnorderedPartitionedKVWriter(?:\$WrappedBuffer)?\.<init>/,
    what: "heap as it made its output buffer",
    words: "Lower tez.runtime.unordered.output.buffer.size-mb to 10% of the heap. Or make the heap larger.",
    byKeys: heapWords,
  },
  {
    code: "join-too-large",
    error: HEAP,
    frames: /HashTableLoader|HashTableSinkOperator|MapJoinFast|BytesBytesMultiHashMap|HybridHashTableContainer/,
    what: "heap as it loaded the small side of a map join",
    words: `${JOIN} Or make the heap larger.`,
    byKeys: heapWords,
  },

  {
    code: "heap-exhausted",
    error: /^(?:Java heap|GC overhead|(?:\[\w+\] )?Unable to acquire \d+ bytes)/,
    what: "heap. That is its own -Xmx, not YARN's limit",
    byKeys: heapWords,
    otherwise: "Raise that JVM's -Xmx, and its container with it, so that the heap stays at 80% or less.",
  },
  {
    code: "direct-memory-exhausted",
    error:
      /^(?:(?:.{0,200}Cause: )?Direct buffer memory|Cannot reserve \d+ bytes of direct|failed to allocate \d+ byte\(s\) of direct)/,
    what: "direct memory, which is outside the heap. Its limit is -XX:MaxDirectMemorySize, by default as much as the heap",
    byKeys: (keys) =>
      flinkWords(keys, { taskmanager: "task.off-heap.size", jobmanager: "off-heap.size" }) ??
      optionWords("-XX:MaxDirectMemorySize", keys),
    otherwise:
      "Raise -XX:MaxDirectMemorySize in that JVM's options, and its container by as much: for a Spark executor, spark.executor.memoryOverhead. For Flink, raise taskmanager.memory.task.off-heap.size instead.",
  },
  {
    code: "metaspace-exhausted",
    error: /^(?:Metaspace|Compressed class space)/,
    what: "room for classes, which is outside the heap",
    byKeys: (keys) =>
      flinkWords(keys, { taskmanager: "jvm-metaspace.size", jobmanager: "jvm-metaspace.size" }) ??
      optionWords("-XX:MaxMetaspaceSize", keys),
    otherwise: "Raise -XX:MaxMetaspaceSize in that JVM's options, and its container by as much.",
  },
  {
    code: "metaspace-exhausted",
    error: /^PermGen/,
    what: "room for classes, which is outside the heap",
    byKeys: (keys) => optionWords("-XX:MaxPermSize", keys),
    otherwise: "Raise -XX:MaxPermSize in that JVM's options, and its container by as much.",
  },
  {
    code: "threads-exhausted",
    error: /^[uU]nable to create (?:new )?native thread/,
    what: "threads. That is a limit of the system, and a larger heap is no cure",
    words:
      "Raise the user's limit on processes (ulimit -u, or systemd's TasksMax) on that node, or look for threads that leak.",
  },
  {
    code: "array-too-large",
    error: /^(?:Requested array size exceeds|Required array (?:length|size))/,
    what: "room in one array, which holds 2 GB at most whatever the heap",
    words: "Split the data further, or look for one huge record.",
  },
  {
    code: "heap-exhausted",
    error: /^/,
    what: "memory, and the error does not say of which kind",
    words: "Run this on the whole stack trace, from the container's own log.",
    unknown: ["what the JVM ran out of"],
  },
];

/** A MapReduce client gives a task's error without its class. */
const SIGN =
  /OutOf(?:Direct)?MemoryError|Error(?=: (?:Java heap space|GC overhead limit|Direct buffer memory|unable to create new native))/;
const FRAME = /(?:\b|\\t)at\s+[\w$./@<>-]+\s?\(|\.\.\. \d+ (?:more|common)/;
const HIVE_TASK_LINES = 7;
const ERROR_CHARACTERS = 1500;
/** With more candidates than this, a list of them is no help. */
const MAX_ALTERNATIVES = 4;

/** The error's line and its frames, through any OutOfMemoryError that caused it. */
function traceBelow(message: Message): { lines: string[]; end: number } {
  const lines: string[] = [];
  let end = message.signEnd;
  for (const { line, start } of message.below()) {
    const cause = lines.length > 0 && line.includes("Caused by") ? SIGN.exec(line) : null;
    if (lines.length > 0 && !cause && !FRAME.test(line)) break;
    if (cause) end = start + cause.index + cause[0].length;
    lines.push(lines.length === 0 ? line.slice(0, ERROR_CHARACTERS) : line);
  }
  return { lines, end };
}

/** The exceptions that the error caused, and the line or two that announce them. */
function traceAbove(message: Message): string[] {
  const caused = message.above[0]?.includes("Caused by");
  const [, ...lines] = caused ? message.linesWithin(CONTEXT_CHARACTERS) : message.above;
  const first = lines.findIndex((line) => !FRAME.test(line) && !line.includes("Caused by"));
  if (caused) return lines.slice(0, first < 0 ? undefined : first + 2);
  // Hive names the task in a block of its own.
  const hive = lines[0]?.includes("Diagnostic Messages");
  return lines.slice(0, hive ? HIVE_TASK_LINES : first === 0 ? 1 : 0);
}

function readShortage(message: Message): Reading<number> | undefined {
  // JVM options such as -XX:OnOutOfMemoryError name the error too, as do its own frames.
  const [lead = ""] = message.above;
  if (lead.endsWith("On") || /\bat\s+[\w.]+$/.test(lead.slice(-100))) return undefined;
  const error = /^\w+(?:: (?:[\w.]+Error: )?(.*))?/.exec(message.sentence)?.[1];
  if (error === undefined && !lead.endsWith("java.lang.")) return undefined;
  const { lines, end } = traceBelow(message);
  const [own, above] = [lines.join("\n"), traceAbove(message).join("\n")];
  const facts = SHORTAGES.findIndex(
    (row) => row.error.test(error ?? "") && (row.frames?.test(lead + own + (lines.length > 1 ? "" : above)) ?? true),
  );

  const roles: Roles = [`${lead}\n${own}`, above].reduce(narrowedByStack, EVERY_ROLE);
  const application = applicationIn(lead) ?? applicationIn(message.section ?? "");
  return { facts, roles: narrowed(roles, rolesOfContainer(message.section)), application, end };
}

function shortageAdvice(row: number, { roles }: Scene): Advice | undefined {
  const shortage = SHORTAGES[row];
  if (shortage === undefined) return undefined;
  const { code, what, settings, words, unknown = [], byKeys, otherwise } = shortage;
  const advice = {
    code,
    message: `${capitalize(titleOf(roles, "a JVM"))} ran out of ${what}.`,
    settings,
    words,
    unknown,
  };
  if (byKeys === undefined) return { ...advice, vague: row === SHORTAGES.length - 1 ? "drop" : undefined };
  if (roles.length <= MAX_ALTERNATIVES) return { ...advice, byRole: (role) => ({ words: byKeys(ROLE_KEYS[role]) }) };
  return { ...advice, words: words ?? otherwise, unknown: [...unknown, "which JVM it was"] };
}

export const OUT_OF_MEMORY: Rule<number> = { sign: SIGN, read: readShortage, advise: shortageAdvice };

/** Limits that a framework holds itself to, before the JVM runs out. */
export const EXHAUSTION: readonly Row[] = [
  {
    sign: /MapJoinMemoryExhaustion(?:Error|Exception):|return code 3 from [\w.]{1,60}MapredLocalTask/,
    advice: {
      code: "join-too-large",
      message: "Hive gave up a map join, as its small side does not fit in memory.",
      words: JOIN,
    },
  },
  {
    sign: /Not enough memory to build and broadcast/,
    advice: {
      code: "join-too-large",
      message: "The Spark driver ran out of heap as it built a table to broadcast.",
      words: "Set spark.sql.autoBroadcastJoinThreshold=-1 and drop any broadcast hint, or raise spark.driver.memory.",
    },
  },
  {
    sign: /is bigger than spark\.driver\.maxResultSize/,
    figures: /^[^(]{1,50}\((?<amount>[\d.,]+) ?(?<unit>[KMGT]?)i?B/,
    advice: ({ amount, unit }) => ({
      code: "result-too-large",
      message: `Spark stopped a job, as the results sent to its driver passed ${Math.round(sizeMb(amount, unit))} MB.`,
      words:
        "Write the result out instead of collecting it. Or raise spark.driver.maxResultSize, and spark.driver.memory by as much.",
      unknown: ["the size of the whole result"],
    }),
  },
  {
    sign: /Insufficient number of network buffers/,
    advice: {
      code: "network-buffers-exhausted",
      message: "A Flink TaskManager has too little network memory for the job's parallelism.",
      words:
        "Raise taskmanager.memory.network.min and .max, and taskmanager.memory.process.size by as much. Or lower the parallelism, or the slots of each TaskManager.",
    },
  },
];
