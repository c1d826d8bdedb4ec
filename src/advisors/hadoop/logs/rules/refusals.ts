import { capitalize, mapValues, sum } from "remeda";
import { flinkKey, flinkMemory } from "../../yarn/flink.js";
import { KEY, MAPREDUCE_KEYS } from "../../yarn/keys.js";
import { advisedHeapMb } from "../../yarn/problem.js";
import { DEFAULT_OVERHEAD, largestHeapMb, overheadMb } from "../../yarn/spark.js";
import { narrowedByText } from "../clues.js";
import { applicationIn, type Message } from "../message.js";
import { CONTAINERS, isWithin, MASTERS, narrowed, ROLE_KEYS, type Role, type Roles, titleOf } from "../roles.js";
import {
  type Advice,
  type Figures,
  type Reading,
  type Remedy,
  type Row,
  type Rule,
  type Scene,
  sentences,
  together,
} from "../rule.js";

import { otherSizes } from "./flink.js";
import { sortNeeds } from "./overrun.js";

interface Refusal {
  readonly resource: "memory" | "vcores";
  readonly asked: number;
  readonly maximum: number;
  /** The setting, where the message shows that the largest node may have lowered it. */
  readonly configured?: number;
  /** Spark's ask: the heap, the overhead, and any off-heap and Python memory. */
  readonly heapMb?: number;
  readonly besideMb?: number;
  /** Flink holds its vcores against the largest node alone. */
  readonly byNode?: boolean;
}

const pair = (memory: string, vcores: string): string =>
  String.raw`<memory: ?(?<${memory}>\d+), (?:max memory:\d+, )?vCores: ?(?<${vcores}>\d+)`;
const [ASKED, MOST] = [pair("mb", "vcores"), pair("mostMb", "mostVcores")];

/** Each is tried on the text from the sign on. */
const WORDINGS: readonly (readonly [sign: string, figures: string, roles?: Roles])[] = [
  ["requestedMemory=", String.raw`(?<mb>\d+), maxMemory=(?<mostMb>\d+)`],
  ["requestedVirtualCores=", String.raw`(?<vcores>\d+), maxVirtualCores=(?<mostVcores>\d+)`],
  [
    "Requested resource=",
    `${ASKED}.*?${MOST}(?:.{0,250}?configured maximum allocation=${pair("setMb", "setVcores")})?`,
  ],
  ["Requested TaskResource=", `${ASKED}.*?${MOST}`, ["hive-tez", "tez-task"]],
  ["mapResourceReq", `uest: ?${ASKED}[^>]*> maxContainerCapability: ?${MOST}`, ["map"]],
  ["reduceResourceReq", `uest: ?${ASKED}[^>]*> maxContainerCapability: ?${MOST}`, ["reduce"]],
  ["mapResourceReq", String.raw`t: ?(?<mb>\d+) maxContainerCapability: ?(?<mostMb>\d+)`, ["map"]],
  ["reduceResourceReq", String.raw`t: ?(?<mb>\d+) maxContainerCapability: ?(?<mostMb>\d+)`, ["reduce"]],
  [
    "Required executor memory",
    String.raw`(?<sum>.{0,200}?)above the max threshold \((?<mostMb>\d+)`,
    ["spark-executor"],
  ],
  [
    "Required AM memory",
    String.raw`(?<sum>.{0,200}?)above the max threshold \((?<mostMb>\d+)`,
    ["spark-driver", "spark-am"],
  ],
  [
    "resources for the JobManager available",
    String.raw`.*?Memory: (?<mostMb>\d+) ?MB Requested: (?<mb>\d+)`,
    ["flink-jobmanager"],
  ],
  [
    "resources for the TaskManagers available",
    String.raw`.*?Memory: (?<mostMb>\d+) ?MB Requested: (?<mb>\d+)`,
    ["flink-taskmanager"],
  ],
  [
    "virtual cores for application master",
    String.raw` (?<vcores>\d+) exceeds .*?cores (?<nodeVcores>\d+)`,
    ["flink-jobmanager"],
  ],
  ["virtual cores per node", String.raw` (?<vcores>\d+) exceeds .*?cores (?<nodeVcores>\d+)`, ["flink-taskmanager"]],
];
const PATTERNS = WORDINGS.map(([sign, figures, roles]) => ({ pattern: new RegExp(`^${sign}${figures}`), roles }));

