import { capitalize } from "remeda";
import { applicationIn, containerIn, type Message } from "../message.js";
import { isWithin, type Roles, SPARK, titleOf } from "../roles.js";
import { type Advice, type Reading, type Row, type Rule, type Scene, sentences } from "../rule.js";
import { killAdvice, rolesOfEnded } from "./kills.js";
import { roomWords } from "./overrun.js";

interface Meaning extends Pick<Advice, "severity" | "vague" | "unknown"> {
  readonly status: number;
  /** Whose code it is, where it is not the same for all. */
  readonly among?: Roles;
  /** YARN's text for it, which some logs give without the number. */
  readonly text?: string;
  readonly means: string;
  readonly words: string | ((roles: Roles) => string);
}

const OWN_LOG = "Run this on the container's own log, from `yarn logs -applicationId ID`.";
const IN_OWN_LOG = { words: OWN_LOG, vague: "note", unknown: ["why the container failed"] } as const;
const ROUTINE = { severity: "note", words: "Nothing, unless the job failed for another reason." } as const;
const EXECUTOR: Roles = ["spark-executor"];
const SPARK_MASTER: Roles = ["spark-driver", "spark-am"];
const EXECUTOR_HEAP = "spark.executor.memory, or give each task less: more partitions, or fewer spark.executor.cores.";

