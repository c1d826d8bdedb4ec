import type { Command } from "commander";
import { DATA_HELP } from "../data-folder.js";
import { cpuOption, DEFAULT_PORT, portOf, sizeOf } from "../live/flags.js";
import { newCommand, wholeNumber } from "../options.js";
import { withSqlFlags } from "../sql/flags.js";

const MAX_SERVERS = 250;

export function command(): Command {
  const command = newCommand(
    "up",
    "Run a whole cluster on this machine, until Ctrl-C.",
    "ballast up --example",
    "ballast up --servers 4 --memory 2G",
  )
    .option("--data <dir>", `the cluster's data folder, which also remembers these flags (${DATA_HELP})`)
    .option("--servers <n>", "how many agents to run (default: 3)", wholeNumber("--servers", 1, MAX_SERVERS))
    .option("--memory <size>", "each server's capacity (default: a share of this machine's budget)", sizeOf("--memory"))
    .addOption(cpuOption("each server's capacity (default: all cores, and at least 4)"))
    .option("--port <port>", `the API's port; 0 takes a free one (default: ${DEFAULT_PORT})`, portOf("--port"))
    .option(
      "--agent-port <port>",
      "the port in each server's address (default: 2882)",
      wholeNumber("--agent-port", 1, 65_535),
    )
    .option("--example", "create example tenants, if the cluster has none");
  return withSqlFlags(command).action(async (flags) => (await import("../daemons/up/up.js")).up(flags));
}
