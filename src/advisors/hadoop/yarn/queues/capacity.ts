import { firstBy, sumBy } from "remeda";
import { didYouMean } from "../../../../model/text.js";
import { type Sourced, shortPlaceText } from "../../../../warden/conf/finding.js";
import type { Cluster } from "../cluster.js";
import type { Configuration } from "../configuration.js";
import { DECIMAL, INTEGER, only } from "../formats.js";
import { CAPACITY_FILE, KEY } from "../keys.js";
import { type Amount, lesser, times } from "./amount.js";
import { type CapacityQueue, isWholeFile, PREFIX, readCapacityTree } from "./capacity-settings.js";
import { capacityProblems, isBefore } from "./check-capacity.js";
import { type Placement, type Queue, type Queues, totalOf } from "./queue.js";

const SHARE = only(DECIMAL, "a number from 0 up", (share) => share >= 0);
const MAPPING_KEYS = ["queue-mappings", "mapping-rule-json", "mapping-rule-json-file"].map(
  (name) => `${PREFIX}.${name}`,
);
const CREATING_KEYS = ["auto-create-child-queue.enabled", "auto-queue-creation-v2.enabled"];

/** Absolute sizes that a small cluster cannot give are scaled down together. */
function guaranteedOf(
  { capacity: { value } }: CapacityQueue,
  siblings: readonly CapacityQueue[],
  room: Amount,
): Amount {
  const sum = (figure: (share: CapacityQueue["capacity"]["value"]) => number): number =>
    sumBy(siblings, ({ capacity }) => figure(capacity.value));
  if (value.mode === "percent") return times(room, value.figure / 100);
  if (value.mode === "weight")
    return times(room, value.figure / (sum((share) => (share.mode === "weight" ? share.figure : 0)) || 1));
  if (value.mode !== "absolute") return room;
  const scaled = (figure: keyof Amount): number =>
    value.amount[figure] *
    Math.min(1, room[figure] / (sum((share) => (share.mode === "absolute" ? share.amount[figure] : 0)) || 1));
  return { mb: scaled("mb"), vcores: scaled("vcores") };
}

function mostOf({ most }: CapacityQueue, room: Amount): Amount {
  if (most?.value.mode === "percent") return times(room, most.value.figure / 100);
  if (most?.value.mode !== "absolute") return room;
  return lesser(room, { mb: most.value.amount.mb || room.mb, vcores: most.value.amount.vcores || room.vcores });
}

function least(...counts: (Sourced<number> | undefined)[]): Sourced<number> | undefined {
  return firstBy(
    counts.filter((count) => count !== undefined),
    ({ value }) => value,
  );
}

/** Its own limit, or the cluster's in proportion to its capacity. Waiting jobs count too. */
function acceptedJobs(configuration: Configuration, path: string, part: number): Sourced<number> {
  const own = [`${PREFIX}.${path}.maximum-applications`, `${PREFIX}.global-queue-max-application`]
    .map((key) => configuration.optional(key, INTEGER))
    .find((count) => count !== undefined && count.value >= 0);
  const general = configuration.get(`${PREFIX}.maximum-applications`, INTEGER);
  return own ?? { ...general, value: Math.trunc(general.value * part + 1e-6) };
}

