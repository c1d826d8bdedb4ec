import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import type { EventView, StatusView } from "../../protocol/api/views.js";
import { connect } from "../connect.js";
import { DETACH_OPTION, oneAddress } from "../live/flags.js";
import { conclude, History } from "../live/outcome.js";
import { describeUnconfirmed, settledDiscards, settledUnits } from "../live/settling.js";
import { followCluster, patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";

const MAX_TASKS_LISTED = 10_000;

/** Once nothing of any tenant runs on the server, or that cannot be known: what fell short. */
function settledServer(status: StatusView, address: string): string[] | undefined {
  const server = status.servers.find((each) => each.address === address);
  if (server?.status !== "maintenance") return [`${address} was taken out of maintenance meanwhile`];
  const units = status.units.filter((unit) => unit.server === address);
  const services = settledUnits(
    status,
    units.map(({ id }) => id),
    "stopped",
  );
  const copies = settledDiscards(status, (_, at) => at === address);
  const awaitsTasks = server.silentSince === undefined && units.some(({ tasksMb }) => tasksMb > 0);
  return services && copies && !awaitsTasks ? [...copies, ...services.problems] : undefined;
}

/** Those given up as lost count too. */
async function unconfirmedTasks(client: Client, server: string): Promise<string[]> {
  const { tasks } = await patiently(() => client.tasks({ server, limit: MAX_TASKS_LISTED }));
  return tasks.flatMap(describeUnconfirmed);
}

async function maintain(address: string, options: { detach?: boolean; json?: boolean }): Promise<void> {
  const client = connect();
  const history = await History.fromNow(client);
  const result = await client.maintain({ address });
  const inMaintenance = (services: string): string =>
    `${address} is in maintenance, and its services ${services}. \`ballast undrain ${address}\` starts them again.`;
  if (options.detach) return conclude(options, result, inMaintenance("are to stop"));
  const services = await followCluster(client, (status) => settledServer(status, address));
  const unsettled = [...(await unconfirmedTasks(client, address)), ...services];
  const isHere = ({ server }: EventView): boolean => server === address;
  const problems = [...(await history.messages("forced_kill", isHere)), ...unsettled];
  const warnings = await history.messages("task_ended", isHere);
  conclude(options, { ...result, warnings, problems }, unsettled.length > 0 ? "" : inMaintenance("have stopped"));
}

export function command(): Command {
  return newCommand(
    "maintain",
    "Stop a server's services in place, to patch or reboot it.",
    "ballast maintain 127.0.0.3:2882",
  )
    .argument("<address>", "the server", oneAddress)
    .option(...DETACH_OPTION)
    .option(...JSON_OPTION)
    .action(maintain);
}
