import type { Cluster } from "../../model/cluster.js";
import { InputError } from "../../model/errors.js";
import type { PlanRequest } from "../../model/plan.js";
import { clusterFromFileData } from "../../protocol/cluster-file.js";
import { Planners } from "../../service/planning/planners.js";
import { requireUnits } from "../oceanbase/advice.js";
import { type Input, readInput } from "../oceanbase/input.js";
import type { Target } from "../oceanbase/url.js";
import { printProgress } from "../output.js";
import { type AddedServer, withAddedServers } from "./added-servers.js";

const PROGRESS_EVERY_MS = 2000;

/** The flags that every question takes. */
export interface CommonOptions {
  readonly addServer?: readonly AddedServer[];
  readonly effort?: number;
  readonly from?: Target;
  readonly html?: string;
  readonly json?: boolean;
}

export interface Session {
  readonly planners: Planners;
  /** Aborted by Ctrl-C. */
  readonly signal: AbortSignal;
  /** Shown only now and then, so that a quick answer comes with no noise. */
  progress(text: string): void;
}

async function liveCluster(): Promise<Cluster> {
  const { connect } = await import("../connect.js");
  return clusterFromFileData(await connect().exportCluster());
}

/** The cluster that a question is about: in files, behind `--from`, or else the live one. */
export async function inputFor(
  goal: PlanRequest["goal"] | "failover",
  files: readonly string[],
  options: CommonOptions,
  zone?: string,
): Promise<Input> {
  const { cluster, survey }: Input =
    files.length > 0 || options.from ? await readInput(files, options.from) : { cluster: await liveCluster() };
  if (cluster.servers.length === 0) throw new InputError(`${files.join(", ") || "the cluster"}: there are no servers`);
  if (survey) requireUnits(survey, goal);
  return { cluster: withAddedServers(cluster, options.addServer ?? [], zone), survey };
}

/** Runs searches off this thread, which stays free for Ctrl-C. A second Ctrl-C ends the command at once. */
export async function searching<T>(search: (session: Session) => Promise<T>): Promise<T> {
  const planners = new Planners();
  const interruption = new AbortController();
  const interrupt = (): void => {
    printProgress("interrupted: finishing with the best answer so far");
    interruption.abort();
  };
  let shownAt = performance.now();
  const progress = (text: string): void => {
    if (performance.now() - shownAt < PROGRESS_EVERY_MS) return;
    shownAt = performance.now();
    printProgress(text);
  };
  process.once("SIGINT", interrupt);
  try {
    return await search({ planners, signal: interruption.signal, progress });
  } finally {
    process.off("SIGINT", interrupt);
    await planners.close();
  }
}
