import type { Command } from "commander";
import { connect } from "../connect.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { printJson } from "../output.js";

export function command(): Command {
  return newCommand(
    "export",
    "Print the cluster as a cluster file, to plan on.",
    "ballast export > cluster.json",
    "ballast export --tenants > tenants.yaml",
  )
    .option("--tenants", "print a tenants file instead, with the services' environments")
    .option(...JSON_OPTION)
    .action(async (options: { tenants?: boolean; json?: boolean }) => {
      const client = connect();
      if (!options.tenants) return printJson(await client.exportCluster());
      const file = await client.exportTenants();
      if (options.json) printJson(file);
      else process.stdout.write((await import("yaml")).stringify(file));
    });
}
