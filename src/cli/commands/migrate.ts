import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import { InputError } from "../../model/errors.js";
import type { RouteOutput } from "../../protocol/api/routes.js";
import { connect } from "../connect.js";
import { DETACH_OPTION, idOf, oneAddress } from "../live/flags.js";
import { concludeWith } from "../live/outcome.js";
import { follow, patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { printResult } from "../output.js";
import { describeOutcome } from "../render/moves.js";

interface Flags {
  readonly cancel?: boolean;
  readonly detach?: boolean;
  readonly json?: boolean;
}

function begin(client: Client, unit: number, to: string | undefined, cancel: boolean): Promise<RouteOutput<"migrate">> {
  if (cancel && to === undefined) return client.cancelMigration({ unit });
  if (!cancel && to !== undefined) return client.migrate({ unit, to });
  throw new InputError(cancel ? "--cancel takes a unit and no address" : "say where to: ballast migrate UNIT ADDRESS");
}

async function migrate(unit: number, to: string | undefined, { cancel = false, detach, json }: Flags): Promise<void> {
  const client = connect();
  const answer = await begin(client, unit, to, cancel);
  const { migration: begun } = answer;
  if (!begun) return printResult({ json }, answer, () => `Unit ${unit} is on ${to} already.`);
  if (detach) return printResult({ json }, answer, () => describeOutcome(begun));
  const operation = await follow(client, answer);
  const migration = await patiently(() => client.migration({ id: begun.id }));
  const { returnId: id } = migration;
  const returned = id === undefined ? undefined : await patiently(() => client.migration({ id }));
  const moves = returned ? [migration, returned] : [migration];
  concludeWith({ json }, { ...answer, migration, returned }, operation, moves.map(describeOutcome).join("\n"));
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
