import type { Command } from "commander";
import { connect } from "../connect.js";
import { DETACH_OPTION, manyAddresses } from "../live/flags.js";
import { conclude, concludeWith } from "../live/outcome.js";
import { follow } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";

async function undrain(servers: string[], options: { detach?: boolean; json?: boolean }): Promise<void> {
  const client = connect();
  const answer = await client.undrain({ servers });
  const operation = await follow(client, answer, () => options.detach === true);
  if (options.detach || operation.units.length === 0) conclude(options, answer, operation.result ?? "");
  else concludeWith(options, answer, { ...operation, warnings: answer.warnings ?? [] });
}

export function command(): Command {
  return newCommand(
    "undrain",
    "Open servers that are drained, set aside, in maintenance or removed.",
    "ballast undrain 127.0.0.3:2882",
  )
    .argument("<address...>", "the servers", manyAddresses)
    .option(DETACH_OPTION[0], "return without waiting for the services that maintenance stopped")
    .option(...JSON_OPTION)
    .action(undrain);
}
