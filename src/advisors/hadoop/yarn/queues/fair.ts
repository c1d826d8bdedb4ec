import { firstBy, sumBy } from "remeda";
import { type Sourced, shortPlaceText } from "../../../../warden/conf/finding.js";
import type { Cluster } from "../cluster.js";
import type { Configuration } from "../configuration.js";
import { SWITCH } from "../formats.js";
import type { FairQueue, Resources } from "./allocations.js";
import { type Amount, lesser, times } from "./amount.js";
import { type Placement, type Queue, type Queues, totalOf } from "./queue.js";

const DEFAULT_SHARE = { value: 0.5, key: "maxAMShare", source: "default" };
const USER_QUEUE = "root.USER";

function undeclared(path: string): FairQueue {
  return { path, parent: false, children: [] };
}

export function readFairQueues(configuration: Configuration, cluster: Cluster): Queues {
  const { allocations } = configuration.installation;
  const total = totalOf(configuration, cluster);
  const defaults = allocations?.defaults ?? {};
  const amountOf = ({ mb, vcores, relative }: Resources): Amount =>
    relative ? { mb: mb * total.mb, vcores: vcores * total.vcores } : { mb, vcores };
  const queueOf = (own: FairQueue, parent: Queue | undefined, part: number): Queue => {
    const cap = own.most ?? (parent && defaults.most);
    const room = parent?.most ?? total;
    const most = cap ? lesser(room, amountOf(cap.value)) : room;
    const limit = (figure: keyof Amount): Sourced<number> | undefined =>
      own.container && { ...own.container, value: amountOf(own.container.value)[figure] };
    const counts = [own.mostJobs ?? defaults.mostJobs, parent?.mostJobs].filter((count) => count !== undefined);
    const mostJobs = firstBy(counts, ({ value }) => value);
    const advice = "Raise it in the allocation file.";
    return {
      path: own.path,
      leaf: !own.parent,
      guaranteed: lesser(most, times(parent?.guaranteed ?? total, part)),
      most,
      cap: most.mb < room.mb || most.vcores < room.vcores ? cap : parent?.cap,
      maximumMb: limit("mb") ?? parent?.maximumMb,
      maximumVcores: limit("vcores") ?? parent?.maximumVcores,
      masterShare: own.masterShare ?? defaults.masterShare ?? DEFAULT_SHARE,
      mostJobs,
      mostJobsOfUser: allocations?.mostJobsOfUser,
      closed: mostJobs?.value === 0 ? { at: mostJobs.at, message: `its ${mostJobs.key} is 0`, advice } : undefined,
    };
  };
  const all: Queue[] = [];
  const visit = (own: FairQueue, parent: Queue | undefined, part: number): Queue => {
    const queue = queueOf(own, parent, part);
    all.push(queue);
    const weights = sumBy(own.children, ({ weight }) => weight?.value ?? 1);
    for (const child of own.children) visit(child, queue, (child.weight?.value ?? 1) / (weights || 1));
    return queue;
  };
  const root = visit(allocations?.root ?? { ...undeclared("root"), parent: true }, undefined, 1);
  const find = (path: string): Queue | undefined => all.find((queue) => queue.path === path);
  const made = (path: string): Placement => {
    const parent = all.findLast((queue) => path.startsWith(`${queue.path}.`)) ?? root;
    if (parent.leaf) return { refusal: `${parent.path} takes jobs itself, and so can have no queue below it` };
    return { queue: queueOf(undeclared(path), parent, 1 / (all.length === 1 ? 1 : all.length)) };
  };
  const on = (name: string): boolean => configuration.get(`yarn.scheduler.fair.${name}`, SWITCH).value;
  const rules = allocations?.rules;
  const creates = rules !== undefined || on("allow-undeclared-pools");
  // Its rules, or these two keys, take `default` to mean that no queue was named.
  const byUser = rules
    ? rules.some((rule) => !["specified", "default"].includes(rule))
    : creates && on("user-as-default-queue");
  const place = (name: string): Placement => {
    if (name === "default" && byUser) return made(USER_QUEUE);
    const path = name === "root" || name.startsWith("root.") ? name : `root.${name}`;
    const queue = find(path) ?? (creates ? undefined : find("root.default"));
    if (queue === undefined) return made(creates ? path : "root.default");
    return queue.leaf ? { queue } : { refusal: `${queue.path} is a parent queue, and only a leaf takes jobs` };
  };
  return {
    all,
    source: allocations ? shortPlaceText(allocations) : "default: no allocation file",
    stock: !allocations,
    problems: (allocations?.faults ?? []).map(({ fix, ...fault }) => ({
      ...fault,
      subject: `${fault.at?.line} ${fault.message}`,
      advice: fix,
    })),
    place,
  };
}
