import { joinAddress, splitAddress } from "../../model/address.js";
import type { AgentUsage } from "../../protocol/agent/reports.js";
import type { TrashView, UnitView } from "../../protocol/api/views.js";
import { homeOf, homeServerOf } from "../core/copies/look-up.js";
import { isDoomed } from "../core/moves/trash.js";
import { clusterUnitOf } from "../core/state/ledger.js";
import { currentHealth, holdsData, isAlive } from "../core/state/look-up.js";
import type { UnitRecord } from "../core/state/records.js";
import type { RootState } from "../core/state/state.js";
import { grantedMbIn } from "../core/tasks/room.js";

export function conditionOf(state: RootState, unit: UnitRecord): Pick<UnitView, "state" | "detail"> {
  const server = homeServerOf(state, unit);
  const move = state.activeMigrationOfUnit.first(unit.id);
  const health = currentHealth(unit);
  const held = unit.stopped || server.maintenance;
  const hasStopped = held && health?.state === "stopped";
  if (server.liveness === "upgrading") {
    const last = unit.health?.state === "gone" ? undefined : unit.health?.state;
    const detail = "as last reported; its server is waiting for its upgrade";
    return unit.deployment ? { state: last ?? "creating", detail } : { state: "reserved" };
  }
  if (server.liveness !== "alive" && !(hasStopped && (server.maintenance || server.liveness === "inactive"))) {
    const waiting = server.liveness === "lost" && holdsData(state, unit) ? "; it waits there for its data" : "";
    const stopping = held && unit.deployment && !hasStopped ? "; it is to stop, and may still be running" : "";
    return { state: "unreachable", detail: `${homeOf(state, unit)} is ${server.liveness}${waiting}${stopping}` };
  }
  if (move && health?.state !== "dataMissing") return { state: "migrating", detail: `${move.phase}, to ${move.to}` };
  if (!unit.deployment) return { state: "reserved" };
  if (unit.restore !== undefined) return { state: "creating", detail: `restoring ${unit.restore}` };
  if (health && health.state !== "gone" && (held || health.state !== "stopped")) {
    const details = [
      server.maintenance ? "its server is in maintenance" : health.detail,
      hasStopped && unit.forcedKill,
    ];
    return { state: health.state, detail: details.filter(Boolean).join("; ") || undefined };
  }
  if (held) return { state: "stopping" };
  // New orders that restart nothing leave it running until its agent answers them.
  if (unit.health?.state === "running" && unit.readyRevision === unit.revision) return { state: "running" };
  return { state: unit.created ? "starting" : "creating" };
}

export function endpointOf(state: RootState, unit: UnitRecord): string | undefined {
  const port = unit.health?.ports?.main;
  return port === undefined ? undefined : joinAddress(splitAddress(homeOf(state, unit)).host, port);
}

/** What a silent server last measured says nothing of what runs there now. */
export function freshUsage(state: RootState, address: string): AgentUsage | undefined {
  return isAlive(state, address) ? state.presenceOf(address).usage : undefined;
}

function holderOf(state: RootState, unit: UnitRecord): UnitView["heldBy"] {
  if (!unit.deployment) return undefined;
  if (unit.stopped) return "stop";
  return homeServerOf(state, unit).maintenance ? "maintenance" : undefined;
}

function usedMbOf(state: RootState, unit: UnitRecord): number | undefined {
  const usage = freshUsage(state, homeOf(state, unit));
  const tasks = state.runningTasksOfUnit.get(unit.id).map((task) => usage?.tasks[task.id]);
  const uses = [usage?.units[unit.id]?.memory, ...tasks];
  return usage && Math.round(uses.reduce((total, use) => total + (use?.usedMb ?? 0), 0));
}

export function unitView(state: RootState, unit: UnitRecord): UnitView {
  const { tenant, pool = "", size, keepData, pinned } = clusterUnitOf(state, unit);
  const { id, index, zone, gatewayPort, health } = unit;
  const server = homeOf(state, unit);
  return {
    id,
    tenant: tenant ?? null,
    pool,
    index,
    zone,
    server,
    migratingTo: state.activeMigrationOfUnit.first(id)?.to,
    ...conditionOf(state, unit),
    heldBy: holderOf(state, unit),
    silentSince: state.servers.get(server).silentSince,
    endpoint: endpointOf(state, unit) ?? null,
    ports: health?.ports,
    gatewayPort,
    pid: health?.pid,
    restarts: health?.restarts ?? 0,
    cpu: size.milliCpu / 1000,
    maxCpu: size.maxMilliCpu / 1000,
    memoryMb: size.memoryMb,
    serviceMb: unit.deployment?.memoryMb ?? 0,
    heapMb: unit.deployment?.heapMb,
    serviceUsedMb: freshUsage(state, server)?.units[id]?.memory?.usedMb,
    tasksMb: grantedMbIn(state, unit),
    usedMb: usedMbOf(state, unit),
    dataMb: state.presenceOf(server).usage?.units[id]?.dataMb,
    keepData,
    pinned,
  };
}

export function trashView(state: RootState): TrashView[] {
  const entries = state.servers.all().flatMap((server) =>
    server.trash.map(({ dataId: _, ...entry }) => ({
      ...entry,
      server: server.address,
      silent: server.liveness !== "alive",
      expiresAt: entry.trashedAt + state.settings.trash_retention,
      givesWay: server.trashOrders?.spare.includes(entry.id) ?? false,
      deleting: isDoomed(server, entry),
    })),
  );
  return entries.sort((a, b) => a.trashedAt - b.trashedAt);
}