/** A smaller heap is refused, as the JVM reports a part of it only and Spark wants 450 MiB. */
const LEAST_SPARK_HEAP_MB = 512;
/** Below this, a framework's other containers are refused next at their default sizes. */
const LEAST_MAXIMUM_MB = 1024;
const FLINK_DEFAULT_MB = 1728;
const DEFAULT_DRIVER_MB = 1408;
const DEFAULT_AM_MB = 1536;
/** People set round overheads, so one that is round may be set even if it equals the default. */
const ROUND_MB = 100;
const STACK_LINES = 12;

/** One ask can be above both limits. */
function refusalsOf(figures: Figures): Refusal[] {
  const [heapMb, ...besides] = (figures.sum?.match(/\d+/g) ?? []).map(Number);
  const besideMb = heapMb === undefined ? undefined : sum(besides);
  const {
    mb = (heapMb ?? 0) + (besideMb ?? 0),
    vcores = 0,
    mostMb,
    mostVcores,
    nodeVcores,
    setMb,
    setVcores,
  } = mapValues(figures, (figure) => (figure === undefined ? undefined : Number(figure)));
  const none = Number.POSITIVE_INFINITY;
  const both: Refusal[] = [
    { resource: "memory", asked: mb, maximum: mostMb ?? none, configured: setMb, heapMb, besideMb },
    {
      resource: "vcores",
      asked: vcores,
      maximum: mostVcores ?? nodeVcores ?? none,
      configured: setVcores,
      byNode: nodeVcores !== undefined,
    },
  ];
  return both.filter(({ asked, maximum }) => asked > maximum);
}

function readRefusal(message: Message): Reading<Refusal[]> | undefined {
  const { sentence } = message;
  for (const { pattern, roles = CONTAINERS } of PATTERNS) {
    const facts = refusalsOf(pattern.exec(sentence)?.groups ?? {});
    if (facts.length === 0) continue;
    const above = message.linesAbout(undefined, 2);
    const lines = [...above];
    for (const { line } of message.below()) {
      if (lines.push(line) > STACK_LINES) break;
    }
    const stack = lines.filter((line, at) => at <= above.length || /\bat\s/.test(line)).join("\n");
    // The ResourceManager checks an AM's ask on submission, and its tasks' asks later.
    const byStack = /validateAndCreateResourceRequest|submitApplication/.test(stack) ? MASTERS : undefined;
    return { facts, roles: narrowedByText(narrowed(roles, byStack), stack), application: applicationIn(above.join()) };
  }
  return undefined;
}

function limitKeys({ resource }: Refusal): [maximum: string, node: string] {
  return resource === "memory" ? [KEY.maximum, KEY.node] : [KEY.maximumVcores, KEY.nodeVcores];
}

/** YARN grants the smaller of its maximum and its largest node. A node's size is set only where it is known to be less. */
function raised(refusal: Refusal, words?: string): Remedy {
  const { asked, maximum, configured, byNode } = refusal;
  const [most, node] = limitKeys(refusal);
  const ram = refusal.resource === "memory" && "The node must have the RAM for it.";
  if (byNode) return { settings: [[node, asked]], needs: [{ key: most, atLeast: asked }], words };
  if (configured === undefined || configured <= maximum) {
    const nodeToo = `${node} must be as high on some node.`;
    return { settings: [[most, asked]], needs: [{ key: node, atLeast: asked }], words: sentences(words, nodeToo) };
  }
  return {
    settings:
      configured < asked
        ? [
            [node, asked],
            [most, asked],
          ]
        : [[node, asked]],
    words: sentences(words, ram),
  };
}

function orRaise(refusal: Refusal): string {
  const { asked, maximum, configured = 0, byNode } = refusal;
  const [most, node] = limitKeys(refusal);
  const nodeAlone = byNode || (configured > maximum && configured >= asked);
  return `Or raise ${nodeAlone ? node : `${most} and ${node}`} to at least ${asked}, where the nodes allow.`;
}

function sparkRemedy(heapKey: string, role: Role, refusal: Refusal): Remedy {
  const { maximum, heapMb, besideMb } = refusal;
  const derived =
    heapMb === undefined ||
    !besideMb ||
    (besideMb === overheadMb(heapMb, DEFAULT_OVERHEAD) && besideMb % ROUND_MB !== 0 && besideMb % 128 !== 0);
  const fittingMb = derived ? largestHeapMb(maximum, DEFAULT_OVERHEAD) : maximum - besideMb;
  if (fittingMb < LEAST_SPARK_HEAP_MB) {
    const left = `${Math.max(0, fittingMb)} MB would be left for the heap`;
    return raised(
      refusal,
      `A smaller ask is no way out: ${left}, and Spark refuses one under 450 MiB of usable memory.`,
    );
  }
  const driverNext = role === "spark-executor" && maximum < DEFAULT_DRIVER_MB;
  return {
    settings: [[heapKey, `${fittingMb}m`]],
    words: sentences(
      `That is the largest that fits ${derived ? "with the default overhead" : `beside the other ${besideMb} MB`}.`,
      driverNext &&
        `In cluster mode, spark.driver.memory must be at most ${largestHeapMb(maximum, DEFAULT_OVERHEAD)}m too.`,
      orRaise(refusal),
    ),
    unknown: driverNext
      ? [`whether the driver runs in YARN, where its default ask of ${DEFAULT_DRIVER_MB} MB is refused too`]
      : [],
  };
}

