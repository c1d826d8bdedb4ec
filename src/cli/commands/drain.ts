import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import type { EventView, ServerView, StatusView } from "../../protocol/api/views.js";
import { connect } from "../connect.js";
import { DETACH_OPTION, manyAddresses } from "../live/flags.js";
import { conclude, History } from "../live/outcome.js";
import { settledDiscards, settledUnits } from "../live/settling.js";
import { describeStall, followCluster } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { EXIT, printResult } from "../output.js";

function describe({ address, drain, units, detail }: ServerView): string {
  if (drain === "done") return `${address} is drained, and stays closed until \`ballast undrain ${address}\`.`;
  if (drain === "moving") return `${address} is closed, and its units are moving.`;
  return drain === "stuck"
    ? `${address} is closed, and still holds ${units} of its units: ${detail}.`
    : `${address} was opened again.`;
}

/** Once no drain is moving, or a move has stalled: the servers, and what fell short. */
function settledDrain(
  status: StatusView,
  addresses: readonly string[],
): { servers: ServerView[]; problems: string[] } | undefined {
  const servers = status.servers.filter(({ address }) => addresses.includes(address));
  const leaving = status.migrations.filter(({ from }) => addresses.includes(from));
  const stalls = leaving.flatMap((move) => describeStall(move, status.units));
  if (stalls.length > 0) return { servers, problems: stalls };
  if (servers.some(({ drain }) => drain === "moving")) return undefined;
  const drained = servers.filter(({ drain }) => drain === "done").map(({ address }) => address);
  const problems = settledDiscards(status, (_, server) => drained.includes(server));
  return problems && { servers, problems };
}

/** A tenant's broken service is worth a warning, but does not keep its old server from being empty. */
async function troubledArrivals(client: Client, ids: ReadonlySet<number>): Promise<readonly string[]> {
  const { problems } = await followCluster(client, (status) => {
    const meantToRun = status.units.filter(({ id, serviceMb, heldBy }) => ids.has(id) && serviceMb > 0 && !heldBy);
    return settledUnits(
      status,
      meantToRun.map(({ id }) => id),
      "running",
    );
  });
  return problems;
}

async function drain(
  addresses: string[],
  options: { partial?: boolean; detach?: boolean; json?: boolean },
): Promise<void> {
  const client = connect();
  const history = await History.fromNow(client);
  const { units } = await client.units({ server: addresses.join(",") });
  await client.drain({ servers: addresses, partial: options.partial });
  if (options.detach) {
    const servers = (await client.status({ limit: 0 })).servers.filter(({ address }) => addresses.includes(address));
    return printResult(options, { servers }, () => servers.map(describe).join("\n"));
  }
  const { servers, problems: unsettled } = await followCluster(client, (status) => settledDrain(status, addresses));
  const isHere = ({ server = "" }: EventView): boolean => addresses.includes(server);
  const problems = [...(await history.messages("forced_kill", isHere)), ...unsettled];
  const arrivals = unsettled.length > 0 ? [] : await troubledArrivals(client, new Set(units.map(({ id }) => id)));
  const warnings = [...(await history.messages("task_ended", isHere)), ...arrivals];
  conclude(options, { servers, warnings, problems }, servers.map(describe).join("\n"));
  if (servers.some(({ drain }) => drain !== "done")) process.exitCode = EXIT.failed;
}

export function command(): Command {
  return newCommand(
    "drain",
    "Close servers, and move their units away. `plan drain` shows the moves first.",
    "ballast drain 127.0.0.3:2882",
  )
    .argument("<address...>", "the servers", manyAddresses)
    .option("--partial", "go ahead even if some units have nowhere to go; those keep running")
    .option(...DETACH_OPTION)
    .option(...JSON_OPTION)
    .action(drain);
}
