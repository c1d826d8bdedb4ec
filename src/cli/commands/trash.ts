import type { Command } from "commander";
import { formatElapsed } from "../../model/quantities.js";
import type { TrashView } from "../../protocol/views.js";
import { connect } from "../connect.js";
import { idOf } from "../live/flags.js";
import { followCluster } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { EXIT, printResult } from "../output.js";
import { renderUnits } from "../render/status.js";
import { table } from "../render/table.js";

function renderTrash(entries: readonly TrashView[]): string {
  if (entries.length === 0) return "The trash is empty.";
  const rows = entries.map(({ id, server, tenant, unitId, trashedAt, expiresAt, reason }) => {
    return [
      id,
      server,
      tenant,
      unitId,
      formatElapsed(Date.now() - trashedAt),
      formatElapsed(Math.max(0, expiresAt - Date.now())),
      reason,
    ];
  });
  return table(["ENTRY", "SERVER", "TENANT", ">UNIT", ">AGE", ">LEFT", "WHY"], rows);
}

async function restore(entry: string, unit: number, options: { json?: boolean }): Promise<void> {
  const client = connect();
  const [after = 0] = (await client.events({ limit: 1 })).events.map(({ id }) => id);
  const result = await client.restoreTrash({ entry, unit });
  const units = await followCluster(client, (status) => {
    const named = status.units.filter(({ id }) => id === unit);
    return named.some(({ state }) => ["creating", "starting", "stopping"].includes(state)) ? undefined : named;
  });
  const [failure] = (await client.events({ after, unit, kind: "restore_failed" })).events;
  printResult(
    options,
    result,
    () => failure?.message ?? `Restored ${entry}. What the unit held is in the trash.\n${renderUnits(units)}`,
  );
  if (failure) process.exitCode = EXIT.failed;
}

export function command(): Command {
  const trash = newCommand("trash", "List the old copies and dropped data that can be restored.", "ballast trash")
    .option(...JSON_OPTION)
    .enablePositionalOptions()
    .action(async (options) => printResult(options, await connect().trash(), ({ entries }) => renderTrash(entries)));
  return trash.addCommand(
    newCommand(
      "restore",
      "Swap a unit's data for a trash entry on the same server.",
      "ballast trash restore 1001-9f2c41d7 1005",
    )
      .argument("<entry>", "the entry's id")
      .argument("<unit>", "the unit to restore it into", idOf("UNIT"))
      .option(...JSON_OPTION)
      .action(restore),
  );
}
