import type { Command } from "commander";
import { InputError } from "../../model/errors.js";
import type { Client } from "../../protocol/client.js";
import type { MigrationView } from "../../protocol/views.js";
import { connect } from "../connect.js";
import { DETACH_OPTION, idOf, oneAddress } from "../live/flags.js";
import { followMigration } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { EXIT, printResult } from "../output.js";
import { describeOutcome } from "../render/moves.js";

interface Flags {
  readonly cancel?: boolean;
  readonly detach?: boolean;
  readonly json?: boolean;
}

function begin(
  client: Client,
  unit: number,
  to: string | undefined,
  cancel: boolean,
): Promise<{ migration: MigrationView | null }> {
  if (cancel && to === undefined) return client.cancelMigration({ unit });
  if (!cancel && to !== undefined) return client.migrate({ unit, to });
  throw new InputError(cancel ? "--cancel takes a unit and no address" : "say where to: ballast migrate UNIT ADDRESS");
}

async function migrate(unit: number, to: string | undefined, { cancel = false, detach, json }: Flags): Promise<void> {
  const client = connect();
  const { migration } = await begin(client, unit, to, cancel);
  if (!migration) return printResult({ json }, { migration }, () => `Unit ${unit} is on ${to} already.`);
  if (detach) return printResult({ json }, { migration }, () => describeOutcome(migration));
  const result = await followMigration(client, migration);
  printResult({ json }, result, () =>
    [result.migration, result.returned].flatMap((move) => (move ? [describeOutcome(move)] : [])).join("\n"),
  );
  const reached = cancel ? (result.returned?.phase ?? "done") === "done" : result.migration.phase === "done";
  if (!reached) process.exitCode = EXIT.failed;
}

export function command(): Command {
  return newCommand(
    "migrate",
    "Move a unit, with its data, to another server.",
    "ballast migrate 1001 127.0.0.2:2882",
    "ballast migrate --cancel 1001",
  )
    .argument("<unit>", "the unit's id", idOf("UNIT"))
    .argument("[address]", "the destination", oneAddress)
    .option("--cancel", "call off the unit's move, in any phase")
    .option(...DETACH_OPTION)
    .option(...JSON_OPTION)
    .action(migrate);
}
