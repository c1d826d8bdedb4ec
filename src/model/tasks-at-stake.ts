import type { Move } from "./plan.js";
import { printable } from "./text.js";

const COMMAND_SHOWN = 60;

interface RunningTask {
  readonly id: number;
  readonly tenant: string;
  readonly command: readonly string[];
  readonly unit?: number | undefined;
}

/** For the preview of a drain, or of a plan that makes room: one line for each task that its moves would stop. */
export function tasksAtStake(
  moves: readonly Pick<Move, "unit">[],
  running: readonly RunningTask[],
  parameters: readonly { readonly name: string; readonly value: string }[],
): string[] {
  const moving = new Set<number | undefined>(moves.map(({ unit }) => unit));
  const deadline = parameters.find(({ name }) => name === "migration_task_deadline")?.value;
  return running
    .filter(({ unit }) => moving.has(unit))
    .map(({ id, tenant, command, unit }) => {
      const text = printable(command.join(" "));
      const shown = text.length > COMMAND_SHOWN ? `${text.slice(0, COMMAND_SHOWN)}...` : text;
      return `task ${id} of ${tenant} (${shown}) would be stopped, unless it ends within ${deadline} of the move of unit ${unit} beginning`;
    });
}
