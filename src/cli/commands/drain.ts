import type { Command } from "commander";
import type { ServerView } from "../../protocol/views.js";
import { connect } from "../connect.js";
import { DETACH_OPTION, manyAddresses } from "../live/flags.js";
import { followCluster } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { EXIT, printResult } from "../output.js";

function describe({ address, drain, units, detail }: ServerView): string {
  if (drain === "done") return `${address} is drained, and stays closed until \`ballast undrain ${address}\`.`;
  if (drain === "moving") return `${address} is closed, and its units are moving.`;
  return drain === "stuck"
    ? `${address} is closed, and still holds ${units} of its units: ${detail}.`
    : `${address} was opened again.`;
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
    .action(async (addresses: string[], options: { partial?: boolean; detach?: boolean; json?: boolean }) => {
      const client = connect();
      await client.drain({ servers: addresses, partial: options.partial });
      const servers = await followCluster(client, (status) => {
        const named = status.servers.filter(({ address }) => addresses.includes(address));
        return options.detach || named.every(({ drain }) => drain !== "moving") ? named : undefined;
      });
      printResult(options, { servers }, () => servers.map(describe).join("\n"));
      if (!options.detach && servers.some(({ drain }) => drain !== "done")) process.exitCode = EXIT.failed;
    });
}
