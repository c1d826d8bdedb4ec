// Tells a broken server from a broken command: a server is blamed only for a service that runs somewhere else.
import { place } from "../../../planner/rules/place.js";
import { homeOf, homeServerOf, unitsAtHome } from "../copies/look-up.js";
import { booksIn, clusterUnitOf, demandOf } from "../state/ledger.js";
import { unitLabel } from "../state/look-up.js";
import type { MigrationRecord, UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { beginMigration } from "./migration.js";
import { noteMovesProven } from "./trash.js";

const FAILURES_BEFORE_BLAME = 3;
const MAX_TRIAL_SERVERS = 2;

function runsAnyService(state: RootState, address: string): boolean {
  return unitsAtHome(state, address).some((unit) => unit.health?.state === "running");
}

function setAside(state: RootState, address: string, reason: string): void {
  const server = state.servers.find(address);
  if (!server || server.setAside !== undefined || runsAnyService(state, address)) return;
  state.servers.update(address, { setAside: reason, modifiedAt: state.now });
  const message = `set ${address} aside: ${reason}; mend it, then run \`ballast undrain ${address}\``;
  state.record({ kind: "block_server", severity: "alert", message, server: address });
}

export function noteFailedArrival(state: RootState, move: MigrationRecord, cause: string): void {
  if (!move.mustBeReady) return;
  const failedArrivals = state.servers.get(move.to).failedArrivals + 1;
  state.servers.update(move.to, { failedArrivals });
  if (failedArrivals < FAILURES_BEFORE_BLAME) return;
  setAside(state, move.to, `${failedArrivals} services in a row that run elsewhere could not start on it (${cause})`);
}

export function noteReady(state: RootState, unit: UnitRecord): void {
  noteMovesProven(state, unit);
  if (homeServerOf(state, unit).failedArrivals > 0) state.servers.update(homeOf(state, unit), { failedArrivals: 0 });
  if (!unit.trial) return;
  state.units.update(unit.id, { trial: undefined });
  const reason = `${unitLabel(state, unit)} failed every start on it, and runs on ${homeOf(state, unit)}`;
  for (const suspect of unit.trial.suspects) if (suspect !== homeOf(state, unit)) setAside(state, suspect, reason);
}

/** Tries a service that has never been ready on another server, if nothing at all runs where it is. */
export function noteFailing(state: RootState, unit: UnitRecord): void {
  const { tried = [], suspects = [] } = unit.trial ?? {};
  const failures = unit.health?.failedStarts ?? 0;
  if (failures < FAILURES_BEFORE_BLAME || unit.readyRevision !== undefined || tried.length >= MAX_TRIAL_SERVERS) return;
  if (state.activeMigrationOfUnit.count(unit.id) > 0 || unit.restore !== undefined) return;
  if (clusterUnitOf(state, unit).pinned || runsAnyService(state, homeOf(state, unit))) return;
  const untried = booksIn(state, unit.zone).filter(({ server }) => ![...tried, ...suspects].includes(server.address));
  const to = place(untried, demandOf(state, unit))?.server.address;
  if (to === undefined) return;
  const trial = { tried: [...tried, to], suspects: [...new Set([...suspects, homeOf(state, unit)])] };
  const reason = `it failed to start ${failures} times, and no other service runs on ${homeOf(state, unit)}`;
  beginMigration(state, state.units.update(unit.id, { trial }), to, { cause: "trial", reason });
}
