import type { Command } from "commander";
import { DATA_HELP } from "../data-folder.js";
import { DEFAULT_PORT, portOf } from "../live/flags.js";
import { newCommand } from "../options.js";
import { withSqlFlags } from "../sql/flags.js";
import { withTlsFlags } from "../tls/flags.js";

export function command(): Command {
  const command = newCommand(
    "root",
    "Run the root service, which keeps the cluster's state.",
    "ballast root --data /var/lib/ballast",
  )
    .option("--data <dir>", `the cluster's data folder (${DATA_HELP})`)
    .option("--host <ip>", "the address to listen on", "127.0.0.1")
    .option("--port <port>", "the API's port; 0 takes a free one", portOf("--port"), DEFAULT_PORT);
  return withTlsFlags(withSqlFlags(command)).action(async (flags) =>
    (await import("../live/run-root.js")).runRoot(flags),
  );
}
