import type { Command } from "commander";
import { parseSignal } from "../../model/tenant.js";
import { connect } from "../connect.js";
import { DETACH_OPTION, idOf } from "../live/flags.js";
import { conclude } from "../live/outcome.js";
import { follow, patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand, parsed } from "../options.js";

async function kill(id: number, options: { signal: string; detach?: boolean; json?: boolean }): Promise<void> {
  const client = connect();
  const answer = await client.killTask({ id, signal: options.signal });
  const operation = await follow(client, answer, () => options.detach === true);
  const text = `Task ${id} ${answer.ending?.reason ?? `is to be sent ${options.signal}`}.`;
  if (options.detach) return conclude(options, answer, text, { warnings: operation.problems });
  const task = {
    ...(await patiently(() => client.task({ id }))),
    operation: operation.id,
    problems: operation.problems,
  };
  conclude(options, task, operation.result ?? "", operation);
}

export function command(): Command {
  return newCommand("kill", "Stop a task: a signal first, and its whole tree by force 10 s later.", "ballast kill 7")
    .argument("<task>", "the task's id", idOf("TASK"))
    .option("--signal <name>", "the first signal", parsed("--signal", parseSignal), "SIGTERM")
    .option(DETACH_OPTION[0], "return without waiting for it to end")
    .option(...JSON_OPTION)
    .action(kill);
}
