import type { Command } from "commander";
import { connect } from "../connect.js";
import { idOf } from "../live/flags.js";
import { JSON_OPTION, newCommand, wholeNumber } from "../options.js";
import { printResult } from "../output.js";
import { renderTask, renderTasks } from "../render/tasks.js";

export function command(): Command {
  return newCommand(
    "tasks",
    "List tasks, or show one task's record.",
    "ballast tasks --tenant batch",
    "ballast tasks 7",
  )
    .argument("[id]", "the task to show", idOf("ID"))
    .option("--tenant <name>", "only this tenant's")
    .option("--limit <n>", "how many ended tasks to list", wholeNumber("--limit", 1, 10_000), 20)
    .option(...JSON_OPTION)
    .action(async (id: number | undefined, { json, ...query }: { json?: boolean; tenant?: string; limit: number }) => {
      const client = connect();
      if (id === undefined) printResult({ json }, await client.tasks(query), ({ tasks }) => renderTasks(tasks));
      else printResult({ json }, await client.task({ id }), renderTask);
    });
}
