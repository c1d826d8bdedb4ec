import type { Command } from "commander";
import { connect } from "../connect.js";
import { DETACH_OPTION, oneAddress } from "../live/flags.js";
import { followCluster } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { printResult } from "../output.js";

export function command(): Command {
  return newCommand(
    "maintain",
    "Stop a server's services in place, to patch or reboot it.",
    "ballast maintain 127.0.0.3:2882",
  )
    .argument("<address>", "the server", oneAddress)
    .option(...DETACH_OPTION)
    .option(...JSON_OPTION)
    .action(async (address: string, options: { detach?: boolean; json?: boolean }) => {
      const client = connect();
      const result = await client.maintain({ address });
      await followCluster(client, ({ units }) => {
        const busy = units.some(
          ({ server, state, tasksMb }) =>
            server === address && state !== "unreachable" && (state === "stopping" || tasksMb > 0),
        );
        return options.detach || !busy ? true : undefined;
      });
      const services = options.detach ? "are stopping" : "have stopped";
      printResult(
        options,
        result,
        () =>
          `${address} is in maintenance, and its services ${services}. \`ballast undrain ${address}\` starts them again.`,
      );
    });
}
