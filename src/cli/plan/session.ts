import type { Cluster } from "../../model/cluster.js";
import { InputError } from "../../model/errors.js";
import { Planners } from "../../service/planning/planners.js";
import { printProgress } from "../output.js";
import { type AddedServer, withAddedServers } from "./added-servers.js";
import { readCluster } from "./source.js";

const PROGRESS_EVERY_MS = 2000;

/** The flags that every question takes. */
export interface CommonOptions {
  readonly addServer?: readonly AddedServer[];
  readonly effort?: number;
  readonly json?: boolean;
}

export interface Session {
  readonly planners: Planners;
  /** Aborted by Ctrl-C. */
  readonly signal: AbortSignal;
  /** Shown only now and then, so that a quick answer comes with no noise. */
  progress(text: string): void;
}

/** The cluster that a question is about. */
export async function clusterFor(files: readonly string[], options: CommonOptions, zone?: string): Promise<Cluster> {
  const cluster = await readCluster(files);
  if (cluster.servers.length === 0) throw new InputError(`${files.join(", ") || "the cluster"}: there are no servers`);
  return withAddedServers(cluster, options.addServer ?? [], zone);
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
