import { Argument, type Command } from "commander";
import { newCommand } from "../options.js";
import { printJson } from "../output.js";

export function command(): Command {
  return newCommand(
    "schema",
    "Print the JSON Schema of the tenants file or the cluster file, for an editor.",
    "ballast schema tenants > tenants.schema.json",
  )
    .addArgument(new Argument("<file>", "which kind of file").choices(["tenants", "cluster"]))
    .action(async (file) => printJson((await import("../../protocol/files/json-schemas.js")).jsonSchemaOf(file)));
}
