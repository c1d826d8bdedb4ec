import type { Ending } from "../../../model/ending.js";
import { describeForcedKill, statusOfSignal } from "../../../model/stopping.js";
import type { StopRule } from "../../../model/tenant.js";
import { INTERRUPTED } from "../../../model/workload.js";
import type { TaskReport } from "../../../protocol/agent/reports.js";
import { beginOperation } from "../operations/begin.js";
import { taskNumbered } from "../state/look-up.js";
import type { EventRecord, TaskRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { noteTaskRun } from "../usage/history.js";

const ENDED_TASKS_KEPT = 2000;
export const TASK_STOP: StopRule = { signal: "SIGTERM", timeoutMs: 10_000 };
const UNKNOWN_STATUS = 255;

type Circumstances = Pick<TaskReport, "beforeStop" | "overdue"> & Pick<TaskRecord, "unconfirmed">;

/** The fields that tie an event to a task. */
function aboutTask({ id, tenant, placement }: TaskRecord): Pick<EventRecord, "tenant" | "task" | "unit" | "server"> {
  return { tenant, task: id, unit: placement?.unitId, server: placement?.server };
}

/** A task that was cut short is no success, whatever it exits with. */
function cutShort(stop: NonNullable<TaskRecord["stop"]>, ending: Ending, overdue: boolean): Ending {
  if (ending.cause === "memory") return ending;
  const why = `(${stop.reason})`;
  if (ending.cause === "launch" || ending.cause === "lost") return { ...ending, reason: `${ending.reason} ${why}` };
  const forced = describeForcedKill(stop, ending, overdue);
  if (forced !== undefined)
    return {
      ...ending,
      cause: "signal",
      exitStatus: statusOfSignal("SIGKILL"),
      reason: `${forced} ${why}`,
      forced: true,
    };
  const how = ending.cause === "exit" ? `was cut short by ${stop.signal}, and ${ending.reason}` : ending.reason;
  const exitStatus = ending.exitStatus || statusOfSignal(stop.signal);
  return { ...ending, cause: "signal", exitStatus, reason: `${how} ${why}` };
}

export function endTask(
  state: RootState,
  task: TaskRecord,
  reported: Ending,
  { unconfirmed = false, beforeStop = false, overdue = false }: Circumstances = {},
): void {
  const { id, tenant } = task;
  const ending = task.stop && !beforeStop ? cutShort(task.stop, reported, overdue) : reported;
  state.tasks.update(id, { state: "ended", env: {}, ending, unconfirmed });
  if (state.tenants.find(task.tenantId)) noteTaskRun(state, task, ending);
  const about = aboutTask(task);
  const message = `task ${id} of ${tenant} ${ending.reason}`;
  if (ending.cause === "memory")
    state.record({ kind: "memory_kill", severity: "warning", message, ...about, kill: ending.kill });
  else if (ending.cause === "lost") state.record({ kind: "task_lost", severity: "warning", message, ...about });
  else if (ending.forced) state.record({ kind: "forced_kill", severity: "warning", message, ...about });
  else if (ending.cause !== "exit") state.record({ kind: "task_ended", message, ...about });
  while (state.tasksByState.count("ended") > ENDED_TASKS_KEPT)
    state.tasks.delete(state.tasksByState.first("ended")?.id ?? 0);
}

export function endQueuedTask(state: RootState, task: TaskRecord, why: string): void {
  endTask(state, task, { cause: "launch", exitStatus: INTERRUPTED, at: state.now, reason: `never started: ${why}` });
}

export function lostEnding(state: RootState, why: string): Ending {
  return { cause: "lost", exitStatus: UNKNOWN_STATUS, at: state.now, reason: `was lost: ${why}` };
}

/** Gives up on a running task. Should its server return, it is told to kill what is left. */
export function loseTask(state: RootState, task: TaskRecord, why: string): void {
  endTask(state, task, lostEnding(state, why), { unconfirmed: true });
}

export function stopTask(state: RootState, task: TaskRecord, rule: StopRule, reason: string): void {
  if (task.state === "queued") endQueuedTask(state, task, reason);
  if (task.state === "running") state.tasks.update(task.id, { stop: { ...rule, reason } });
}

/** An operator's command. SIGKILL follows the signal if the task outlasts it. */
export function killTask(state: RootState, id: number, signal: string = TASK_STOP.signal): void {
  const task = taskNumbered(state, id);
  beginOperation(state, "killTask", `task ${id}`, { task: id }, task.tenantId);
  if (task.state === "running")
    state.record({
      kind: "kill_task",
      message: `stopping task ${id} of ${task.tenant} with ${signal}, as asked`,
      ...aboutTask(task),
    });
  stopTask(state, task, { ...TASK_STOP, signal }, `an operator sent ${signal}`);
}