function smallerAsk(role: Role, refusal: Refusal): Remedy | undefined {
  const keys = ROLE_KEYS[role];
  const { maximum } = refusal;
  if (keys.style === "outside") return undefined;
  if (refusal.resource === "vcores")
    return maximum < 1 ? raised(refusal) : { settings: [[keys.vcores, maximum]], words: orRaise(refusal) };
  if (keys.style === "spark") return sparkRemedy(keys.heap, role, refusal);
  if (keys.style === "flink") {
    if (maximum < FLINK_DEFAULT_MB || "fault" in flinkMemory(keys.process, { "process.size": maximum }))
      return raised(refusal, `Flink needs about ${FLINK_DEFAULT_MB} MB for its usual sizes.`);
    return {
      settings: [[flinkKey(keys.process, "process.size"), `${maximum}m`], [flinkKey(keys.process, "flink.size")]],
      words: `Any size that is set for one of its parts must shrink too. ${orRaise(refusal)}`,
      unknown: [otherSizes(keys.process)],
    };
  }
  if (maximum < LEAST_MAXIMUM_MB)
    return raised(
      refusal,
      `Or lower ${keys.size} to ${maximum}, with its heap, and likewise the job's other containers.`,
    );
  return {
    settings: [
      [keys.size, maximum],
      [keys.options, `-Xmx${advisedHeapMb(maximum)}m`],
    ],
    needs: sortNeeds(keys, advisedHeapMb(maximum)),
    words: orRaise(refusal),
  };
}

/** With more candidates than this, a higher limit is the one fix that is sure. */
const MAX_ALTERNATIVES = 2;

function refusalText({ resource, asked, maximum, configured = 0, heapMb, besideMb }: Refusal, title: string): string {
  const parts = besideMb ? ` (a heap of ${heapMb}, and ${besideMb} beside it)` : "";
  return sentences(
    `${title} asked for a container of ${asked} ${resource === "memory" ? "MB" : "vcores"}${parts}, and the most that YARN grants is ${maximum}.`,
    configured > maximum && `The maximum is set to ${configured}, but no node offers more than ${maximum}.`,
  );
}

function higherLimit(refusal: Refusal, roles: Roles): Remedy {
  const { asked, maximum } = refusal;
  const lower =
    asked === DEFAULT_AM_MB && roles.includes("am")
      ? `${asked} is the default of ${MAPREDUCE_KEYS.am.size}: or lower that to ${maximum}, with its heap.`
      : `Or ask for at most ${maximum}.`;
  return together([raised(refusal), { words: lower }]);
}

function refusalAdvice(refusals: Refusal[], { roles }: Scene): Advice {
  const code = "request-refused";
  const titles = [capitalize(titleOf(roles, "a job")), "It also"];
  const message = sentences(...refusals.map((refusal, at) => refusalText(refusal, titles[at] ?? "")));
  if (roles.length > MAX_ALTERNATIVES)
    return { code, message, ...together(refusals.map((refusal) => higherLimit(refusal, roles))) };
  const besideMaster = refusals[0]?.resource === "memory" && !isWithin(roles, MASTERS);
  return {
    code,
    message,
    byRole: (role) => together(refusals.map((refusal) => smallerAsk(role, refusal) ?? {})),
    unknown: besideMaster ? ["whether a node has that much free beside the AM"] : [],
  };
}

export const REFUSAL: Rule<Refusal[]> = {
  sign: new RegExp([...new Set(WORDINGS.map(([sign]) => sign))].join("|")),
  read: readRefusal,
  advise: refusalAdvice,
};

export const REFUSAL_WITHOUT_FIGURES: Row = {
  sign: /Invalid resource request|capability (?:required )?is more than|above the max threshold \(/,
  advice: {
    code: "request-refused",
    vague: "drop",
    message: "YARN refused a request for a container, and the figures are not here.",
    words: `Compare the job's sizes with ${KEY.maximum} and ${KEY.node}, or run \`ballast yarn check\`.`,
    unknown: ["what was asked for"],
  },
};
