// Takes in an agent's status. Messages may be lost, late or repeated, so a unit's report is whole and names its generation.
import { isDeepEqual } from "remeda";
import { isLater } from "../../../protocol/agent/orders.js";
import type { AgentReport, AgentStatus, AgentUsage, TaskReport, UnitReport } from "../../../protocol/agent/reports.js";
import { forgetCopy } from "../copies/changes.js";
import { copyAt, homeOf, isLeftover } from "../copies/look-up.js";
import { noteFailing, noteReady } from "../moves/blame.js";
import { hearMoveReport } from "../moves/progress.js";
import { hearTrash, noteReturnAfterFailover, reviewTrash } from "../moves/trash.js";
import { describeWaysBack } from "../protection/alerts.js";
import { hearFetch } from "../protection/snapshot-commands.js";
import { hearSnapshot } from "../protection/snapshots.js";
import { hearStandby } from "../protection/standbys.js";
import { currentReign } from "../recovery/reigns.js";
import { aboutUnit, unitLabel } from "../state/look-up.js";
import type { UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { endTask } from "../tasks/lifecycle.js";
import { noteWellness } from "../units/cures.js";
import { reissue } from "../units/orders.js";
import { noteMeasuredPeak, noteServicePeaks } from "../usage/history.js";
import { takeReadings } from "../usage/timeline.js";
import { addServer, checkIdentity, replaceFolder, updateNode } from "./join.js";
import { markAlive } from "./liveness.js";
import { recordNotice } from "./notices.js";

function hearHealth(state: RootState, before: UnitRecord, report: UnitReport): void {
  const health = { generation: report.generation, ...report.health };
  if (isDeepEqual(health, before.health)) return;
  const ready = health.state === "running";
  const unit = state.units.update(before.id, {
    health,
    liveKeysUnconfirmed: health.rechecking,
    ...(ready && { readyRevision: before.revision, forcedKill: undefined }),
  });
  noteWellness(state, unit);
  if (ready) {
    noteReady(state, unit);
    noteMeasuredPeak(state, unit, state.presenceOf(homeOf(state, unit)).usage);
  }
  if (health.state === "failing") noteFailing(state, unit);
  if (health.state === "dataMissing" && before.health?.state !== "dataMissing") {
    const cure = `put the folder back, or ${describeWaysBack(state, unit)}`;
    const message = `the data of ${unitLabel(state, unit)} is missing on ${homeOf(state, unit)}, so it will not start; ${cure}`;
    state.record({ kind: "data_missing", severity: "alert", message, ...aboutUnit(state, unit) });
  }
}

function hearHome(state: RootState, unit: UnitRecord, report: UnitReport): void {
  hearHealth(state, unit, report);
  const timings = report.timings && { ...unit.timings, ...report.timings };
  if (timings && !isDeepEqual(timings, unit.timings)) state.units.update(unit.id, { timings });
  if (unit.outgoingMb !== undefined && report.health.state !== "stopping")
    state.units.update(unit.id, { outgoingMb: undefined });
  const [damage, refreshProblem] = [report.damage, report.standby?.problem];
  if (damage !== unit.damage || refreshProblem !== unit.refreshProblem)
    state.units.update(unit.id, { damage, refreshProblem });
  hearSnapshot(state, state.units.get(unit.id), report);
  hearFetch(state, state.units.get(unit.id), report);
  // A move that began before the folder was on record copies nothing, so the folder must stay off the record.
  const phase = state.activeMigrationOfUnit.first(unit.id)?.phase ?? "starting";
  const staying = ["queued", "starting", "releasing", "undoing"].includes(phase);
  if (report.hasData && !unit.created && staying) reissue(state, unit.id, { created: true });
  if (unit.restore !== undefined && report.restored === unit.restore) reissue(state, unit.id, { restore: undefined });
}

function hearUnit(state: RootState, address: string, report: UnitReport): void {
  const unit = state.units.find(report.unitId);
  const copy = copyAt(state, report.unitId, address);
  if (isLeftover(copy)) {
    if (report.generation !== copy.generation || report.health.state !== "gone") return;
    forgetCopy(state, copy);
    if (copy.failedOverTo !== undefined) noteReturnAfterFailover(state, copy);
    if (unit && homeOf(state, unit) === address) reissue(state, unit.id);
    return;
  }
  if (!copy || !unit?.deployment || report.generation !== unit.generation || report.health.state === "gone") return;
  if (copy.role === "home") hearHome(state, unit, report);
  if (copy.role === "standby") hearStandby(state, copy, report);
  const move = state.activeMigrationOfUnit.first(unit.id);
  if (move) hearMoveReport(state, move, address, report);
}

function hearTask(state: RootState, address: string, { taskId, pid, ending, ...circumstances }: TaskReport): void {
  const task = state.tasks.find(taskId);
  if (task?.placement?.server !== address) return;
  if (task.state === "running" && pid !== undefined && pid !== task.pid)
    state.tasks.update(taskId, { pid, deadline: task.timeoutMs && state.now + task.timeoutMs });
  if (!ending) return;
  // A task that was given up as lost may have ended by itself meanwhile, and then its true ending is worth having.
  const endedByItself = ending.cause === "exit" || ending.cause === "memory";
  if (task.state === "running" || (task.unconfirmed && endedByItself))
    endTask(state, state.tasks.get(taskId), ending, circumstances);
  else if (task.unconfirmed) state.tasks.update(taskId, { unconfirmed: false });
}

function hearReport(state: RootState, address: string, report: AgentReport): void {
  const server = state.servers.get(address);
  updateNode(state, server, report.node);
  for (const notice of report.notices)
    if (!server.noticeKeys.includes(notice.key)) recordNotice(state, address, notice);
  hearTrash(state, server, report.trash);
  const kept = { noticeKeys: report.notices.map((notice) => notice.key), trash: report.trash };
  if (!isDeepEqual(kept, { noticeKeys: server.noticeKeys, trash: server.trash })) state.servers.update(address, kept);
  for (const task of report.tasks) hearTask(state, address, task);
  for (const unit of report.units) hearUnit(state, address, unit);
}

function hearUsage(state: RootState, address: string, usage: AgentUsage): void {
  noteServicePeaks(state, address, usage);
  takeReadings(state, address, usage);
  state.presenceOf(address).usage = usage;
  for (const move of state.activeMigrationsOnServer.get(address)) {
    const sentBytes = move.from === address ? usage.units[move.unitId]?.transfer?.sentBytes : undefined;
    // Progress is stored once, as the move's total; until then it is only a measurement.
    if (move.phase === "pausing" && sentBytes !== undefined && sentBytes > move.sentBytes)
      state.migrations.update(move.id, { sentBytes });
  }
}

export function hearStatus(state: RootState, status: AgentStatus): void {
  const { address, incarnation, sequence, seen, report, usage } = status;
  checkIdentity(state, status);
  const server = state.servers.find(address);
  const presence = state.presenceOf(address);
  if (!server && report) addServer(state, status, report.node);
  else if (!server) return;
  else if (server.folderId !== status.folderId) replaceFolder(state, server, status.folderId);
  else if (presence.status && !isLater(status, presence.status)) return;
  if (usage) hearUsage(state, address, usage);
  markAlive(state, address);
  if (report) hearReport(state, address, report);
  reviewTrash(state, address);
  if (server && !presence.status) state.lastReturnAt = state.now;
  presence.status = { incarnation, sequence };
  presence.seenVersion = seen?.epoch === currentReign(state).epoch ? seen.version : undefined;
  presence.lastHeardAt = state.now;
  presence.connected = true;
  state.serversToTell.add(address);
}
