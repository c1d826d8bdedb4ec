import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import { formatBytes, formatElapsed } from "../../model/quantities.js";
import type { TrashView } from "../../protocol/api/views.js";
import { connect } from "../connect.js";
import { settledOnNewData } from "../daemons/new-data.js";
import { idOf } from "../live/flags.js";
import { conclude, History } from "../live/outcome.js";
import { patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { printResult } from "../output.js";
import { renderUnits } from "../render/status.js";
import { table } from "../render/table.js";

const LOOK_EVERY_MS = 200;

function timeLeft({ deleting, givesWay, expiresAt }: TrashView): string {
  if (deleting) return "deleting";
  return `${givesWay ? "up to " : ""}${formatElapsed(Math.max(0, expiresAt - Date.now()))}`;
}

function renderTrash(entries: readonly TrashView[]): string {
  if (entries.length === 0) return "The trash is empty.";
  const rows = entries.map((entry) => [
    entry.id,
    entry.server,
    entry.tenant || "?",
    entry.unitId,
    entry.sizeBytes === undefined ? "?" : formatBytes(entry.sizeBytes),
    formatElapsed(Date.now() - entry.trashedAt),
    timeLeft(entry),
    entry.failure === undefined ? entry.reason : `it cannot be deleted: ${entry.failure}`,
  ]);
  const key = entries.some(({ givesWay }) => givesWay) ? '\n\n"up to": it gives way sooner if its room is needed.' : "";
  return table(["ENTRY", "SERVER", "TENANT", ">UNIT", ">SIZE", ">AGE", ">LEFT", "WHY"], rows) + key;
}

async function restore(entry: string, unit: number, flags: { json?: boolean; otherTenant?: boolean }): Promise<void> {
  const client = connect();
  const history = await History.fromNow(client);
  const result = await client.restoreTrash({ entry, unit, otherTenant: flags.otherTenant });
  const { units, hasIt, problems } = await settledOnNewData(client, history, unit);
  const text = hasIt ? `Restored ${entry}. Any data that the unit held is in the trash.\n${renderUnits(units)}` : "";
  conclude(flags, { ...result, problems: [...(await history.forcedKills([unit])), ...problems] }, text);
}

/** Gives what keeps the entry from going, if anything does. */
async function awaitDeletion(client: Client, id: string, server: string): Promise<string[]> {
  for (;;) {
    const entry = (await patiently(() => client.trash())).entries.find((each) => each.id === id);
    if (!entry) return [];
    if (entry.failure !== undefined) return [`${id} could not be wholly deleted on ${server}: ${entry.failure}`];
    if (entry.silent) return [`${id} may still be there: ${server} is silent, and deletes it when its agent returns`];
    await sleep(LOOK_EVERY_MS);
  }
}

async function remove(entry: string, flags: { json?: boolean }): Promise<void> {
  const client = connect();
  const { server } = await client.deleteTrash({ entry });
  const problems = await awaitDeletion(client, entry, server);
  conclude(flags, { server, problems }, problems.length > 0 ? "" : `Deleted ${entry} from ${server}.`);
}

export function command(): Command {
  return newCommand("trash", "List the old copies and dropped data that can be restored.", "ballast trash")
    .option(...JSON_OPTION)
    .enablePositionalOptions()
    .action(async (options) => printResult(options, await connect().trash(), ({ entries }) => renderTrash(entries)))
    .addCommand(
      newCommand(
        "restore",
        "Swap a unit's data for a trash entry on the same server.",
        "ballast trash restore 1001-9f2c41d7 1005",
      )
        .argument("<entry>", "the entry's id")
        .argument("<unit>", "the unit to restore it into", idOf("UNIT"))
        .option("--other-tenant", "allow an entry that holds another tenant's data")
        .option(...JSON_OPTION)
        .action(restore),
    )
    .addCommand(
      newCommand("delete", "Delete one trash entry for good.", "ballast trash delete 1001-9f2c41d7")
        .argument("<entry>", "the entry's id")
        .option(...JSON_OPTION)
        .action(remove),
    );
}
