import { effectiveMaximum, grantMb, isValidAsk, normaliseAmount } from "../../../memory/normalise.js";
import type { Sourced } from "../../../warden/conf/finding.js";
import { type Cluster, readCluster } from "./cluster.js";
import type { Configuration } from "./configuration.js";
import { KEY, SCHEDULER_CLASSES } from "./keys.js";
import { readCapacityQueues } from "./queues/capacity.js";
import { readFairQueues } from "./queues/fair.js";
import type { Placement, Queue, Queues } from "./queues/queue.js";
import type { Request } from "./request.js";
import { readWorkloads, type Workload } from "./workloads.js";

/** What one queue's containers are held to. */
export interface Limits {
  readonly maximum: Sourced<number>;
  readonly maximumVcores: Sourced<number>;
  /** The lesser of the maximum and the node, leaving out whichever is not known. */
  readonly effectiveMb: number;
  readonly effectiveVcores: number;
}

/** A request with the scheduler's answer. */
export interface Container extends Request {
  /** Its job's settings. */
  readonly configuration: Configuration;
  readonly placement: Placement;
  readonly limits: Limits;
  /** Nothing for an ask that is refused. */
  readonly grantedMb?: number;
  readonly grantedVcores: number;
  /** How many a node holds with nothing else on it. Nothing where the node's size is not known. */
  readonly perNode?: number;
}

/** A cluster with the jobs that the input describes. */
export interface Scene {
  readonly configuration: Configuration;
  readonly cluster: Cluster;
  /** Nothing under a scheduler that is neither Capacity nor Fair. */
  readonly queues?: Queues;
  readonly workloads: readonly (Workload & { readonly containers: readonly Container[] })[];
  readonly containers: readonly Container[];
}

export function grantOf(cluster: Cluster, limits: Limits, askMb: number): number {
  const { scheduler, minimum, step } = cluster;
  return grantMb(askMb, {
    scheduler: scheduler.value,
    minimumMb: minimum.value,
    incrementMb: step.value,
    maximumMb: limits.effectiveMb,
  });
}

/** How many containers of this size a node holds by its memory, and by its vcores where the scheduler counts them. */
export function nodeHolds(
  { node, nodeVcores, countsVcores }: Cluster,
  grantedMb: number,
  grantedVcores: number,
): { byMemory: number; byVcores: number } {
  const counted = countsVcores && !nodeVcores.assumed;
  return {
    byMemory: Math.floor(node.value / grantedMb),
    byVcores: counted ? Math.floor(nodeVcores.value / Math.max(1, grantedVcores)) : Number.POSITIVE_INFINITY,
  };
}

function limitsOf(cluster: Cluster, queue: Queue | undefined): Limits {
  const lesser = (general: Sourced<number>, own: Sourced<number> | undefined): Sourced<number> =>
    own && (general.assumed || own.value <= general.value) ? own : general;
  const known = ({ value, assumed }: Sourced<number>): number[] => (assumed ? [] : [value]);
  const effective = (maximum: Sourced<number>, node: Sourced<number>): number =>
    effectiveMaximum(known(maximum)[0] ?? Number.POSITIVE_INFINITY, known(node));
  const maximum = lesser(cluster.maximum, queue?.maximumMb);
  const maximumVcores = lesser(cluster.maximumVcores, queue?.maximumVcores);
  return {
    maximum,
    maximumVcores,
    effectiveMb: effective(maximum, cluster.node),
    effectiveVcores: effective(maximumVcores, cluster.nodeVcores),
  };
}

function containerOf(
  configuration: Configuration,
  cluster: Cluster,
  request: Request,
  placement: Placement,
): Container {
  const limits = limitsOf(cluster, placement.queue);
  const { ask, vcores } = request;
  const grantedMb = isValidAsk(ask.value, limits.effectiveMb) ? grantOf(cluster, limits, ask.value) : undefined;
  const { minimumVcores, stepVcores } = cluster;
  const grantedVcores = normaliseAmount(vcores.value, minimumVcores.value, stepVcores.value, limits.effectiveVcores);
  const fitting = grantedMb ? Math.min(...Object.values(nodeHolds(cluster, grantedMb, grantedVcores))) : 0;
  const perNode = cluster.node.assumed ? undefined : fitting;
  return { ...request, configuration, placement, limits, grantedMb, grantedVcores, perNode };
}

function readQueues(configuration: Configuration, cluster: Cluster): Queues | undefined {
  if (cluster.scheduler.value === "fair") return readFairQueues(configuration, cluster);
  const isCapacity = configuration.text(KEY.scheduler).value === SCHEDULER_CLASSES.capacity;
  return isCapacity ? readCapacityQueues(configuration, cluster) : undefined;
}

export function readScene(configuration: Configuration): Scene {
  const cluster = readCluster(configuration);
  const queues = readQueues(configuration, cluster);
  const workloads = readWorkloads(configuration).map((workload) => {
    const [first] = workload.requests;
    const placement = (first && !first.queue.assumed && queues?.place(first.queue.value)) || {};
    const containers = workload.requests.map((request) =>
      containerOf(workload.configuration, cluster, request, placement),
    );
    return { ...workload, containers };
  });
  return { configuration, cluster, queues, workloads, containers: workloads.flatMap(({ containers }) => containers) };
}
