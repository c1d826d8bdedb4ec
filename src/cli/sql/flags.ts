import { resolve } from "node:path";
import type { Command } from "commander";
import { portOf } from "../live/flags.js";

export const DEFAULT_SQL_PORT = 2881;

export interface SqlFlags {
  readonly sqlPort?: number;
  readonly sqlTlsCert?: string;
  readonly sqlTlsKey?: string;
}

export function withSqlFlags(command: Command): Command {
  const portHelp = `the MySQL protocol's port; 0 takes a free one (default: ${DEFAULT_SQL_PORT}, or 0 with --port 0)`;
  return command
    .option("--sql-port <port>", portHelp, portOf("--sql-port"))
    .option(
      "--sql-tls-cert <file>",
      "a PEM certificate; the SQL port then takes only TLS",
      (path) => path && resolve(path),
    )
    .option("--sql-tls-key <file>", "its PEM private key", (path) => path && resolve(path));
}

/** The same flags, for a root service that `up` starts. */
export function sqlArguments({ sqlPort, sqlTlsCert, sqlTlsKey }: SqlFlags): string[] {
  const flags = { "--sql-port": sqlPort, "--sql-tls-cert": sqlTlsCert, "--sql-tls-key": sqlTlsKey };
  return Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : [flag, String(value)]));
}
