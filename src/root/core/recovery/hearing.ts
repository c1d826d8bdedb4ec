// While its records may be out of date, the root service gives no order and changes no record. It only asks each agent
// what it was last told.

import { Refused } from "../../../model/refused.js";
import { counted } from "../../../model/text.js";
import type { Assignment, Orders } from "../../../protocol/agent/orders.js";
import type { AgentReport, AgentStatus } from "../../../protocol/agent/reports.js";
import type { Recovery } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { currentReign, isAhead, provenanceOf } from "./reigns.js";

const NAMES_SHOWN = 5;

/** An agent that has said all that it knows. */
export interface Witness {
  readonly status: AgentStatus;
  readonly report: AgentReport;
  /** Absent for one that has never had orders. */
  readonly held: Assignment | undefined;
  readonly isAhead: boolean;
}

const WHY: Record<Recovery["cause"], string> = {
  restored: "the store was restored from a backup",
  behind: "an agent holds newer orders than the store knows of, so the store has gone back in time",
  empty: "the store is empty, but agents belong to a cluster; check --data and --etcd",
};

export function recoveryOf(state: RootState): Recovery | undefined {
  return state.cluster.get("cluster").recovery;
}

export function witnessesOf(state: RootState): Witness[] {
  return [...state.hearings.values()].flatMap(({ status, report, held }) => {
    const hasSaidAll = report !== undefined && (held !== undefined || status.seen?.reign === undefined);
    return hasSaidAll ? [{ status, report, held, isAhead: isAhead(state, status) }] : [];
  });
}

/** Agents' memos count the servers, which shows how many joined after the store's time and have not spoken. */
export function unheardServers(state: RootState, witnesses: readonly Witness[]): { known: string[]; unknown: number } {
  const heard = new Set(witnesses.map(({ status }) => status.address));
  const known = state.servers.all().filter(({ address, liveness }) => liveness !== "lost" && !heard.has(address));
  const lastStored = state.counters.find("server")?.last ?? 0;
  const last = witnesses.reduce((most, { held }) => Math.max(most, held?.memo.counters.server ?? 0), lastStored);
  const newcomers = witnesses.filter(({ held }) => (held?.memo.server.id ?? 0) > lastStored).length;
  return { known: known.map(({ address }) => address), unknown: Math.max(0, last - lastStored - newcomers) };
}

export function describeUnheard({ known, unknown }: ReturnType<typeof unheardServers>): string | undefined {
  const more = known.length - NAMES_SHOWN;
  const names = [
    ...known.slice(0, NAMES_SHOWN),
    ...(more > 0 ? [`${more} more`] : []),
    ...(unknown > 0 ? [`${counted(unknown, "server")} that the store does not know`] : []),
  ];
  return names.length > 0 ? names.join(", ") : undefined;
}

export function describeRecovery(state: RootState): string | undefined {
  const recovery = recoveryOf(state);
  if (!recovery) return undefined;
  const unheard = describeUnheard(unheardServers(state, witnessesOf(state)));
  const waiting = unheard === undefined ? "" : ` It has yet to hear from ${unheard}.`;
  const standing = "workloads run on, and nothing is changed until it has taken over what its agents know";
  return `the root service is recovering: ${standing}. The cause: ${WHY[recovery.cause]}.${waiting} See \`ballast recover --dry-run\``;
}

export function requireRecovered(state: RootState): void {
  const message = describeRecovery(state);
  if (message !== undefined) throw new Refused("recovering", message);
}

/** A root that has no server yet listens to the agents of one other cluster, since its own store may be the mistake. */
function mayBeOurs(state: RootState, { address, clusterId }: AgentStatus): boolean {
  if (clusterId === undefined || clusterId === state.cluster.get("cluster").id) return true;
  if (state.servers.size > 0 || state.counters.find("unit")) return false;
  return [...state.hearings.values()].every(
    ({ status }) => status.address === address || (status.clusterId ?? clusterId) === clusterId,
  );
}

function beginRecovery(state: RootState, { address, clusterId }: AgentStatus): void {
  const cause = clusterId === state.cluster.get("cluster").id ? "behind" : "empty";
  state.cluster.update("cluster", { recovery: { cause, lastDoubtfulToken: state.counters.find("token")?.last } });
  const message = `no more orders are given until \`ballast recover\`: ${WHY[cause]} (first seen at ${address})`;
  state.record({ kind: "begin_recovery", severity: "alert", message, server: address });
}

/** Takes the status in if a recovery is under way, or must begin because of it. */
export function hearIfRecovering(state: RootState, status: AgentStatus): boolean {
  const recovering = recoveryOf(state) !== undefined;
  if ((!recovering && !isAhead(state, status)) || !mayBeOurs(state, status)) return false;
  if (!recovering) beginRecovery(state, status);
  const earlier = state.hearings.get(status.address);
  const stillTrue = earlier && provenanceOf(earlier.status) === provenanceOf(status) ? earlier : undefined;
  const report = status.report?.isPartial ? undefined : (status.report ?? stillTrue?.report);
  const { held = stillTrue?.held } = status;
  state.hearings.set(status.address, { status: { ...status, usage: undefined }, report, held });
  state.serversToTell.add(status.address);
  return true;
}

export function recoveryOrdersFor(state: RootState, address: string): Orders | undefined {
  const hearing = state.hearings.get(address);
  if (!hearing) return undefined;
  const { incarnation, sequence, seen } = hearing.status;
  const lacking = !hearing.report || (!hearing.held && seen?.reign !== undefined);
  return {
    clusterId: state.cluster.get("cluster").id,
    epoch: currentReign(state).epoch,
    version: 0,
    answers: { incarnation, sequence },
    recovering: lacking ? "tell" : "wait",
  };
}