/** YARN's own statuses are negative. The first row that fits is taken. */
const MEANINGS: readonly Meaning[] = [
  {
    status: -100,
    text: "Container released on a \\*lost\\* node",
    severity: "warning",
    means: "YARN gave it up, because its node was lost, unhealthy or taken away, or its application released it",
    words:
      "See `yarn node -list -all`. A full disk and a reclaimed spot instance are the usual causes; memory settings are not.",
  },
  {
    status: -101,
    means: "too many of its node's disks had failed or were full",
    words: "Mend or clear the disks of yarn.nodemanager.local-dirs and log-dirs.",
  },
  {
    status: -102,
    text: "Container preempted by scheduler",
    severity: "warning",
    means: "the scheduler preempted it, to give another queue its share",
    words: "Give the job's queue a larger guaranteed share, or turn preemption off for it.",
  },
  {
    status: -105,
    text: "Container killed by the ApplicationMaster",
    means: "its own AM stopped it, as it does with finished, speculative and timed-out tasks",
    ...ROUTINE,
  },
  { status: -106, means: "the ResourceManager stopped it", ...ROUTINE },
  { status: -107, means: "its application had finished", ...ROUTINE },
  {
    status: -108,
    severity: "warning",
    means: "it was opportunistic, and its node needed the room",
    words: "Ask for guaranteed containers.",
  },
  {
    status: -109,
    means: "it wrote more logs than its node allows",
    words: "Log less, or raise yarn.nodemanager.container-log-monitor.dir-size-limit-bytes and total-size-limit-bytes.",
  },
  {
    status: -1000,
    vague: "note",
    means: "it never ran, most often because its files could not be copied to the node",
    words: "The diagnostics beside it name the file or the folder. Memory settings play no part.",
  },
  { status: 1, means: "its program failed, or the JVM did not start", ...IN_OWN_LOG },
  { status: 10, among: SPARK_MASTER, means: "Spark's AM met an uncaught exception", ...IN_OWN_LOG },
  { status: 11, among: SPARK_MASTER, means: "too many of its executors failed", ...IN_OWN_LOG },
  { status: 12, among: SPARK_MASTER, means: "Spark's AM could not report to the ResourceManager", ...IN_OWN_LOG },
  {
    status: 13,
    among: SPARK_MASTER,
    means: "no SparkContext for YARN came up in time",
    ...IN_OWN_LOG,
    words: `The program failed or stalled before it made one, or sets a local master in its code. ${OWN_LOG}`,
  },
  { status: 15, among: SPARK_MASTER, means: "the Spark program threw an exception", ...IN_OWN_LOG },
  { status: 16, among: SPARK_MASTER, means: "Spark's AM was shut down before the program ended", ...IN_OWN_LOG },
  { status: 17, among: SPARK_MASTER, means: "Spark's AM lost its driver", ...IN_OWN_LOG },
  { status: 50, among: EXECUTOR, means: "it met an uncaught exception", ...IN_OWN_LOG },
  { status: 51, among: EXECUTOR, means: "it met an uncaught exception, and could not log it", ...IN_OWN_LOG },
  {
    status: 52,
    among: SPARK,
    vague: "note",
    means: "Spark's JVM threw an OutOfMemoryError",
    words: `For an executor's heap, raise ${EXECUTOR_HEAP} ${OWN_LOG}`,
  },
  {
    status: 53,
    among: EXECUTOR,
    means: "Spark could not make its local folder",
    words: "Check the space and the rights of yarn.nodemanager.local-dirs.",
  },
  {
    status: 56,
    among: EXECUTOR,
    means: "its heartbeats did not reach the driver",
    ...IN_OWN_LOG,
    words: "Look in the driver's log for a full heap or an early end.",
  },
  {
    status: 126,
    means: "its command could not be run",
    words: "Check the rights of the program, and that the node's local folders are not mounted noexec.",
  },
  {
    status: 127,
    means: "its command was not found",
    words: "Check JAVA_HOME in hadoop-env.sh on that node, and the path of any other program that the job runs.",
  },
  {
    status: 134,
    means: "it aborted (SIGABRT), as a JVM does after a crash in native code or a failed allocation",
    ...IN_OWN_LOG,
    words: "Read the container's stdout and its hs_err_pid file.",
  },
  {
    status: 137,
    vague: "note",
    means:
      "it got SIGKILL, and YARN names no limit. A cgroup's limit, the kernel's out-of-memory killer or a person may have sent it",
    words: (roles) =>
      sentences(
        roomWords(roles),
        "The node's kernel log (dmesg) tells which it was: run this on it. `ballast yarn check --memory` shows whether the node offers more than it has.",
      ),
    unknown: ["who sent SIGKILL"],
  },
  {
    status: 139,
    means: "it crashed in native code (SIGSEGV)",
    ...IN_OWN_LOG,
    words: "Read the container's stdout and its hs_err_pid file.",
  },
  {
    status: 143,
    among: EXECUTOR,
    severity: "warning",
    vague: "note",
    means:
      "it got SIGTERM. An executor sends itself that when it runs out of memory, and also gets it when it is no longer wanted",
    words: `${OWN_LOG} If its heap was full, raise ${EXECUTOR_HEAP}`,
    unknown: ["who sent SIGTERM"],
  },
  {
    status: 143,
    severity: "note",
    means:
      "it got SIGTERM. That alone says nothing about memory: an AM also ends finished, speculative and preempted containers that way",
    words: "If the job failed, run this on the NodeManager's log, which names any limit that was passed.",
  },
  {
    status: 154,
    means: "its NodeManager lost track of it, usually across a restart",
    words: "See that NodeManager's log at that time.",
  },
  { status: 255, means: "its program gave up, as a task does after an uncaught error", ...IN_OWN_LOG },
];

const KILLS: Record<number, "virtual" | "physical"> = { "-103": "virtual", "-104": "physical" };
const WORDED = MEANINGS.flatMap(({ status, text }) => (text ? [{ status, text: new RegExp(text) }] : []));
const SIGNALLED = 128;
const LAST_SIGNAL = 64;
/** A text this short was pasted as the question. */
const QUESTION_CHARACTERS = 100;

