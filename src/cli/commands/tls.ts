import { resolve } from "node:path";
import type { Command } from "commander";
import { JSON_OPTION, newCommand, parsedList, wholeNumber } from "../options.js";
import { printResult } from "../output.js";
import { parseHosts } from "../tls/hosts.js";

/** With the day of backdating, this stays within the 825 days that Apple's systems accept. */
const DEFAULT_DAYS = 820;

interface Flags {
  readonly out: string;
  readonly alias?: string[][];
  readonly days: number;
  readonly json?: boolean;
}

async function runTls(hosts: string[][], flags: Flags): Promise<void> {
  const [{ setUpTls }, { renderInstructions }] = await Promise.all([
    import("../tls/set-up.js"),
    import("../tls/instructions.js"),
  ]);
  const { out, alias = [], days } = flags;
  const done = await setUpTls({ folder: resolve(out), hosts: hosts.flat(), aliases: alias.flat(), days });
  printResult(flags, done, renderInstructions);
}

export function command(): Command {
  return newCommand(
    "tls",
    "Make or renew the certificates for the API, SQL and etcd.",
    "ballast tls 10.0.0.1 10.0.0.2 10.0.0.3",
    "ballast tls root1.example.com --alias ballast.example.com",
    "ballast tls    # renews them all",
  )
    .argument("[hosts...]", "the IP address or name of each root to add", parsedList("HOST", parseHosts))
    .option("--out <dir>", "the folder of the authority and the certificates", "ballast-tls")
    .option(
      "--alias <host>",
      "another name that clients reach the roots by; repeat it for more",
      parsedList("--alias", parseHosts),
    )
    .option("--days <n>", "how long the certificates last", wholeNumber("--days", 1, 7300), DEFAULT_DAYS)
    .option(...JSON_OPTION)
    .action(runTls);
}
