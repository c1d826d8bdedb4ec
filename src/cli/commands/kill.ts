import type { Command } from "commander";
import { parseSignal } from "../../model/tenant.js";
import { MAX_WAIT_MS } from "../../protocol/paths.js";
import { connect } from "../connect.js";
import { DETACH_OPTION, idOf } from "../live/flags.js";
import { patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand, parsed } from "../options.js";
import { printResult } from "../output.js";

export function command(): Command {
  return newCommand("kill", "Stop a task: a signal first, and its whole tree by force 10 s later.", "ballast kill 7")
    .argument("<task>", "the task's id", idOf("TASK"))
    .option("--signal <name>", "the first signal", parsed("--signal", parseSignal), "SIGTERM")
    .option(DETACH_OPTION[0], "return without waiting for it to end")
    .option(...JSON_OPTION)
    .action(async (id: number, options: { signal: string; detach?: boolean; json?: boolean }) => {
      const client = connect();
      let task = await client.killTask({ id, signal: options.signal });
      while (task.state !== "ended" && !options.detach)
        task = await patiently(() => client.task({ id, waitMs: MAX_WAIT_MS }));
      printResult(options, task, ({ ending }) => `Task ${id} ${ending?.reason ?? "was signalled"}.`);
    });
}