function readExit(message: Message): Reading<number> | undefined {
  const sign = message.sign.replace(/\s+/g, " ");
  const status = WORDED.find(({ text }) => text.test(sign))?.status ?? Number(/-?\d+$/.exec(sign)?.[0]);
  if (status === 0) return undefined;
  const [line = "", lineAbove = ""] = message.above;
  // Any program in a log may print an exit code.
  const ofYarn =
    status === 137 ||
    status === 143 ||
    (status <= -100 && MEANINGS.some((meaning) => meaning.status === status)) ||
    status in KILLS ||
    /container|Final app status/i.test(line + sign) ||
    lineAbove.includes("Container id") ||
    message.text.length < QUESTION_CHARACTERS;
  if (!ofYarn) return undefined;
  const container =
    containerIn(line + sign) ?? (/Container id|on host:\s*$/.test(lineAbove) ? containerIn(lineAbove) : undefined);
  const roles = rolesOfEnded(message, container, line.includes("Final app status") ? SPARK_MASTER : undefined);
  // YARN's status says more than the signal that carried it out.
  const weight = status in KILLS ? 2 : status < 0 ? 1 : 0;
  return { facts: status, roles, container, application: applicationIn(container ?? line), weight };
}

function exitAdvice(status: number, scene: Scene): Advice {
  const { roles } = scene;
  const limit = KILLS[status];
  if (limit) return killAdvice({ limit, processes: [] }, scene);
  const rows = MEANINGS.filter((row) => row.status === status);
  const sure = rows.find(({ among }) => among === undefined || isWithin(roles, among));
  const likely = rows.find(({ among }) => roles.some((role) => among?.includes(role)));
  const signal = status > SIGNALLED && status <= SIGNALLED + LAST_SIGNAL;
  const other = {
    means: signal ? `it got signal ${status - SIGNALLED}` : "its program chose that code",
    ...IN_OWN_LOG,
  };
  const { means, words, severity, vague, unknown }: Omit<Meaning, "status"> = sure ?? likely ?? other;
  return {
    code: `exit-${status < 0 ? "minus-" : ""}${Math.abs(status)}`,
    message: `${capitalize(titleOf(roles))} ended with exit code ${status}: ${!sure && likely ? "if it ran Spark, " : ""}${means}.`,
    words: typeof words === "string" ? words : words(roles),
    severity,
    vague,
    unknown,
  };
}

const STATUS = String.raw`[eE]xit\s?(?:[cC]ode|[sS]tatus)(?: from container \w{1,60})?(?: is)?[\s:="\]]{1,4}-?\d{1,4}\b`;

export const EXIT: Rule<number> = {
  sign: new RegExp([STATUS, ...WORDED.map(({ text }) => text.source)].join("|")),
  reports: "ending",
  read: readExit,
  advise: exitAdvice,
};

export const FAILURES: readonly Row[] = [
  {
    sign: /Memory cgroup out of memory: Kill/,
    advice: {
      code: "cgroup-kill",
      message:
        "The kernel killed a process at its cgroup's memory limit. Where YARN uses cgroups, that is the container's size.",
      words:
        "Give that container more room beside its heap. Run this on the job's log, which shows exit code 137, for the key.",
    },
  },
  {
    sign: /Executor heartbeat timed out/,
    advice: {
      code: "executor-silent",
      vague: "note",
      message:
        "Spark gave up an executor that had stopped answering. A nearly full heap does that, through long collections, and so does a lost node.",
      words: `${OWN_LOG} If its heap was full, raise ${EXECUTOR_HEAP}`,
      unknown: ["why the executor fell silent"],
    },
  },
  {
    sign: /Out of memory: Kill(?:ed)? process/,
    advice: {
      code: "node-out-of-memory",
      message: "The whole node ran out of memory, and the kernel killed a process.",
      words:
        "Lower yarn.nodemanager.resource.memory-mb. `ballast yarn check --memory` shows how much the node can offer.",
    },
  },
  {
    sign: /final status: FAILED|failed with state FAILED|Job aborted due to|Vertex failed, vertexName|finished with failed status|FAILED: Execution Error|Failing the application|unexpectedly switched to state FAILED/,
    advice: {
      code: "job-failed",
      vague: "last resort",
      message: "A job failed, and this log shows no cause to do with memory or scheduling.",
      words: "Read the exception beside it, or run this on the containers' logs, from `yarn logs -applicationId ID`.",
      unknown: ["why the job failed"],
    },
  },
];
