// Runs stored plans. Moves start strictly in order, each checked again against the books as they are.
import type { Move } from "../../../model/plan.js";
import { formatDuration } from "../../../model/quantities.js";
import { describeFailedRules } from "../../../model/refusal.js";
import { counted } from "../../../model/text.js";
import { isWithin } from "../../../model/window.js";
import { failedRules } from "../../../planner/rules/fit.js";
import { homeOf, homeServerOf } from "../copies/look-up.js";
import { departureBlocker } from "../moves/manual.js";
import { beginMigration, leaveQueue } from "../moves/migration.js";
import { capReached, lacksData } from "../moves/progress.js";
import { replaceUnit } from "../moves/replace.js";
import { markZoneChanged } from "../state/consequences.js";
import { bookForPlan, clusterUnitOf, demandAt, statusOf } from "../state/ledger.js";
import { holdsData, tenantOf } from "../state/look-up.js";
import type { PlanRecord, ServerRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { whyLeftAlone } from "./left-alone.js";

const ENDED_PLANS_KEPT = 200;
/** How long room that a plan has made waits for the request that it was made for. */
const HOLD_MS = 10 * 60_000;

export function startPlan(
  state: RootState,
  zone: string,
  cause: PlanRecord["cause"],
  moves: readonly Move[],
  goal?: PlanRecord["goal"],
): number {
  const id = state.nextId("plan");
  const progress = { moveCount: moves.length, started: 0, completed: 0 };
  state.plans.put({ id, zone, cause, goal, ...progress, state: "running", createdAt: state.now });
  state.planMoves.put({ planId: id, moves });
  state.record({
    kind: "start_plan",
    message: `started plan ${id} (${cause}) in zone ${zone}: ${counted(moves.length, "move")}`,
  });
  return id;
}

/** No further move starts; those in flight run on. */
export function stopPlan(state: RootState, plan: PlanRecord, reason: string): void {
  if (plan.stopReason === undefined) state.plans.update(plan.id, { stopReason: reason });
}

/** Room that an operator has made, or a server that they have emptied, is just what the balancer would fill. */
function keepBalancerOff(state: RootState, { id, zone }: PlanRecord): string {
  const durationMs = Math.max(HOLD_MS, state.settings.balance_cool_down);
  const keptUntil = state.now + durationMs;
  state.plans.update(id, { keptUntil });
  state.zones.update(zone, { keptRoom: { planId: id, until: keptUntil } });
  return `; the balancer leaves its room alone for ${formatDuration(durationMs)}`;
}

function endPlan(state: RootState, plan: PlanRecord): void {
  const done = plan.completed === plan.moveCount;
  state.plans.update(plan.id, done ? { state: "done", stopReason: undefined } : { state: "stopped" });
  state.planMoves.delete(plan.id);
  for (const hold of state.holds.all().filter(({ planId }) => planId === plan.id)) {
    if (done) state.holds.update(hold.id, { expiresAt: state.now + HOLD_MS });
    else state.holds.delete(hold.id);
  }
  const kept = done && (plan.goal === "room" || plan.goal === "drain") ? keepBalancerOff(state, plan) : "";
  const outcome = done
    ? `is done${kept}`
    : `stopped after ${plan.completed} of ${counted(plan.moveCount, "move")}: ${plan.stopReason}`;
  state.record({
    kind: "finish_plan",
    severity: done || plan.yielded ? "info" : "warning",
    message: `plan ${plan.id} (${plan.cause}) ${outcome}`,
  });
  const watch = state.watchOf(plan.zone);
  if (!plan.yielded) watch.failedPlans = done ? 0 : watch.failedPlans + 1;
  markZoneChanged(state, plan.zone);
  while (state.plansByProgress.count("over") > ENDED_PLANS_KEPT)
    state.plans.delete(state.plansByProgress.first("over")?.id ?? 0);
}

export function isBalanceTime(state: RootState): boolean {
  const window = state.settings.balance_window;
  return window === undefined || isWithin(window, state.now);
}

/** Why the plan should not go on at all. */
function obsolescence(state: RootState, plan: PlanRecord, move: Move): string | undefined {
  if (plan.cause === "balance" && !state.settings.enable_rebalance) return "enable_rebalance was switched off";
  if (plan.cause === "balance" && !isBalanceTime(state)) return "balance_window has closed";
  if (plan.cause === "replace" && state.massSilence) return "most servers are silent";
  const isInZone = (server: ServerRecord): boolean => server.node.zone === plan.zone;
  if (plan.cause === "drain" && !state.serversFlagged.get("drained").some(isInZone)) return "the drain was called off";
  const isLost = (server: ServerRecord): boolean => isInZone(server) && statusOf(server) === "lost";
  if (plan.cause === "replace" && !state.serversByLiveness.get("lost").some(isLost)) return "the lost server is back";
  const unit = state.units.find(move.unit);
  if (!unit) return `unit ${move.unit} is gone`;
  const destination = state.servers.find(move.to);
  if (!destination) return `${move.to} is gone`;
  return isInZone(destination) ? undefined : `${move.to} has left the zone`;
}

/** Starts the move, or says what keeps it from starting. */
function tryMove(state: RootState, plan: PlanRecord, move: Move): { obstacle: string } | "started" | "capped" {
  const unit = state.units.get(move.unit);
  const replacing = plan.cause === "replace" && statusOf(homeServerOf(state, unit)) === "lost";
  const migrating = state.activeMigrationOfUnit.count(unit.id) > 0;
  const blocker = replacing && !migrating ? undefined : departureBlocker(state, unit);
  if (blocker) return { obstacle: blocker.message };
  if (homeOf(state, unit) !== move.from) return { obstacle: `unit ${unit.id} is no longer on ${move.from}` };
  if (replacing && holdsData(state, unit)) return { obstacle: `unit ${unit.id} now keeps data` };
  if (!replacing && clusterUnitOf(state, unit).pinned) return { obstacle: `unit ${unit.id} is pinned` };
  const leftAlone = plan.cause === "balance" ? whyLeftAlone(state, unit) : undefined;
  if (leftAlone !== undefined) return { obstacle: `unit ${unit.id} stays because ${leftAlone}` };
  const failed = failedRules(bookForPlan(state, move.to, plan.id), demandAt(state, unit, move.to));
  if (failed.length > 0)
    return { obstacle: `unit ${unit.id} does not fit on ${move.to}: ${describeFailedRules(failed)}` };
  const why = { cause: plan.cause, reason: move.reason, planId: plan.id };
  if (replacing) replaceUnit(state, unit, move.to, why);
  else if (capReached(state, { ...move, zone: plan.zone, tenantId: tenantOf(state, unit)?.id })) return "capped";
  else leaveQueue(state, beginMigration(state, unit, move.to, why));
  return "started";
}

function advancePlan(state: RootState, plan: PlanRecord): void {
  const flying = state.migrationsByProgress.get("active").filter((move) => move.zone === plan.zone);
  // A move that is stuck on a lost server or on missing data may never end, and must not keep the zone from its next plan.
  const awaited = flying.filter((move) => state.servers.get(move.to).liveness !== "lost" && !lacksData(state, move));
  const move = state.planMoves.get(plan.id).moves[plan.started];
  if (move === undefined || plan.stopReason !== undefined) {
    if (awaited.some(({ planId }) => planId === plan.id)) return;
    const missing = flying.find((move) => move.planId === plan.id && lacksData(state, move));
    const stuck = missing ? `the data of unit ${missing.unitId} is missing` : "the destination of a move is lost";
    endPlan(state, { ...plan, stopReason: plan.stopReason ?? stuck });
    return;
  }
  const obsolete = obsolescence(state, plan, move);
  const attempt = obsolete === undefined ? tryMove(state, plan, move) : undefined;
  if (attempt === "started") state.plans.update(plan.id, { started: plan.started + 1 });
  else if (obsolete !== undefined) stopPlan(state, plan, obsolete);
  else if (typeof attempt === "object" && awaited.length === 0) stopPlan(state, plan, attempt.obstacle);
}

export function advancePlans(state: RootState): void {
  for (const plan of state.plansByProgress.get("active")) advancePlan(state, plan);
}
