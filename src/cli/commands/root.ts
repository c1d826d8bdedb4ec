import { isIP } from "node:net";
import type { Command } from "commander";
import { InputError } from "../../model/errors.js";
import { DATA_HELP } from "../data-folder.js";
import { DEFAULT_PORT, portOf } from "../live/flags.js";
import { newCommand, parsed } from "../options.js";
import { withSqlFlags } from "../sql/flags.js";
import { withStoreFlags } from "../store-flags.js";
import { withTlsFlags } from "../tls/flags.js";

function parseHost(text: string): string {
  const host = text
    .trim()
    .toLowerCase()
    .replace(/^\[(.*)\]$/, "$1");
  if ((isIP(host) || /^[\w.-]{1,253}$/.test(host)) && !/^[0.:]*$/.test(host)) return host;
  throw new InputError(
    `"${text}" is not one machine's name or address; write it like 10.0.0.1, with no scheme or port`,
  );
}

export function command(): Command {
  const command = newCommand(
    "root",
    "Run the root service, which keeps the cluster's state.",
    "ballast root --data /var/lib/ballast",
    "ballast root --host 10.0.0.1 --tls /etc/ballast/tls --etcd https://10.0.0.1:2379,https://10.0.0.2:2379",
  )
    .option("--data <dir>", `the cluster's data folder (${DATA_HELP})`)
    .option("--host <ip>", "the address to listen on", "127.0.0.1")
    .option(
      "--advertise <host>",
      "the name or address at which others reach this root (default: --host)",
      parsed("--advertise", parseHost),
    )
    .option("--port <port>", "the API's port; 0 takes a free one", portOf("--port"), DEFAULT_PORT);
  return withStoreFlags(withTlsFlags(withSqlFlags(command))).action(async (flags) =>
    (await import("../daemons/run-root.js")).runRoot(flags),
  );
}
