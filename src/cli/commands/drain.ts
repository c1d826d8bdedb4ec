import type { Command } from "commander";
import { connect } from "../connect.js";
import { DETACH_OPTION, manyAddresses } from "../live/flags.js";
import { conclude, concludeWith } from "../live/outcome.js";
import { follow, patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";

async function drain(
  addresses: string[],
  options: { partial?: boolean; detach?: boolean; json?: boolean },
): Promise<void> {
  const client = connect();
  const answer = await client.drain({ servers: addresses, partial: options.partial });
  const operation = await follow(client, answer, () => options.detach === true);
  const all = options.json ? (await patiently(() => client.status({ limit: 0 }))).servers : [];
  const result = { ...answer, servers: all.filter(({ address }) => addresses.includes(address)) };
  if (options.detach) conclude(options, result, operation.result ?? "");
  else concludeWith(options, result, operation);
}

export function command(): Command {
  return newCommand(
    "drain",
    "Close servers, and move their units away. `plan drain` shows the moves first.",
    "ballast drain 127.0.0.3:2882",
  )
    .argument("<address...>", "the servers", manyAddresses)
    .option("--partial", "go ahead even if some units have nowhere to go; those keep running")
    .option(...DETACH_OPTION)
    .option(...JSON_OPTION)
    .action(drain);
}
