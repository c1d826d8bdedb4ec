import type { Command } from "commander";
import { portOf } from "../live/flags.js";

export const DEFAULT_SQL_PORT = 2881;

export interface SqlFlags {
  readonly sqlPort?: number;
}

export function withSqlFlags(command: Command): Command {
  const portHelp = `the MySQL protocol's port; 0 takes a free one (default: ${DEFAULT_SQL_PORT}, or 0 with --port 0)`;
  return command.option("--sql-port <port>", portHelp, portOf("--sql-port"));
}

/** The same flags, for a root service that `up` starts. */
export function sqlArguments({ sqlPort }: SqlFlags): string[] {
  return sqlPort === undefined ? [] : ["--sql-port", String(sqlPort)];
}
