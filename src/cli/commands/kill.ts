import type { Command } from "commander";
import { parseSignal } from "../../model/tenant.js";
import { connect } from "../connect.js";
import { DETACH_OPTION, idOf } from "../live/flags.js";
import { conclude } from "../live/outcome.js";
import { describeUnconfirmed } from "../live/settling.js";
import { patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand, parsed } from "../options.js";

const LOOK_EVERY_MS = 500;

async function kill(id: number, options: { signal: string; detach?: boolean; json?: boolean }): Promise<void> {
  const client = connect();
  let task = await client.killTask({ id, signal: options.signal });
  const wasRunning = task.state === "running";
  while (task.state !== "ended" && task.silentSince === undefined && !options.detach)
    task = await patiently(() => client.task({ id, waitMs: LOOK_EVERY_MS }));
  const problems = wasRunning && task.ending?.forced ? [`task ${id} ${task.ending.reason}`] : describeUnconfirmed(task);
  const text = `Task ${id} ${task.ending?.reason ?? `is to be sent ${options.signal}`}.`;
  if (options.detach) conclude(options, task, text, { warnings: problems });
  else conclude(options, { ...task, problems }, problems.length > 0 ? "" : text, { problems });
}

export function command(): Command {
  return newCommand("kill", "Stop a task: a signal first, and its whole tree by force 10 s later.", "ballast kill 7")
    .argument("<task>", "the task's id", idOf("TASK"))
    .option("--signal <name>", "the first signal", parsed("--signal", parseSignal), "SIGTERM")
    .option(DETACH_OPTION[0], "return without waiting for it to end")
    .option(...JSON_OPTION)
    .action(kill);
}
