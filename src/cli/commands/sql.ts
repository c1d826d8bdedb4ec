import type { Command } from "commander";
import { JSON_OPTION, newCommand } from "../options.js";

export function command(): Command {
  return newCommand(
    "sql",
    "Run OceanBase statements and queries on the cluster.",
    "ballast sql -e 'SELECT UNIT_ID, SVR_IP FROM DBA_OB_UNITS'",
    "ballast sql < tenants.sql",
  )
    .option("-e, --execute <statements>", "what to run (default: standard input)")
    .option(...JSON_OPTION)
    .action(async (options) => (await import("../sql/run.js")).runSql(options));
}
