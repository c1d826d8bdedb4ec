// What an agent has for the event history. Every notice is stored, but an agent speaks only for its own server.
import type { Notice } from "../../../protocol/agent/reports.js";
import { copyAt, homeOf, leftoverAt } from "../copies/look-up.js";
import { tenantOf } from "../state/look-up.js";
import type { RootState } from "../state/state.js";
import { noteServicePeak } from "../usage/history.js";

/** A copy that has left is a leftover until its agent reports it gone, and no new notice about it follows that report. */
function isOnServer(state: RootState, address: string, { unitId, taskId }: Notice): boolean {
  if (taskId !== undefined) {
    const placement = state.tasks.find(taskId)?.placement;
    return placement?.server === address && placement.unitId === unitId;
  }
  return copyAt(state, unitId, address) !== undefined;
}

export function recordNotice(state: RootState, address: string, notice: Notice): void {
  const { kind, unitId, taskId, message, ending } = notice;
  const event = { kind, severity: "warning", server: address, kill: ending?.kill } as const;
  const named = taskId === undefined ? `unit ${unitId}` : `task ${taskId}`;
  if (!isOnServer(state, address, notice)) {
    // It may be true, as after a restore, so it is kept: but in no tenant's history, and in no advice.
    state.record({ message: `${address} reports on ${named}, which is not on record there: ${message}`, ...event });
    return;
  }
  const unit = state.units.find(unitId);
  const isService = unit !== undefined && taskId === undefined;
  if (isService && ending?.kill) noteServicePeak(state, unit, ending.kill.peakMb, ending.kill.limitMb);
  if (isService && kind === "forced_kill" && homeOf(state, unit) === address)
    state.units.update(unitId, { forcedKill: message });
  // Only a forced kill goes by a removed unit's old name: other notices quote output, and the name may be another's by now.
  const formerTenant = kind === "forced_kill" ? leftoverAt(state, unitId, address)?.tenant : undefined;
  const tenant = (unit && tenantOf(state, unit)?.name) ?? formerTenant;
  const subject = taskId === undefined && tenant ? `${named} of ${tenant}` : named;
  state.record({ message: `${subject}: ${message}`, tenant, unit: unitId, task: taskId, ...event });
}
