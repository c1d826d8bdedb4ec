import type { Command } from "commander";
import { connect } from "../connect.js";
import { oneAddress } from "../live/flags.js";
import { conclude } from "../live/outcome.js";
import { JSON_OPTION, newCommand } from "../options.js";

export function command(): Command {
  return newCommand("remove", "Forget a server that holds no units.", "ballast remove 127.0.0.3:2882")
    .argument("<address>", "the server", oneAddress)
    .option(...JSON_OPTION)
    .action(async (address: string, options) => {
      conclude(options, await connect().removeServer({ address }), `${address} is removed. Its agent can be stopped.`);
    });
}