function queueOf(
  configuration: Configuration,
  own: CapacityQueue,
  guaranteed: Amount,
  total: Amount,
  parent?: Queue,
): Queue {
  const { path, state, capacity } = own;
  const key = (suffix: string): string => `${PREFIX}.${path}.${suffix}`;
  const room = parent?.most ?? total;
  const most = mostOf(own, room);
  const leaf =
    own.children.length === 0 && !CREATING_KEYS.some((name) => configuration.text(key(name)).value === "true");
  const accepted = leaf ? acceptedJobs(configuration, path, guaranteed.mb / (total.mb || 1)) : undefined;
  const parallel =
    configuration.optional(key("max-parallel-apps"), INTEGER) ??
    configuration.optional(`${PREFIX}.max-parallel-apps`, INTEGER);
  const mostJobs = least(accepted, parallel, parent?.mostJobs);
  const label = configuration.text(key("default-node-label-expression")).value;
  const factor =
    configuration.optional(key("user-limit-factor"), DECIMAL) ??
    configuration.get(`${PREFIX}.user-limit-factor`, DECIMAL);
  const unreadable = capacity.assumed || capacity.value.mode === "vector" || own.most?.value.mode === "vector";
  const lacks = label ? `the nodes with the label ${label}` : unreadable ? `the size of ${path}` : parent?.lacks;
  const stopped = state?.value === "STOPPED" && {
    at: state.at,
    message: `${path} is stopped`,
    changes: [configuration.set(key("state"), "RUNNING")],
  };
  const full = leaf &&
    !lacks &&
    mostJobs?.value === 0 && {
      at: mostJobs.at ?? capacity.at,
      message:
        mostJobs === accepted && guaranteed.mb === 0
          ? "with a capacity of 0 it may hold 0 applications"
          : `${mostJobs.key} leaves it 0 applications`,
      changes: [
        mostJobs === accepted
          ? configuration.set(key("maximum-applications"), 10_000)
          : configuration.set(mostJobs.key ?? "", 10),
      ],
    };
  return {
    path,
    leaf,
    guaranteed,
    most,
    cap: most.mb < room.mb || most.vcores < room.vcores ? own.most : parent?.cap,
    maximumMb: own.maximumMb ?? parent?.maximumMb,
    maximumVcores: own.maximumVcores ?? parent?.maximumVcores,
    masterShare:
      configuration.optional(key("maximum-am-resource-percent"), SHARE) ?? configuration.get(KEY.masterShare, SHARE),
    userFactor: { ...factor, key: key("user-limit-factor") },
    mostJobs,
    mostJobsOfUser: configuration.optional(`${PREFIX}.user.max-parallel-apps`, INTEGER),
    closed: parent?.closed ?? (stopped || full || undefined),
    lacks,
  };
}

/** A job names a leaf by its last part, or from Hadoop 3.3 on by its path. */
function placeIn(configuration: Configuration, all: readonly Queue[], name: string, stock: boolean): Placement {
  const lastPart = ({ path }: Queue): string => path.slice(path.lastIndexOf(".") + 1);
  const matches = all.filter((queue) => queue.path === name || lastPart(queue) === name);
  const [queue, second] = matches.some(({ leaf }) => leaf) ? matches.filter(({ leaf }) => leaf) : matches;
  const mapped = MAPPING_KEYS.some((key) => configuration.text(key).value !== "");
  const { version } = configuration.installation;
  if (second) return { refusal: `both ${queue?.path} and ${second.path} have that name` };
  if (queue?.leaf && name.includes(".") && isBefore(version, 3))
    return { refusal: `${version.name} knows it only as ${lastPart(queue)}`, instead: lastPart(queue) };
  if (queue?.leaf) return { queue };
  if (stock) return { lacks: `the queue ${name} (give ${CAPACITY_FILE})` };
  const creates = all.some(({ path }) =>
    CREATING_KEYS.some((key) => configuration.text(`${PREFIX}.${path}.${key}`).value === "true"),
  );
  if ((mapped && name === "default") || (creates && !queue))
    return { lacks: `which queue a job for ${name} is placed in` };
  const open = all.filter((other) => other.leaf && !other.closed && other.path.startsWith(`${queue?.path ?? "root"}.`));
  const hint = didYouMean(name, open.map(lastPart));
  const chosen = open.find((other) => hint.endsWith(` ${lastPart(other)}?`)) ?? open[0];
  const isUnique = chosen && all.filter((other) => lastPart(other) === lastPart(chosen)).length === 1;
  return {
    refusal: queue ? "it is a parent queue, and only a leaf takes jobs" : "there is no such queue",
    instead: chosen && (isUnique ? lastPart(chosen) : chosen.path),
  };
}

export function readCapacityQueues(configuration: Configuration, cluster: Cluster): Queues {
  const root = readCapacityTree(configuration);
  const total = totalOf(configuration, cluster);
  const all: Queue[] = [];
  const visit = (own: CapacityQueue, guaranteed: Amount, parent?: Queue): void => {
    const queue = queueOf(configuration, own, guaranteed, total, parent);
    all.push(queue);
    for (const child of own.children) visit(child, guaranteedOf(child, own.children, guaranteed), queue);
  };
  visit(root, total);
  const stock = !isWholeFile(configuration) && !root.names.at;
  const listed = root.names.at ? shortPlaceText(root.names.at) : CAPACITY_FILE;
  return {
    all,
    source: stock ? `default: no ${CAPACITY_FILE} names any` : listed,
    stock,
    problems: capacityProblems(configuration, cluster, root),
    place: (name) => (root.children.length === 0 ? {} : placeIn(configuration, all, name, stock)),
  };
}
