// The store's own history, as far as it takes to tell that an agent has been given orders which are not part of it.
import type { AgentStatus } from "../../../protocol/agent/reports.js";
import type { ReignRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";

const REIGNS_KEPT = 1000;

export function currentReign(state: RootState): ReignRecord {
  return state.reigns.get(state.cluster.get("cluster").epoch ?? 0);
}

/** Orders carry this epoch. It is the store's, or higher where records have come from another store. */
export function beginReign(state: RootState, leastEpoch: number): void {
  const epoch = Math.max(leastEpoch, (state.cluster.get("cluster").epoch ?? 0) + 1);
  state.cluster.update("cluster", { epoch });
  state.reigns.put({ epoch, id: state.randomId(), saves: 0 });
  for (const old of state.reigns.all().slice(0, -REIGNS_KEPT)) state.reigns.delete(old.epoch);
}

/** Goes into each save that new orders wait on. */
export function countSave(state: RootState): void {
  const reign = currentReign(state);
  state.reigns.put({ ...reign, saves: reign.saves + 1 });
}

export function provenanceOf({ seen }: AgentStatus): string {
  return `${seen?.reign}/${seen?.saves}`;
}

/** True for an agent that holds orders from changes which this store does not have. */
export function isAhead(state: RootState, status: AgentStatus): boolean {
  const { seen, address } = status;
  if (seen?.reign === undefined) return false;
  const reign = state.reigns.find(seen.epoch);
  if (reign?.id === seen.reign && (seen.saves ?? 0) <= reign.saves) return false;
  const forgotten = state.reigns.size >= REIGNS_KEPT && seen.epoch < (state.reigns.all()[0]?.epoch ?? 0);
  return !forgotten && state.servers.find(address)?.recoveredFrom !== provenanceOf(status);
}
