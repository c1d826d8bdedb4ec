import type { StopRule } from "../../model/tenant.js";
import { type Ending, INTERRUPTED } from "../../model/workload.js";
import { taskNumbered } from "../state/look-up.js";
import type { EventRecord, TaskRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { noteTaskRun } from "../usage/history.js";

const ENDED_TASKS_KEPT = 2000;
export const TASK_STOP: StopRule = { signal: "SIGTERM", timeoutMs: 10_000 };
const UNKNOWN_STATUS = 255;

/** The fields that tie an event to a task. */
function aboutTask({ id, tenant, placement }: TaskRecord): Pick<EventRecord, "tenant" | "task" | "unit" | "server"> {
  return { tenant, task: id, unit: placement?.unitId, server: placement?.server };
}

export function endTask(state: RootState, task: TaskRecord, ending: Ending, unconfirmed: boolean = false): void {
  const { id, tenant, stop } = task;
  const reason = stop && ending.cause !== "memory" ? `${ending.reason} (${stop.reason})` : ending.reason;
  state.tasks.update(id, { state: "ended", env: {}, ending: { ...ending, reason }, unconfirmed });
  if (state.tenants.find(task.tenantId)) noteTaskRun(state, task, ending);
  const about = aboutTask(task);
  const message = `task ${id} of ${tenant} ${reason}`;
  if (ending.cause === "memory")
    state.record({ kind: "memory_kill", severity: "warning", message, ...about, kill: ending.kill });
  else if (ending.cause === "lost") state.record({ kind: "task_lost", severity: "warning", message, ...about });
  else if (stop || ending.cause !== "exit") state.record({ kind: "task_ended", message, ...about });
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
  endTask(state, task, lostEnding(state, why), true);
}

export function stopTask(state: RootState, task: TaskRecord, rule: StopRule, reason: string): void {
  if (task.state === "queued") endQueuedTask(state, task, reason);
  if (task.state === "running") state.tasks.update(task.id, { stop: { ...rule, reason } });
}

/** An operator's command. SIGKILL follows the signal if the task outlasts it. */
export function killTask(state: RootState, id: number, signal: string = TASK_STOP.signal): void {
  const task = taskNumbered(state, id);
  if (task.state === "running")
    state.record({ kind: "kill_task", message: `task ${id} of ${task.tenant} was sent ${signal}`, ...aboutTask(task) });
  stopTask(state, task, { ...TASK_STOP, signal }, `an operator sent ${signal}`);
}
