import { z } from "zod";
import { parseAddress } from "../model/address.js";
import type { Cluster as Snapshot } from "../model/cluster.js";
import { InputError } from "../model/errors.js";
import { type PlanRequest, parseTolerance } from "../model/plan.js";
import type { FailoverReport, PlanReport, ServerLoss } from "../model/plan-report.js";
import { failoverReportOf, lossChecks } from "../planner/questions/losses.js";
import type { Search } from "../planner/questions/room/answer.js";
import { answerNew } from "../planner/questions/room/questions.js";
import { reportOf } from "../planner/report/report.js";
import { Planners } from "../planner/threads/planners.js";
import { clusterFromFileData } from "../protocol/files/cluster-file.js";
import { parseData } from "../protocol/files/document.js";
import { parsedWith, typedMapping } from "../protocol/files/file-schema.js";
import type { Cluster } from "./cluster.js";
import { NEW_UNIT_FIELDS, type NewUnit, sizeAsked, zoneAsked } from "./place.js";

export interface SearchOptions {
  /** Searches this many times as long, from 0.01 to 1000. */
  readonly effort?: number;
  /** Ends the search early. The answer is then the best so far. */
  readonly signal?: AbortSignal;
}

export interface MovesOptions extends SearchOptions {
  readonly maxMoves?: number;
}

const SEARCH_FIELDS = {
  effort: z.number().min(0.01).max(1000).optional(),
  signal: z.instanceof(AbortSignal).optional(),
};
const MOVES_FIELDS = { ...SEARCH_FIELDS, maxMoves: z.int().nonnegative().optional() };
const addresses = z.array(parsedWith(parseAddress)).min(1, "is empty");
const balanceSchema = typedMapping({ ...MOVES_FIELDS, tolerance: parsedWith(parseTolerance).optional() });
const drainSchema = typedMapping({ ...MOVES_FIELDS, servers: addresses });
const roomSchema = typedMapping({ ...MOVES_FIELDS, ...NEW_UNIT_FIELDS, units: z.int().min(1).max(1000).default(1) });
const failoverSchema = typedMapping({ ...SEARCH_FIELDS, servers: addresses.optional() });

function snapshotOf(cluster: Cluster): Snapshot {
  const snapshot = clusterFromFileData(cluster);
  if (snapshot.servers.length === 0) throw new InputError("cluster: there are no servers");
  return snapshot;
}

/** Searches run on worker threads, so that a long one leaves the caller's event loop free. */
async function withSearch<T>({ effort, signal }: SearchOptions, ask: (search: Search) => Promise<T>): Promise<T> {
  const planners = new Planners();
  try {
    return await ask((cluster, request, maxMoves) => planners.plan(cluster, request, { effort, maxMoves, signal }));
  } finally {
    await planners.close();
  }
}

function planMoves(cluster: Snapshot, request: PlanRequest, options: MovesOptions): Promise<PlanReport> {
  return withSearch(options, async (search) =>
    reportOf(cluster, request, await search(cluster, request, options.maxMoves)),
  );
}

/** The fewest moves that bring every server within `tolerance` points of its zone's average load. */
export async function planBalance(
  cluster: Cluster,
  options: MovesOptions & { readonly tolerance?: number } = {},
): Promise<PlanReport> {
  const snapshot = snapshotOf(cluster);
  const { tolerance = snapshot.tolerancePercent, ...limits } = parseData("options", options, balanceSchema);
  return planMoves({ ...snapshot, tolerancePercent: tolerance }, { goal: "balance" }, limits);
}

/** The fewest moves that empty these servers. */
export async function planDrain(
  cluster: Cluster,
  options: MovesOptions & { readonly servers: readonly string[] },
): Promise<PlanReport> {
  const { servers, ...limits } = parseData("options", options, drainSchema);
  return planMoves(snapshotOf(cluster), { goal: "drain", servers }, limits);
}

/** The fewest moves after which `units` new units fit in one zone, each on a server of its own. */
export async function planRoom(
  cluster: Cluster,
  options: MovesOptions & NewUnit & { readonly units?: number },
): Promise<PlanReport> {
  const snapshot = snapshotOf(cluster);
  const asked = parseData("options", options, roomSchema);
  const question = { ...asked, zones: [zoneAsked(snapshot, asked.zone)], size: sizeAsked(asked) };
  return (await withSearch(asked, (search) => answerNew(snapshot, question, search, asked.maxMoves))).report;
}

/** What losing each of these servers would mean; by default, each of the cluster's. */
export async function planFailover(
  cluster: Cluster,
  options: SearchOptions & { readonly servers?: readonly string[] } = {},
): Promise<FailoverReport> {
  const snapshot = snapshotOf(cluster);
  const asked = parseData("options", options, failoverSchema);
  const servers = asked.servers ?? snapshot.servers.map(({ address }) => address);
  return withSearch(asked, async (search) => {
    const losses: ServerLoss[] = [];
    for (const check of lossChecks(snapshot, servers, (lost) => search(lost, { goal: "replace" }))) {
      const loss = await check();
      // A search that was cut short would call units stranded that are not.
      if (asked.signal?.aborted) return failoverReportOf(snapshot, losses, false);
      losses.push(loss);
    }
    return failoverReportOf(snapshot, losses, true);
  });
}
