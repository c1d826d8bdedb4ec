import type { Command } from "commander";
import { connect } from "../connect.js";
import { DETACH_OPTION, manyAddresses } from "../live/flags.js";
import { conclude } from "../live/outcome.js";
import { settledUnits } from "../live/settling.js";
import { followCluster } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";

async function undrain(servers: string[], options: { detach?: boolean; json?: boolean }): Promise<void> {
  const client = connect();
  const before = await client.status();
  const result = await client.undrain({ servers });
  const held = before.units.filter(({ server, heldBy }) => servers.includes(server) && heldBy === "maintenance");
  const describe = (address: string, services: string | undefined): string => {
    if (!before.servers.some((server) => server.address === address)) return `${address} may join again.`;
    const hadServices = services !== undefined && held.some((unit) => unit.server === address);
    return `${address} is open${hadServices ? `, and the services that maintenance stopped ${services}` : ""}.`;
  };
  const describeAll = (services?: string): string => servers.map((address) => describe(address, services)).join("\n");
  if (options.detach || held.length === 0) return conclude(options, result, describeAll("are to start"));
  const ids = held.map(({ id }) => id);
  const { problems } = await followCluster(client, (status) => settledUnits(status, ids, "running"));
  conclude(options, { ...result, problems }, describeAll(problems.length === 0 ? "are running" : undefined));
}

export function command(): Command {
  return newCommand(
    "undrain",
    "Open servers that are drained, set aside, in maintenance or removed.",
    "ballast undrain 127.0.0.3:2882",
  )
    .argument("<address...>", "the servers", manyAddresses)
    .option(DETACH_OPTION[0], "return without waiting for the services that maintenance stopped")
    .option(...JSON_OPTION)
    .action(undrain);
}
