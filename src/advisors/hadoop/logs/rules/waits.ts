import { KEY } from "../../yarn/keys.js";
import { type Advice, type Figures, type Row, sentences } from "../rule.js";

const DEFAULT_SHARE = 0.1;
/** With more for the AMs, they can leave no room for their own tasks. */
const GREATEST_SHARE = 0.5;
/** The limit in the message is rounded up to the minimum allocation, which is this by default. */
const ROUNDING_MB = 1024;
const NODES = "See `yarn node -list -all`, and run this on the log of a NodeManager that is missing or unhealthy.";

const amount = (name: string): string =>
  String.raw`<memory:(?<${name}Mb>\d+), (?:max memory:\d+, )?vCores:(?<${name}Vcores>\d+)`;
const AM_FIGURES = new RegExp(
  `Request = ${amount("asked")}.*?for AM = ${amount("limit")}.*?queue = ${amount("user")}.*?Usage = ${amount("used")}`,
);

function shareAdvice(figures: Figures): Advice {
  const of = (unit: string): [number, number, number] =>
    ["asked", "limit", "used"].map((name) => Number(figures[name + unit])) as [number, number, number];
  const [askedMb, limitMb, usedMb] = of("Mb");
  if (limitMb === 0) return NO_NODES;
  // Where the scheduler counts vcores, they may be what is short.
  const byMemory = askedMb + usedMb > limitMb;
  const [asked, limit, used] = of(byMemory ? "Mb" : "Vcores");
  const unit = byMemory ? "MB" : "vcores";
  const message = `A job waits in ACCEPTED: its queue's AMs may hold ${limit} ${unit}, they hold ${used}, and its own needs ${asked}.`;
  const other = "It also starts once other jobs end, or with a smaller AM.";
  if (asked + used <= limit || (DEFAULT_SHARE * (asked + used)) / limit > GREATEST_SHARE)
    return { code: "am-limit", message, words: `Raise ${KEY.masterShare} or the queue's capacity. ${other}` };
  const factor = (asked + used) / Math.max(0, limit - (byMemory ? ROUNDING_MB : 1));
  const share = Math.ceil(100 * DEFAULT_SHARE * factor - 1e-9) / 100;
  const capped = share > GREATEST_SHARE;
  return {
    code: "am-limit",
    message,
    settings: [[KEY.masterShare, Math.min(share, GREATEST_SHARE)]],
    words: sentences(
      "Run `yarn rmadmin -refreshQueues`.",
      `That takes it to be at its default of ${DEFAULT_SHARE}; if it is set, or the queue has its own, raise that${capped ? "" : ` by a factor of ${(share / DEFAULT_SHARE).toFixed(1)}`}.`,
      other,
    ),
    unknown: [
      `whether ${KEY.masterShare} is set already`,
      ...(capped ? [`whether the queue has ${(asked + used) / GREATEST_SHARE} ${unit}`] : []),
    ],
  };
}

const NO_NODES: Advice = {
  code: "no-nodes",
  message: "A job waits in ACCEPTED, as no NodeManager offers its queue any memory.",
  words: `${NODES} With node labels, the AM's partition may have no node.`,
};

const UNEXPLAINED: Advice = {
  code: "job-waits",
  severity: "warning",
  vague: "drop",
  message: "A job was still waiting for its AM when the log ends.",
  words: `Run this on the output of \`yarn application -status ID\`, whose diagnostics give the reason. ${NODES}`,
  unknown: ["why the job waits, or whether it started"],
};

