import type { Startup } from "../../advisors/oceanbase/deployment/startup.js";
import { comment } from "../../advisors/oceanbase/script.js";
import type { Cluster } from "../../model/cluster.js";
import { InputError } from "../../model/errors.js";
import type { PlanRequest } from "../../model/plan.js";
import { Planners } from "../../planner/threads/planners.js";
import { clusterFromFileData } from "../../protocol/files/cluster-file.js";
import { requireUnits } from "../oceanbase/advice.js";
import { readSource, type Source } from "../oceanbase/input.js";
import { renderStartup, startupReport } from "../oceanbase/render-startup.js";
import type { Target } from "../oceanbase/url.js";
import { EXIT, printProgress, printResult, printWarning } from "../output.js";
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

/** Answers for a deployment file, where the question is whether it starts, or no other can be asked yet. */
export function tellStartup(startup: Startup, options: CommonOptions & { out?: string; sql?: boolean }): void {
  const report = startupReport(startup);
  if (options.html ?? options.out) printWarning("there is no plan, so no file was written");
  const text = renderStartup(startup);
  printResult(options, report, () => (options.sql ? text.split("\n").map(comment).join("\n") : text));
  process.exitCode = report.status === "done" ? EXIT.done : EXIT.failed;
}

/** The cluster that a question is about: in files, behind `--from`, or else the live one. */
export async function inputFor(
  goal: PlanRequest["goal"] | "failover",
  files: readonly string[],
  options: CommonOptions,
  zone?: string,
): Promise<Source> {
  const source: Source =
    files.length > 0 || options.from ? await readSource(files, options.from) : { cluster: await liveCluster() };
  if (!source.cluster) return source;
  const { cluster, survey } = source;
  if (cluster.servers.length === 0) throw new InputError(`${files.join(", ") || "the cluster"}: there are no servers`);
  if (survey) requireUnits(survey, goal);
  return { ...source, cluster: withAddedServers(cluster, options.addServer ?? [], zone) };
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
