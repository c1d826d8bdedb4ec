import { type Command, Option } from "commander";
import type { Client } from "../../client/client.js";
import { InputError } from "../../model/errors.js";
import { costOf, costWarnings, describeCost } from "../../model/move-costs.js";
import type { RouteOutput } from "../../protocol/api/routes.js";
import { connect } from "../connect.js";
import { DETACH_OPTION, idOf, oneAddress } from "../live/flags.js";
import { conclude, concludeWith } from "../live/outcome.js";
import { follow, patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { printResult } from "../output.js";
import { describeOutcome } from "../render/moves.js";

interface Flags {
  readonly cancel?: boolean;
  readonly dryRun?: boolean;
  readonly detach?: boolean;
  readonly json?: boolean;
}

function begin(client: Client, unit: number, to: string | undefined, cancel: boolean): Promise<RouteOutput<"migrate">> {
  if (cancel && to === undefined) return client.cancelMigration({ unit });
  if (!cancel && to !== undefined) return client.migrate({ unit, to });
  throw new InputError(cancel ? "--cancel takes a unit and no address" : "say where to: ballast migrate UNIT ADDRESS");
}

async function preview(client: Client, unit: number, to: string, json?: boolean): Promise<void> {
  const { migration } = await client.migrate({ unit, to, dryRun: true });
  const costs = migration ? (await client.units({ unit })).units.map(costOf) : [];
  const lines = costs.map((cost) => `Moving unit ${unit} from ${migration?.from} to ${to} ${describeCost(cost)}.`);
  const text = `${lines[0] ?? `Unit ${unit} is on ${to} already.`}\nA dry run: nothing was moved.`;
  conclude({ json }, { migration, problems: costWarnings(costs) }, text);
}

async function migrate(
  unit: number,
  to: string | undefined,
  { cancel = false, dryRun, detach, json }: Flags,
): Promise<void> {
  const client = connect();
  if (dryRun && to !== undefined) return preview(client, unit, to, json);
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
    .addOption(
      new Option("--dry-run", "show the data to copy and the pause to expect, and move nothing").conflicts("cancel"),
    )
    .option(...DETACH_OPTION)
    .option(...JSON_OPTION)
    .action(migrate);
}
