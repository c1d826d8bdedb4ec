// The edits that take a migration from one phase to the next. progress.ts decides when.
import { describeMethod, isCommitted, type MigrationCause, type MigrationPhase } from "../../../model/migration.js";
import { formatElapsed } from "../../../model/quantities.js";
import { discardCopy, forgetCopy, swapRoles } from "../copies/changes.js";
import { homeOf, incomingOf, standbyAt, standbysOf } from "../copies/look-up.js";
import { addStandby, wantsStandby } from "../protection/standbys.js";
import { statusOf } from "../state/ledger.js";
import { aboutUnit, holdsData, keepsData, tenantOf, unitLabel } from "../state/look-up.js";
import type { MigrationRecord, UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { reissue } from "../units/orders.js";

const ENDED_MIGRATIONS_KEPT = 2000;

export interface MoveCause {
  readonly cause: MigrationCause;
  readonly reason: string;
  readonly planId?: number;
  readonly downSince?: number | undefined;
}

/** From here on the unit counts on both servers. The caller has checked that it fits. */
export function beginMigration(state: RootState, unit: UnitRecord, to: string, why: MoveCause): MigrationRecord {
  const move = state.migrations.put({
    ...why,
    id: state.nextId("migration"),
    unitId: unit.id,
    tenantId: tenantOf(state, unit)?.id,
    zone: unit.zone,
    from: homeOf(state, unit),
    to,
    phase: "queued",
    history: [{ phase: "queued", at: state.now }],
    secret: state.randomId(),
    copiesData: false,
    mustBeReady: false,
    sealed: false,
    sentBytes: 0,
  });
  state.copies.put({ role: "incoming", unitId: unit.id, server: to });
  const message = `moving ${unitLabel(state, unit)} from ${homeOf(state, unit)} to ${to}: ${why.reason}`;
  state.record({ kind: "migrate_unit", message, ...aboutUnit(state, unit), migration: move.id, alsoUnder: [to] });
  return move;
}

export function enter(
  state: RootState,
  move: MigrationRecord,
  phase: MigrationPhase,
  patch: Partial<MigrationRecord> = {},
): void {
  state.migrations.update(move.id, { ...patch, phase, history: [...move.history, { phase, at: state.now }] });
  reissue(state, move.unitId);
}

export function leaveQueue(state: RootState, move: MigrationRecord): void {
  const unit = state.units.get(move.unitId);
  const isUp = unit.health?.state === "running" && unit.readyRevision === unit.revision && !unit.stopped;
  const mustBeReady = isUp && move.cause !== "return";
  enter(state, move, unit.deployment ? "preparing" : "waiting", { copiesData: holdsData(state, unit), mustBeReady });
}

export function commit(state: RootState, move: MigrationRecord): void {
  swapRoles(state, move.unitId);
  state.units.update(move.unitId, {
    created: move.copiesData && keepsData(state, state.units.get(move.unitId)),
    slowRound: undefined,
  });
  enter(state, move, "starting");
}

export function release(state: RootState, move: MigrationRecord, patch: Partial<MigrationRecord> = {}): void {
  enter(state, move, "releasing", patch);
  const unit = state.units.get(move.unitId);
  const lacksStandby = move.copiesData && wantsStandby(state, unit) && standbysOf(state, unit.id).length === 0;
  if (lacksStandby && statusOf(state.servers.get(move.from)) === "active")
    addStandby(state, unit, move.from, "the unit has just left that server", enteredAt(move, "pausing"));
  else discardCopy(state, move.unitId, move.from, `the unit moved to ${move.to}`, { migrationId: move.id });
}

/**
 * Ends a move early. Before the commit point its copy is discarded; after it, the unit is stopped and sent back.
 * One that has `yielded` to a task or a switch counts against neither its unit nor its zone.
 */
export function abort(
  state: RootState,
  move: MigrationRecord,
  as: "cancelled" | "failed",
  reason: string,
  yielded?: true,
): void {
  if (move.abort) return;
  const ending = { abort: { as, reason, yielded } };
  if (move.phase === "queued") {
    finish(state, state.migrations.update(move.id, ending));
  } else if (isCommitted(move.phase)) {
    forgetCopy(state, { role: "leftover", unitId: move.unitId, server: move.from });
    enter(state, move, "turning", ending);
  } else {
    enter(state, move, "undoing", ending);
    if (!standbyAt(state, move.unitId, move.to))
      discardCopy(state, move.unitId, move.to, `its move here ${as === "failed" ? "failed" : "was cancelled"}`);
  }
}

function enteredAt({ history }: MigrationRecord, phase: MigrationPhase): number | undefined {
  return history.find((step) => step.phase === phase)?.at;
}

/** Since when a service that was serving has been down for this move, or for the one that this one takes back. */
function stoppedAt(move: MigrationRecord): number | undefined {
  return move.mustBeReady ? enteredAt(move, "pausing") : move.downSince;
}

/** How long the service was down, for a move that stopped it while it served and has seen it serve again. */
export function pauseMs(move: MigrationRecord): number | undefined {
  const from = stoppedAt(move);
  const to = move.mustBeReady || move.servedAgain ? enteredAt(move, "releasing") : undefined;
  return from === undefined || to === undefined ? undefined : to - from;
}

/** For a move that has turned: when its service last stopped serving. */
export function downSince(move: MigrationRecord): number | undefined {
  return pauseMs(move) === undefined ? stoppedAt(move) : enteredAt(move, "turning");
}

export function finish(state: RootState, move: MigrationRecord): void {
  const outcome = move.abort?.as ?? "done";
  enter(state, move, outcome, { secret: "" });
  forgetCopy(state, incomingOf(state, move.unitId));
  const unit = state.units.get(move.unitId);
  const route = `${unitLabel(state, unit)} from ${move.from} to ${move.to}`;
  const tookMs = state.now - (move.history[0]?.at ?? state.now);
  const took = tookMs > 0 ? ` in ${formatElapsed(tookMs)}` : "";
  const paused = pauseMs(move);
  const message = move.abort
    ? `the move of ${route} ${outcome === "failed" ? "failed" : "was cancelled"}: ${move.abort.reason}`
    : `moved ${route}${took}${paused === undefined ? "" : `, paused for ${formatElapsed(paused)}`}${describeMethod(move.method)}`;
  const severity = outcome === "failed" ? "warning" : "info";
  state.record({
    kind: "finish_migrate_unit",
    severity,
    message,
    ...aboutUnit(state, unit),
    migration: move.id,
    outcome,
    alsoUnder: [move.from, move.to],
  });
  if (move.abort ? !move.abort.yielded : move.cause === "manual" || move.cause === "failover") {
    const reason = move.abort
      ? `its last move ${outcome === "failed" ? "failed" : "was cancelled"}${unit.slowRound ? `: ${move.abort.reason}` : ""}`
      : "it was moved by hand";
    state.units.update(unit.id, { rest: { until: state.now + state.settings.balance_cool_down, reason } });
  }
  const plan = state.plans.find(move.planId);
  if (plan && move.abort)
    state.plans.update(plan.id, { stopReason: plan.stopReason ?? message, yielded: move.abort.yielded });
  else if (plan) state.plans.update(plan.id, { completed: plan.completed + 1 });
  while (state.migrationsByProgress.count("over") > ENDED_MIGRATIONS_KEPT) {
    state.migrations.delete(state.migrationsByProgress.first("over")?.id ?? 0);
  }
}
