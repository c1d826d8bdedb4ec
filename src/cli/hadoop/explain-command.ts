import type { Command } from "commander";
import { JSON_OPTION, newCommand } from "../options.js";

export function explainCommand(): Command {
  return newCommand(
    "explain",
    "Say why a job was killed, is refused, waits or does not start, from a log or a pasted message.",
    "ballast yarn explain nodemanager.log",
    "yarn logs -applicationId application_1700000000000_0001 | ballast yarn explain -",
  )
    .argument("<log>", "a file, which may end in .gz; - for standard input; or the message itself, in quotes")
    .option(...JSON_OPTION)
    .action(async (log: string, options: { json?: boolean }) =>
      (await import("./explain.js")).showExplanation(log, options),
    );
}
