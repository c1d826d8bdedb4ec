import type { Command } from "commander";
import { connect } from "../connect.js";
import { DETACH_OPTION, oneAddress } from "../live/flags.js";
import { conclude, concludeWith } from "../live/outcome.js";
import { follow } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";

async function maintain(address: string, options: { detach?: boolean; json?: boolean }): Promise<void> {
  const client = connect();
  const answer = await client.maintain({ address });
  if (!options.detach) return concludeWith(options, answer, await follow(client, answer));
  const undo = `\`ballast undrain ${address}\` starts them again`;
  conclude(options, answer, `${address} is in maintenance, and its services are to stop. ${undo}.`);
}

export function command(): Command {
  return newCommand(
    "maintain",
    "Stop a server's services in place, to patch or reboot it.",
    "ballast maintain 127.0.0.3:2882",
  )
    .argument("<address>", "the server", oneAddress)
    .option(...DETACH_OPTION)
    .option(...JSON_OPTION)
    .action(maintain);
}
