// When a migration goes on: on what its two agents report, and on the state of its servers and tasks.

import { formatDuration } from "../../../model/quantities.js";
import type { Forecast, ServiceHealth, UnitReport } from "../../../protocol/agent/reports.js";
import { homeOf, leftoverAt, standbyAt } from "../copies/look-up.js";
import { wantsStandby } from "../protection/standbys.js";
import { statusOf } from "../state/ledger.js";
import { currentHealth, holdsData, isAlive } from "../state/look-up.js";
import type { MigrationRecord, UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { displaceTask } from "../tasks/lifecycle.js";
import { noteFailedArrival } from "./blame.js";
import { abort, beginMigration, commit, downSince, enter, finish, leaveQueue, release } from "./migration.js";
import { describeExcess, describeLimit, pauseLimitFor, restartMs } from "./pause.js";

/** Its unit has arrived and lost its data there, so it may never end: an operator has to say what the unit starts from. */
export function lacksData(state: RootState, { phase, unitId }: MigrationRecord): boolean {
  const hasArrived = phase === "starting" || phase === "turning";
  return hasArrived && currentHealth(state.units.get(unitId))?.state === "dataMissing";
}

/** The cap that keeps one more move from starting, if any. A move to a silent server, or without data, holds up no other. */
export function capReached(
  state: RootState,
  move: Pick<MigrationRecord, "zone" | "from" | "to" | "tenantId">,
): string | undefined {
  const flying = state.migrationsByProgress
    .get("active")
    .filter((other) => other.phase !== "queued" && isAlive(state, other.to) && !lacksData(state, other));
  const count = (matches: (other: MigrationRecord) => boolean): number => flying.filter(matches).length;
  const onServer = (address: string): number => count((other) => other.from === address || other.to === address);
  const { max_migrations, max_migrations_per_server, max_migrations_per_tenant } = state.settings;
  if (count((other) => other.zone === move.zone) >= max_migrations) return "max_migrations";
  if (Math.max(onServer(move.from), onServer(move.to)) >= max_migrations_per_server) return "max_migrations_per_server";
  const ofTenant = move.tenantId === undefined ? 0 : count((other) => other.tenantId === move.tenantId);
  return ofTenant >= max_migrations_per_tenant ? "max_migrations_per_tenant" : undefined;
}

/** The balancer then picks another unit, so for it this is no failure. */
function callOffForPause(state: RootState, move: MigrationRecord, lastRoundMs: number, reason: string): void {
  state.units.update(move.unitId, { slowRound: { lastRoundMs, at: state.now } });
  if (move.cause === "balance") abort(state, move, "cancelled", reason, true);
  else abort(state, move, "failed", reason);
}

function pauseIfShort(state: RootState, before: MigrationRecord, forecast?: Forecast): void {
  const [unit, lastRoundMs] = [state.units.get(before.unitId), forecast?.lastRoundMs ?? 0];
  const expectedPauseMs = before.mustBeReady ? restartMs(unit) + lastRoundMs : undefined;
  const move = state.migrations.update(before.id, { expectedPauseMs, method: forecast?.method });
  const excess = describeExcess(unit, expectedPauseMs, pauseLimitFor(state, move));
  if (excess === undefined) enter(state, move, "pausing");
  else callOffForPause(state, move, lastRoundMs, `${excess}, so the service was not stopped`);
}

/** Takes in a report that answers the unit's present orders. */
export function hearMoveReport(state: RootState, move: MigrationRecord, server: string, report: UnitReport): void {
  const step = report.move?.step;
  const [atSource, atDestination] = [server === move.from, server === move.to];
  if (step === "failed" && (atSource || atDestination)) {
    if (atDestination && move.phase === "preparing") noteFailedArrival(state, move, report.move?.error ?? "");
    abort(state, move, "failed", `${server}: ${report.move?.error}`);
  } else if (move.phase === "preparing" && atDestination && step === "prepared") {
    enter(state, move, "waiting");
  } else if (move.phase === "copying" && atSource && step === "caughtUp") {
    pauseIfShort(state, move, report.move?.forecast);
  } else if (move.phase === "pausing" && atSource && step === "handedOver" && move.handedOverAt === undefined) {
    state.migrations.update(move.id, { handedOverAt: state.now });
  } else if (move.phase === "pausing" && atDestination && (step === "sealed") !== move.sealed) {
    state.migrations.update(move.id, { sealed: step === "sealed" });
  }
}

/** Nobody asked for the unit to leave its server, so the move is not worth a task's work. */
function isOptional(state: RootState, move: MigrationRecord): boolean {
  if (state.servers.get(move.from).drained) return false;
  return move.cause === "balance" || move.cause === "trial" || state.plans.find(move.planId)?.goal === "balance";
}

function awaitTasks(state: RootState, move: MigrationRecord, unit: UnitRecord): void {
  const tasks = state.runningTasksOfUnit.get(unit.id);
  const deadlineMs = state.settings.migration_task_deadline;
  if (tasks.length === 0) {
    const isLive = unit.health?.state === "running" || unit.health?.state === "unreachable";
    if (!unit.deployment) commit(state, move);
    else if (move.copiesData && isLive) enter(state, move, "copying");
    else pauseIfShort(state, move);
  } else if (state.now >= (move.history.at(-1)?.at ?? 0) + deadlineMs) {
    const passed = `migration_task_deadline, ${formatDuration(deadlineMs)}, has passed`;
    const running = tasks.filter((task) => !task.stop);
    if (running[0] && isOptional(state, move))
      abort(state, move, "cancelled", `task ${running[0].id} is still running, and ${passed}`, true);
    else for (const task of running) displaceTask(state, task, `its unit is moving, and ${passed}`);
  }
}

/** The destination seals its copy before the source hears of success, so one that stays unsealed has been lost since. */
function awaitHandOver(state: RootState, move: MigrationRecord): void {
  const [limit, pausedMs] = [pauseLimitFor(state, move), state.now - (move.history.at(-1)?.at ?? state.now)];
  // Going back is quicker only while there is data still to send.
  if (limit && pausedMs > limit.ms && move.copiesData && !(move.sealed && move.handedOverAt !== undefined)) {
    const reason = `its pause ran over ${describeLimit(limit)}, so the service goes on at ${move.from}`;
    callOffForPause(state, move, pausedMs, reason);
    return;
  }
  if (move.handedOverAt === undefined) return;
  const { status, lastHeardAt } = state.presenceOf(move.to);
  if (move.sealed || !move.copiesData) commit(state, move);
  else if (status && lastHeardAt > move.handedOverAt + state.settings.lease_time) {
    abort(state, move, "failed", `${move.to} no longer has the copy that it was sent`);
  }
}

/** A move back has nowhere else to go, so it waits for the start only to learn when the pause ended. */
function awaitReturn(state: RootState, move: MigrationRecord, health: ServiceHealth): void {
  const isComingUp = ["creating", "starting"].includes(health.state) && health.failedStarts === 0;
  if (!isComingUp) release(state, move, { servedAgain: health.state === "running" });
}

function awaitStart(state: RootState, move: MigrationRecord, unit: UnitRecord): void {
  const health = currentHealth(unit);
  if (!unit.deployment) release(state, move);
  // Missing data is the operator's to decide on, and the source's copy must stay until they have.
  else if (!health || health.state === "dataMissing") return;
  else if (move.downSince !== undefined) awaitReturn(state, move, health);
  else if (!move.mustBeReady || health.state === "running") release(state, move);
  else if (health.state === "unreachable")
    abort(state, move, "failed", `the service is unreachable on ${move.to}: ${health.detail}`);
  else if (health.failedStarts > 0) {
    noteFailedArrival(state, move, health.detail ?? "");
    abort(state, move, "failed", `the service did not start on ${move.to}: ${health.detail}`);
  }
}

/** The way back opens only when the destination has confirmed that its copy is dead. */
function awaitTurn(state: RootState, move: MigrationRecord, unit: UnitRecord): void {
  if (unit.deployment && currentHealth(unit)?.state !== "stopped") return;
  finish(state, move);
  const back = beginMigration(state, state.units.get(unit.id), move.from, {
    cause: "return",
    reason: move.abort?.reason ?? "",
    downSince: downSince(move),
  });
  state.migrations.update(move.id, { returnId: back.id });
  leaveQueue(state, back);
}

function isCleared(state: RootState, move: MigrationRecord, server: string): boolean {
  return !leftoverAt(state, move.unitId, server) || !isAlive(state, server);
}

/** An undone move lasts until its service is back, so that the cap per tenant keeps another from stopping meanwhile. */
function isBackUp(state: RootState, unit: UnitRecord): boolean {
  if (!unit.deployment || !isAlive(state, homeOf(state, unit))) return true;
  const health = currentHealth(unit);
  return health !== undefined && (!["starting", "stopping"].includes(health.state) || health.failedStarts > 0);
}

function troubleBeforeCommit(state: RootState, move: MigrationRecord, unit: UnitRecord): string | undefined {
  const silent = [move.from, move.to].find((address) => !isAlive(state, address));
  if (silent !== undefined)
    return `${silent} ${state.servers.find(silent)?.liveness === "upgrading" ? "is waiting for its upgrade" : "went silent"}`;
  // Only a recovery puts data on record under a move that has settled on copying none.
  if (move.phase !== "queued" && !move.copiesData && holdsData(state, unit))
    return `it copies no data, and there may now be some on ${move.from}`;
  if (standbyAt(state, unit.id, move.to) && !wantsStandby(state, unit))
    return `it goes through the standby on ${move.to}, which its tenant no longer asks for`;
  const status = statusOf(state.servers.get(move.to));
  return status === "active" || move.cause === "return" ? undefined : `${move.to} is now ${status}`;
}

function step(state: RootState, move: MigrationRecord): void {
  const unit = state.units.get(move.unitId);
  if (move.phase === "starting") awaitStart(state, move, unit);
  else if (move.phase === "turning") awaitTurn(state, move, unit);
  else if (move.phase === "releasing") {
    if (isCleared(state, move, move.from)) finish(state, move);
  } else if (move.phase === "undoing") {
    if (isCleared(state, move, move.to) && isBackUp(state, unit)) finish(state, move);
  } else {
    const trouble = troubleBeforeCommit(state, move, unit);
    if (trouble !== undefined) abort(state, move, "failed", trouble);
    else if (move.cause === "balance" && !state.settings.enable_rebalance && move.phase !== "pausing")
      abort(state, move, "cancelled", "enable_rebalance was switched off", true);
    else if (move.phase === "queued" && !capReached(state, move)) leaveQueue(state, move);
    else if (move.phase === "waiting") awaitTasks(state, move, unit);
    else if (move.phase === "pausing") awaitHandOver(state, move);
  }
}

export function advanceMigrations(state: RootState): void {
  for (const move of state.migrationsByProgress.get("active")) step(state, move);
}
