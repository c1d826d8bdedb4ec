import type { Command } from "commander";
import { counted } from "../../model/text.js";
import type { RouteOutput } from "../../protocol/api/routes.js";
import { connect } from "../connect.js";
import { concludeWith } from "../live/outcome.js";
import { follow } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";

function describe(tenant: string, { units, trashed = [], deleted = [] }: RouteOutput<"dropTenant">): string {
  return [
    `Dropped ${tenant} and its ${counted(units.length, "unit")}.`,
    trashed.length > 0 && `The data of unit ${trashed.join(", ")} goes to the trash; see \`ballast trash\`.`,
    deleted.length > 0 && `The data of unit ${deleted.join(", ")} is disposable, and is deleted.`,
    trashed.length + deleted.length === 0 && "It had no data.",
  ]
    .filter(Boolean)
    .join(" ");
}

async function drop(tenant: string, options: { json?: boolean }): Promise<void> {
  const client = connect();
  const answer = await client.dropTenant({ tenant });
  concludeWith(options, answer, await follow(client, answer), describe(tenant, answer));
}

export function command(): Command {
  return newCommand(
    "drop",
    "Drop a tenant and its units. Data that it keeps goes to the trash; disposable data is deleted.",
    "ballast drop acme",
  )
    .argument("<tenant>", "the tenant's name")
    .option(...JSON_OPTION)
    .action(drop);
}
