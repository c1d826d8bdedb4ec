import type { Command } from "commander";
import { connect } from "../connect.js";
import { manyAddresses } from "../live/flags.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { printResult } from "../output.js";

export function command(): Command {
  return newCommand(
    "undrain",
    "Open servers that are drained, set aside, in maintenance or removed.",
    "ballast undrain 127.0.0.3:2882",
  )
    .argument("<address...>", "the servers", manyAddresses)
    .option(...JSON_OPTION)
    .action(async (servers: string[], options) => {
      printResult(options, await connect().undrain({ servers }), () =>
        servers.map((address) => `${address} is open; any services that maintenance stopped are starting.`).join("\n"),
      );
    });
}
