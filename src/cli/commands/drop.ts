import type { Command } from "commander";
import { counted } from "../../model/text.js";
import { connect } from "../connect.js";
import { followCluster } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { printResult } from "../output.js";

export function command(): Command {
  return newCommand("drop", "Drop a tenant and its units. Their data goes to the trash.", "ballast drop acme")
    .argument("<tenant>", "the tenant's name")
    .option(...JSON_OPTION)
    .action(async (tenant: string, options) => {
      const client = connect();
      const result = await client.dropTenant({ tenant });
      await followCluster(client, ({ servers }) => {
        const reachable = servers.filter(({ silentSince }) => silentSince === undefined);
        return reachable.some(({ clearing }) => clearing.some((id) => result.units.includes(id))) ? undefined : true;
      });
      printResult(
        options,
        result,
        ({ units }) =>
          `Dropped ${tenant} and its ${counted(units.length, "unit")}. \`ballast trash\` lists any data that it kept.`,
      );
    });
}