/** A row without a weight is a step that every job passes, so it is reported only if the log ends there. */
export const WAITS: readonly Row[] = [
  {
    sign: /Queue\\?'s AM resource limit exceeded/,
    reports: "master",
    weight: 2,
    figures: AM_FIGURES,
    advice: shareAdvice,
  },
  {
    sign: /Queue\\?'s AM resource limit exceeded|Not activating application \w{1,60} as amIfStarted/,
    reports: "master",
    weight: 1,
    advice: {
      code: "am-limit",
      message: "A job waits in ACCEPTED, as its queue's AMs hold all that they may.",
      words: `Raise ${KEY.masterShare}, by default ${DEFAULT_SHARE}. It also starts once other jobs end, or with a smaller AM.`,
    },
  },
  {
    sign: /User\\?'s AM resource limit exceeded|Not activating application \w{1,60} for user/,
    reports: "master",
    weight: 2,
    advice: {
      code: "am-limit",
      message: "A job waits in ACCEPTED, as its user's AMs hold all that one user's may in this queue.",
      words: `Raise the queue's user-limit-factor or minimum-user-limit-percent, or ${KEY.masterShare}. It also starts once the user's other jobs end.`,
    },
  },
  {
    sign: /exceeds maximum AM resource allowed/,
    reports: "master",
    weight: 2,
    advice: {
      code: "am-limit",
      message:
        "A job waits in ACCEPTED, as its AM would pass the share that the Fair scheduler allows its queue's AMs.",
      words:
        "Raise the queue's maxAMShare, by default 0.5, in the allocation file. It also starts once other jobs end, or with a smaller AM.",
    },
  },
  {
    sign: /exceeds current queue or its parents maximum resource/,
    reports: "master",
    weight: 2,
    advice: {
      code: "queue-full",
      message: "A job waits in ACCEPTED, as its AM would take its queue, or one above it, past its maximum.",
      words: "Raise that queue's maxResources in the allocation file, or use another queue.",
    },
  },
  {
    sign: /exceeds the available resources of the node/,
    reports: "master",
    weight: 1,
    advice: {
      code: "job-waits",
      message: "A job waits in ACCEPTED, as no node has enough free for its AM.",
      words: `It starts once other containers end, or with a smaller AM. If the nodes are idle, raise ${KEY.node}.`,
    },
  },
  {
    sign: /waiting for AM container to Register/,
    reports: "registration",
    advice: {
      ...UNEXPLAINED,
      message: "A job's AM had its container, and had not reported to the ResourceManager when the log ends.",
      words:
        "If it stays so, read the AM's own log. A wrong yarn.resourcemanager.hostname on its node is a usual cause.",
    },
  },
  {
    sign: /cluster resource is empty|from cluster with 0 NodeManagers/,
    reports: "master",
    weight: 2,
    advice: NO_NODES,
  },
  {
    sign: /Application is Activated, waiting/,
    reports: "master",
    weight: 2,
    figures: /Partition Resource = <memory:0,/,
    advice: NO_NODES,
  },
  {
    sign: /Application is Activated, waiting/,
    reports: "master",
    weight: 1,
    // The used capacity has reached the maximum.
    figures: /used capacity = (?:(?<whole>\d+)\.\d+ % ; Queue's Absolute max capacity = \k<whole>\.|1\d\d\.)/,
    advice: {
      code: "queue-full",
      message: "A job waits in ACCEPTED, as its queue uses all of its maximum capacity.",
      words: "It starts once other containers end. Or use another queue, or raise this one's maximum-capacity.",
    },
  },
  {
    sign: /\(state: ACCEPTED|Application is Activated, waiting|waiting for AM container to be allocated|Deployment took more than \d{1,9} seconds/,
    reports: "master",
    advice: UNEXPLAINED,
  },
  {
    sign: /Initial job has not accepted any resources/,
    reports: "workers",
    weight: 1,
    advice: {
      code: "no-executors",
      message:
        "Spark's driver runs, and has no executor. Either no node or queue has room for one beside the AM, or executors start and cannot reach the driver.",
      words: `Lower spark.executor.memory or spark.executor.cores, end other jobs, or raise ${KEY.node}. \`ballast yarn check\` shows what fits beside the AM; the AM's log shows executors that failed.`,
      unknown: ["how much the nodes and the queue have free"],
    },
  },
  {
    sign: /NoResourceAvailableException/,
    reports: "workers",
    weight: 1,
    advice: {
      code: "no-executors",
      vague: "note",
      message:
        "A Flink job got fewer slots than it needs. Either YARN has no room for more TaskManagers, or they fail as they start.",
      words:
        "Lower the parallelism or taskmanager.memory.process.size, raise taskmanager.numberOfTaskSlots, or free the queue. The JobManager's log shows TaskManagers that failed.",
      unknown: ["how much the nodes and the queue have free"],
    },
  },
];
