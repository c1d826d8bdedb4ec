import { sumBy } from "remeda";
import type { Change } from "../../../../warden/conf/finding.js";
import type { HadoopVersion } from "../../version.js";
import type { Cluster } from "../cluster.js";
import type { Configuration } from "../configuration.js";
import { SWITCH } from "../formats.js";
import { CAPACITY_FILE, currentName } from "../keys.js";
import type { Problem } from "../problem.js";
import { type CapacityQueue, PREFIX } from "./capacity-settings.js";

interface Scene {
  readonly configuration: Configuration;
  readonly cluster: Cluster;
  readonly queue: CapacityQueue;
  /** From the root down to its parent. */
  readonly ancestors: readonly CapacityQueue[];
}

/** The message is a clause. */
type Rule = (scene: Scene) => Pick<Problem, "at" | "message" | "changes" | "advice"> | undefined;

/** The scheduler's own tolerance, in percent. */
const PRECISION = 0.05;
/** The minor version of Hadoop 3 that brought each way to give a capacity. */
const SINCE = { percent: undefined, absolute: 1, weight: 4, vector: 4 };

export function isBefore({ major, minor }: HadoopVersion, minorOf3: number): boolean {
  return major === 2 || (minor !== undefined && minor < minorOf3);
}

function nameOf({ path }: CapacityQueue): string {
  return path.slice(path.lastIndexOf(".") + 1);
}

function percentOf({ capacity: { value } }: CapacityQueue): number {
  return value.mode === "percent" ? value.figure : Number.NaN;
}

function rounded(percent: number): number {
  return Math.round(percent * 100) / 100;
}

const noQueues: Rule = ({ configuration, queue }) => {
  if (queue.path !== "root" || queue.children.length > 0 || queue.names.assumed) return undefined;
  const change = configuration.set(`${PREFIX}.root.queues`, "default");
  return {
    at: queue.names.at ?? { file: change.file },
    message: `${CAPACITY_FILE} names no queue under root`,
    changes: [change, configuration.set(`${PREFIX}.root.default.capacity`, 100)],
  };
};

/** Lists the queues that have a capacity and were forgotten, or shares out what is missing, or scales them all. */
function summedTo100(configuration: Configuration, { path, children }: CapacityQueue, sum: number): Change[] {
  const prefix = `${PREFIX}.${path}.`;
  const keys = [...configuration.installation.settings.values()].flat().map(({ key }) => currentName(key));
  const forgotten = [
    ...new Set(
      keys.flatMap(
        (key) => (key.startsWith(prefix) && /^([^.]+)\.capacity$/.exec(key.slice(prefix.length))?.[1]) || [],
      ),
    ),
  ].filter((name) => !children.some((child) => nameOf(child) === name));
  const theirs = sumBy(forgotten, (name) => Number(configuration.winner(`${prefix}${name}.capacity`)?.value));
  if (Math.abs(sum + theirs - 100) <= PRECISION)
    return [configuration.set(`${prefix}queues`, [...children.map(nameOf), ...forgotten].join(","))];
  const unset = children.filter(({ capacity }) => !capacity.at);
  const fills = unset.length > 0 && sum < 100 + sumBy(unset, percentOf);
  const changed = fills ? unset : children;
  const room = fills ? 100 - sum + sumBy(unset, percentOf) : 100;
  const figures = changed.map((child) =>
    rounded(fills || sum === 0 ? room / changed.length : (percentOf(child) * 100) / sum),
  );
  const largest = figures.indexOf(Math.max(...figures));
  const slack = room - sumBy(figures, (figure) => figure);
  return changed.map((child, index) =>
    configuration.set(
      `${PREFIX}.${child.path}.capacity`,
      rounded((figures[index] ?? 0) + (index === largest ? slack : 0)),
    ),
  );
}

const wrongSum: Rule = ({ configuration, queue }) => {
  const sum = sumBy(queue.children, percentOf);
  if (queue.children.length === 0 || Number.isNaN(sum)) return undefined;
  const allowsZero =
    configuration.text(`${PREFIX}.${queue.path}.allow-zero-capacity-sum`).value.toLowerCase() === "true";
  const [isFull, isEmpty] = [Math.abs(sum - 100) <= PRECISION, sum <= PRECISION];
  if (percentOf(queue) === 0 && !allowsZero) {
    if (isEmpty) return undefined;
    const changes = queue.children.map(({ path }) => configuration.set(`${PREFIX}.${path}.capacity`, 0));
    return { at: queue.capacity.at, message: `${queue.path} has a capacity of 0 and its children have more`, changes };
  }
  if (isFull || (isEmpty && (allowsZero || queue.capacity.value.mode === "weight"))) return undefined;
  const parts = queue.children.slice(0, 10).map((child) => `${nameOf(child)} ${percentOf(child)}`);
  return {
    at: queue.children.findLast(({ capacity }) => capacity.at)?.capacity.at ?? queue.names.at,
    message: `The capacities under ${queue.path} add up to ${rounded(sum)} (${parts.join(", ")}) and not to 100`,
    changes: summedTo100(configuration, queue, sum),
  };
};

const mixedModes: Rule = ({ queue }) => {
  const given = queue.children.filter((child) => percentOf(child) !== 0);
  const modes = new Set(given.map(({ capacity }) => capacity.value.mode));
  const own = queue.capacity.value.mode;
  if (queue.path !== "root" && given.length > 0 && (own === "absolute" || modes.has("absolute"))) modes.add(own);
  if (modes.size <= 1) return undefined;
  const message = `The capacities of ${queue.path} and its children mix ${[...modes].join(" and ")} values`;
  return { at: given.at(-1)?.capacity.at, message, advice: "Give them all in one way." };
};

