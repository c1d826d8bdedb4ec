import type { Sourced } from "../../../../warden/conf/finding.js";
import type { Cluster } from "../cluster.js";
import type { Configuration } from "../configuration.js";
import type { Problem } from "../problem.js";
import { type Amount, times } from "./amount.js";

/** A queue of either scheduler, on a cluster where no other queue has work. */
export interface Queue {
  /** Such as `root.etl`. */
  readonly path: string;
  readonly leaf: boolean;
  /** What it keeps when all are busy. */
  readonly guaranteed: Amount;
  /** What it may grow to. */
  readonly most: Amount;
  /** The setting, its own or an ancestor's, that last lowered `most`. */
  readonly cap?: Sourced<unknown>;
  /** Its own limits on one container. */
  readonly maximumMb?: Sourced<number>;
  readonly maximumVcores?: Sourced<number>;
  /** The part of `most` that AMs may hold; negative for no limit. */
  readonly masterShare: Sourced<number>;
  /** Under Capacity, one user may hold this many times `guaranteed`; negative for no limit. */
  readonly userFactor?: Sourced<number>;
  /** Limits on the number of running jobs. */
  readonly mostJobs?: Sourced<number>;
  readonly mostJobsOfUser?: Sourced<number>;
  /** Why it takes no job, as a clause, and what would change that. */
  readonly closed?: Pick<Problem, "at" | "message" | "changes" | "advice">;
  /** What its size depends on and the files do not tell. */
  readonly lacks?: string;
}

export interface Queues {
  /** Parents before their children. */
  readonly all: readonly Queue[];
  readonly source: string;
  /** No file defines them, and those that Hadoop ships stand in. */
  readonly stock: boolean;
  /** Why the ResourceManager does not start. */
  readonly problems: readonly Problem[];
  /** The queue that a job gets when it asks for this name, or why it gets none, or what that depends on. */
  place(name: string): Placement;
}

export interface Placement {
  readonly queue?: Queue;
  /** Why there is none, as a clause. */
  readonly refusal?: string;
  /** A name that would be taken. */
  readonly instead?: string;
  readonly lacks?: string;
}

/** The whole cluster, which is one node where their number is not known. */
export function totalOf({ installation }: Configuration, { node, nodeVcores }: Cluster): Amount {
  return times({ mb: node.value, vcores: nodeVcores.value }, installation.nodes?.value ?? 1);
}
