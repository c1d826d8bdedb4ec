import type { Cluster } from "../../model/cluster.js";
import type { Plan, PlanRequest } from "../../model/plan.js";
import type { Reason } from "../../model/reasons.js";
import { zonePlan } from "../report/verdict.js";
import { zonesConcerned } from "../rules/zones.js";
import { encodeZone } from "../search/encode.js";
import type { ZoneResult, ZoneTask } from "../search/problem.js";
import { shareMoves } from "../search/share.js";
import { solveZone } from "../search/solve.js";
import type { SearchHooks } from "../search/work.js";

export interface PlanLimits {
  /** Multiplies the work that the search may do. Default: 1. */
  readonly effort?: number;
  /** Over all zones together. */
  readonly maxMoves?: number;
}

export function worstStatus(parts: readonly Pick<Plan, "status">[]): Plan["status"] {
  return (["impossible", "partial"] as const).find((status) => parts.some((part) => part.status === status)) ?? "done";
}

/** All their words, under the code of the first that fares worst. */
export function joinReasons(plans: readonly Plan[]): Partial<Reason> {
  const worst = worstStatus(plans);
  return {
    code: plans.find(({ status }) => status === worst)?.code,
    reason: plans.flatMap((plan) => plan.reason ?? []).join("; "),
  };
}

function joinPlans(plans: readonly Plan[], request: PlanRequest): Plan {
  if (plans.length === 1) return plans[0]!;
  const status = worstStatus(plans);
  return {
    status,
    ...(status !== "done" && joinReasons(plans)),
    lowerBound: plans.reduce((sum, plan) => sum + plan.lowerBound, 0),
    moves: plans.flatMap((plan) => plan.moves).sort((a, b) => a.wave - b.wave),
    ...(request.goal !== "balance" && { stranded: plans.flatMap((plan) => plan.stranded ?? []) }),
  };
}

/** All of planning but the searches: it yields those, to be run wherever the caller likes, and takes their results. */
export function* planning(
  cluster: Cluster,
  request: PlanRequest,
  { effort = 1, maxMoves = Number.POSITIVE_INFINITY }: PlanLimits,
): Generator<ZoneTask[], Plan, ZoneResult[]> {
  const zones = zonesConcerned(cluster, request).map((zone) => encodeZone(zone, request));
  const tasks = zones.map(({ zone, problem }) => ({ zone: zone.name, problem, effort, maxMoves }));
  const results = yield tasks;
  if (tasks.length > 1 && results.reduce((sum, result) => sum + result.steps.length, 0) > maxMoves) {
    const shares = shareMoves(tasks, results, maxMoves);
    for (const [index, task] of tasks.entries()) task.maxMoves = shares[index]!;
    const cut = tasks.filter((task, index) => results[index]!.steps.length > task.maxMoves);
    const shorter = yield cut;
    for (const [index, task] of cut.entries()) results[tasks.indexOf(task)] = shorter[index]!;
  }
  const plans = zones.map((zone, index) => zonePlan(zone, request, results[index]!));
  return joinPlans(plans, request);
}

/** Plans on this thread, one zone after another. The same input gives the same plan on any machine. */
export function plan(cluster: Cluster, request: PlanRequest, options: PlanLimits & SearchHooks = {}): Plan {
  const steps = planning(cluster, request, options);
  let step = steps.next();
  while (!step.done) step = steps.next(step.value.map((task) => solveZone(task, options)));
  return step.value;
}