const aboveParent: Rule = ({ queue: { path, capacity, children } }) => {
  const sizeOf = ({ value }: CapacityQueue["capacity"]): number => (value.mode === "absolute" ? value.amount.mb : 0);
  const sumMb = sumBy(children, (child) => sizeOf(child.capacity));
  if (sizeOf(capacity) === 0 || sumMb <= sizeOf(capacity)) return undefined;
  const message = `The children of ${path} have ${sumMb} MB, and it has ${sizeOf(capacity)}`;
  return { at: capacity.at, message, advice: "Raise its capacity, or lower theirs." };
};

const tooNew: Rule = ({ configuration: { installation }, queue: { path, capacity } }) => {
  const since = SINCE[capacity.value.mode];
  if (since === undefined || !isBefore(installation.version, since)) return undefined;
  const message = `The capacity of ${path} is in a form that is new in Hadoop 3.${since}, and this is ${installation.version.name}`;
  return { at: capacity.at, message, advice: "Give percentages that add up to 100." };
};

/** Until 2.8 the two figures were compared as they stand, and until 3.4 as parts of the cluster. */
const aboveOwnMaximum: Rule = ({ configuration, queue, ancestors }) => {
  const { version } = configuration.installation;
  const line = version.major === 2 && (version.minor ?? 7) < 8 ? [queue] : [...ancestors, queue];
  const product = (figure: (one: CapacityQueue) => number): number =>
    line.reduce((part, one) => (part * figure(one)) / 100, 1);
  const mostOf = ({ most }: CapacityQueue): number => (most?.value.mode === "percent" ? most.value.figure : 100);
  const isOver = product(percentOf) > product(mostOf) + 1e-6 && percentOf(queue) > mostOf(queue);
  if (!isOver || queue.most?.assumed || !isBefore({ ...version, minor: version.minor ?? 3 }, 4)) return undefined;
  return {
    at: queue.most?.at,
    message: `${queue.path} has a capacity of ${percentOf(queue)}, above its maximum-capacity of ${mostOf(queue)}`,
    changes: [configuration.set(`${PREFIX}.${queue.path}.maximum-capacity`, percentOf(queue))],
  };
};

function aboveCluster(own: "maximumMb" | "maximumVcores", general: "maximum" | "maximumVcores", unit: string): Rule {
  return ({ configuration, cluster, queue }) => {
    const [limit, most] = [queue[own], cluster[general]];
    if (!limit || limit.assumed || most.assumed || limit.value <= most.value) return undefined;
    return {
      at: limit.at,
      message: `${queue.path} allows containers of ${limit.value} ${unit}, above the cluster's maximum of ${most.value} (${most.source})`,
      changes: configuration.unset(limit.key ?? ""),
      advice: `Or raise ${most.key} to ${limit.value}.`,
    };
  };
}

const runningUnderStopped: Rule = ({ configuration, queue, ancestors }) => {
  const stopped = ancestors.findLast(({ state }) => state?.value === "STOPPED");
  if (queue.state?.value !== "RUNNING" || !stopped || configuration.installation.version.major === 2) return undefined;
  const changes = configuration.unset(`${PREFIX}.${queue.path}.state`);
  return {
    at: queue.state.at,
    message: `${queue.path} is set to run under ${stopped.path}, which is stopped`,
    changes,
  };
};

function leavesOf(queue: CapacityQueue): CapacityQueue[] {
  return queue.children.length === 0 ? [queue] : queue.children.flatMap(leavesOf);
}

const sameLeafNames: Rule = ({ configuration, queue }) => {
  if (queue.path !== "root" || !isBefore(configuration.installation.version, 3)) return undefined;
  const seen = new Set<string>();
  const second = leavesOf(queue).find((leaf) => seen.size === seen.add(nameOf(leaf)).size);
  const advice = "Rename one of them.";
  return (
    second && {
      at: second.capacity.at,
      message: `Two leaf queues are named ${nameOf(second)}, which needs Hadoop 3.3`,
      advice,
    }
  );
};

/** What the Capacity scheduler checks of each queue as it starts. Those on `shares` need every share to be readable. */
const RULES: readonly { readonly rule: Rule; readonly shares?: boolean }[] = [
  { rule: noQueues },
  { rule: tooNew },
  { rule: mixedModes, shares: true },
  { rule: wrongSum, shares: true },
  { rule: aboveParent, shares: true },
  { rule: aboveOwnMaximum, shares: true },
  { rule: aboveCluster("maximumMb", "maximum", "MB") },
  { rule: aboveCluster("maximumVcores", "maximumVcores", "vcores") },
  { rule: runningUnderStopped },
  { rule: sameLeafNames },
];

export function capacityProblems(configuration: Configuration, cluster: Cluster, root: CapacityQueue): Problem[] {
  const legacy = configuration.get(`${PREFIX}.legacy-queue-mode.enabled`, SWITCH).value;
  const visit = (queue: CapacityQueue, ancestors: readonly CapacityQueue[]): Problem[] => {
    const readable = legacy && ![queue, ...queue.children].some(({ capacity }) => capacity.assumed);
    const own = RULES.flatMap(({ rule, shares }, index): Problem[] => {
      const fault = shares && !readable ? undefined : rule({ configuration, cluster, queue, ancestors });
      if (fault === undefined) return [];
      const message = `${fault.message}, so the ResourceManager does not start.`;
      return [{ ...fault, code: "bad-queues", severity: "error", subject: `${queue.path} ${index}`, message }];
    });
    return [...own, ...queue.children.flatMap((child) => visit(child, [...ancestors, queue]))];
  };
  return visit(root, []);
}
