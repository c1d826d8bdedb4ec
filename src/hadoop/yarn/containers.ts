import { grantMb, isValidAsk } from "../../memory/normalise.js";
import { type Cluster, type Limits, limitsOf } from "./cluster.js";
import type { Configuration } from "./configuration.js";
import { mapReduceRequests } from "./mapreduce.js";
import type { Request } from "./request.js";
import { sparkRequests } from "./spark.js";
import { tezRequests } from "./tez.js";

/** A request with the scheduler's answer. */
export interface Container extends Request {
  readonly limits: Limits;
  /** Nothing for an ask that is refused. */
  readonly grantedMb?: number;
  /** How many a node holds with nothing else on it. Nothing where the node's size is not known. */
  readonly perNode?: number;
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

function perNodeOf(
  { node, nodeVcores, countsVcores }: Cluster,
  request: Request,
  grantedMb: number | undefined,
): number | undefined {
  if (node.assumed) return undefined;
  if (!grantedMb) return 0;
  const byVcores =
    countsVcores && !nodeVcores.assumed
      ? nodeVcores.value / Math.max(1, request.vcores.value)
      : Number.POSITIVE_INFINITY;
  return Math.floor(Math.min(node.value / grantedMb, byVcores));
}

export function readContainers(configuration: Configuration, cluster: Cluster): Container[] {
  const requests = [mapReduceRequests, sparkRequests, tezRequests].flatMap((read) => read(configuration));
  return requests.map((request) => {
    const limits = limitsOf(configuration, cluster, request.queue);
    const grantedMb = isValidAsk(request.ask.value, limits.effectiveMb)
      ? grantOf(cluster, limits, request.ask.value)
      : undefined;
    return { ...request, limits, grantedMb, perNode: perNodeOf(cluster, request, grantedMb) };
  });
}
