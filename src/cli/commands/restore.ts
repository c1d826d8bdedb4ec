import type { Command } from "commander";
import { DATA_HELP } from "../data-folder.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { withStoreFlags } from "../store-flags.js";

export function command(): Command {
  const command = newCommand(
    "restore",
    "Put a backup into a store, while no root service is using it.",
    "ballast restore state.backup --data /var/lib/ballast",
    "ballast restore state.backup --etcd http://127.0.0.1:2379",
  )
    .argument("<file>", "a file from `ballast backup`")
    .option("--data <dir>", `the cluster's data folder (${DATA_HELP})`);
  return withStoreFlags(command)
    .option("--tls <dir>", "a folder from `ballast tls`, for an etcd that uses TLS")
    .option("--force", "replace a store that holds a cluster, after saving that in the data folder")
    .option(...JSON_OPTION)
    .action(async (file, flags) => (await import("../backup/restore.js")).runRestore(file, flags));
}
