import { formatSize } from "../../model/quantities.js";
import type { TaskView } from "../../protocol/api/views.js";
import { renderKill } from "./kill.js";
import { table } from "./table.js";

const COMMAND_WIDTH = 40;

function stateOf({ state, server, silentSince, waitingFor, ending }: TaskView): string {
  if (silentSince !== undefined)
    return ending ? `${ending.reason}, and may still run there` : `not known to be running: ${server} is silent`;
  return ending?.reason ?? (waitingFor === undefined ? state : `${state}: ${waitingFor}`);
}

export function shortCommand(words: readonly string[]): string {
  const command = words.join(" ");
  return command.length > COMMAND_WIDTH ? `${command.slice(0, COMMAND_WIDTH - 1)}…` : command;
}

function describeGrant({ askedMb, grantedMb, lostToRoundingMb, heapMb }: TaskView): string {
  return `asked ${askedMb}M, granted ${grantedMb}M, ${lostToRoundingMb}M lost to rounding, HEAP_MB ${heapMb}`;
}

export function renderTasks(tasks: readonly TaskView[]): string {
  if (tasks.length === 0) return "There are no tasks. Start one with `ballast run`.";
  const rows = tasks.map((task) => {
    const usedMb = task.usedMb ?? task.ending?.peakMb;
    const sizes = [task.askedMb, task.grantedMb, task.lostToRoundingMb, usedMb && Math.round(usedMb)].map((sizeMb) =>
      sizeMb === undefined ? undefined : formatSize(sizeMb),
    );
    return [task.id, task.tenant, task.unit, ...sizes, shortCommand(task.command), stateOf(task)];
  });
  return table([">TASK", "TENANT", ">UNIT", ">ASKED", ">GRANTED", ">LOST", ">USED", "COMMAND", "STATE"], rows);
}

export function renderTask(task: TaskView): string {
  const lines = [
    `Task ${task.id} of ${task.tenant} ${task.ending ? "" : "is "}${stateOf(task)}`,
    `Command: ${task.command.join(" ")}`,
    `Memory: ${describeGrant(task)}`,
    task.unit !== undefined && `Placed in unit ${task.unit} on ${task.server}`,
    ...task.warnings.map((warning) => `Warning: ${warning}`),
    task.ending?.kill && `\n${renderKill(task.ending.kill)}`,
  ];
  return lines.filter(Boolean).join("\n");
}
