// New homes for units whose server cannot hand them over.
import { isCommitted } from "../../model/migration.js";
import { Refused } from "../../model/refused.js";
import { place, refusalFor } from "../../planner/place.js";
import { booksIn, demandOf } from "../state/ledger.js";
import { aboutUnit, currentHealth, isAlive, unitLabel, unitNumbered } from "../state/look-up.js";
import type { UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { loseTask } from "../tasks/lifecycle.js";
import { discardCopy, reorder } from "../units/orders.js";
import { refusalCodeFor } from "../units/placement.js";
import { beginMigration, commit, finish, type MoveCause } from "./migration.js";

function loseTasks(state: RootState, unit: UnitRecord): void {
  if (isAlive(state, unit.server)) return;
  for (const task of state.runningTasksOfUnit.get(unit.id)) loseTask(state, task, `${unit.server} is silent`);
}

/** Starts the unit empty on another server, with no word from the old one, which is told to stop it when it returns. */
export function replaceUnit(state: RootState, unit: UnitRecord, to: string, why: MoveCause): void {
  loseTasks(state, unit);
  const move = beginMigration(state, unit, to, why);
  discardCopy(state, unit.id, unit.server, `the unit was replaced on ${to} while this server was silent`);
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

/** The only way in which a unit that keeps data starts without its latest data. */
export function giveUp(state: RootState, unitId: number): { server: string; message: string } {
  const unit = unitNumbered(state, unitId);
  const label = unitLabel(state, unit);
  const silent = !isAlive(state, unit.server);
  if (!silent && currentHealth(unit)?.state !== "dataMissing") {
    throw new Refused("not_allowed", `${label} is not waiting for its data: ${unit.server} is alive and has it`);
  }
  const reason = `an operator gave up its data on ${unit.server}`;
  const fellBack = fallBackToSource(state, unit, reason);
  if (!fellBack && state.activeMigrationOfUnit.count(unitId) > 0) {
    throw new Refused("already_migrating", `the last move of ${label} is still ending; try again shortly`);
  }
  if (!fellBack && silent) {
    const [books, demand] = [booksIn(state, unit.zone), demandOf(state, unit)];
    const to = place(books, demand)?.server.address;
    if (to === undefined) {
      const refusal = refusalFor(unit.zone, books, demand);
      throw new Refused(refusalCodeFor(refusal), `no other server can take ${label}`, refusal);
    }
    replaceUnit(state, unit, to, { cause: "replace", reason });
  } else if (!fellBack) {
    reorder(state, unitId, { dataId: state.randomId(), created: false, revision: unit.revision + 1 });
  }
  const { server } = state.units.get(unitId);
  const message = `${label} starts on ${server} ${fellBack ? "from the copy that its move left there" : "empty"}: ${reason}`;
  state.record({ kind: "give_up_unit", severity: "warning", message, ...aboutUnit(state, unit), server });
  return { server, message };
}
