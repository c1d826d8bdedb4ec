import type { Command } from "commander";
import { JSON_OPTION, newCommand } from "../options.js";

export function command(): Command {
  return newCommand(
    "backup",
    "Save the running cluster's state to a file. Units' data is not in it.",
    "ballast backup state.backup",
  )
    .argument("<file>", "where to save it; an earlier backup of this cluster is replaced")
    .option(...JSON_OPTION)
    .action(async (file, options) => (await import("../backup/save.js")).runBackup(file, options));
}
