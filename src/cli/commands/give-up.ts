import type { Command } from "commander";
import { connect } from "../connect.js";
import { idOf } from "../live/flags.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { printResult } from "../output.js";

export function command(): Command {
  return newCommand(
    "give-up",
    "Start a unit without the data that it is waiting for. Make sure that its server is off.",
    "ballast give-up 1001",
  )
    .argument("<unit>", "the unit's id", idOf("UNIT"))
    .option(...JSON_OPTION)
    .action(async (unit: number, options) =>
      printResult(options, await connect().giveUp({ unit }), ({ message }) => message),
    );
}
