// New homes for units whose server cannot hand them over.
import { isCommitted } from "../../../model/migration.js";
import { isAlive } from "../state/look-up.js";
import type { UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { loseTask } from "../tasks/lifecycle.js";
import { discardCopy } from "../units/orders.js";
import { beginMigration, commit, finish, type MoveCause } from "./migration.js";

function loseTasks(state: RootState, unit: UnitRecord): void {
  if (isAlive(state, unit.server)) return;
  for (const task of state.runningTasksOfUnit.get(unit.id)) loseTask(state, task, `${unit.server} is silent`);
}

/** Starts the unit empty on another server, with no word from the old one, which is told to stop it when it returns. */
export function replaceUnit(state: RootState, unit: UnitRecord, to: string, why: MoveCause): void {
  loseTasks(state, unit);
  const move = beginMigration(state, unit, to, why);
  discardCopy(
    state,
    unit.id,
    unit.server,
    `the unit was replaced on ${to}${isAlive(state, unit.server) ? "" : " while this server was silent"}`,
  );
  state.units.update(unit.id, { dataId: state.randomId(), restore: undefined });
  commit(state, move);
  finish(state, state.migrations.get(move.id));
}

/** Ends a move whose destination fell silent or lost the data after the commit point, on the source's older copy. */
export function fallBackToSource(state: RootState, unit: UnitRecord, reason: string): boolean {
  const move = state.activeMigrationOfUnit.first(unit.id);
  if (!move || !isCommitted(move.phase) || move.phase === "releasing") return false;
  discardCopy(state, unit.id, move.to, reason);
  state.units.update(unit.id, { server: move.from, health: undefined });
  finish(state, state.migrations.update(move.id, { abort: { as: "failed", reason } }));
  return true;
}
