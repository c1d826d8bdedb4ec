import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import { InputError } from "../../model/errors.js";
import { formatElapsed } from "../../model/quantities.js";
import type { MigrationView } from "../../protocol/api/views.js";
import { connect } from "../connect.js";
import { DETACH_OPTION, idOf, oneAddress } from "../live/flags.js";
import { conclude, History } from "../live/outcome.js";
import { settledUnits } from "../live/settling.js";
import { followCluster, followMigration, patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { EXIT, printProgress, printResult } from "../output.js";
import { describeOutcome } from "../render/moves.js";

const LONGEST_PROBATION_MS = 60_000;
const PROBATION_MARGIN = 1.5;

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

/** A service that fails only some time after it is ready is watched for as long as it went between its last two failures. */
async function probationMs(client: Client, unit: number): Promise<number> {
  const { events } = await client.events({ unit, kind: "service_failed,memory_kill", limit: 20 });
  const [earlier, last] = events.filter(({ task }) => task === undefined).slice(-2);
  const { at: now } = await client.status({ limit: 0 });
  const keepsFailing = earlier && last && now - earlier.at < 3 * LONGEST_PROBATION_MS;
  return keepsFailing ? Math.min(LONGEST_PROBATION_MS, PROBATION_MARGIN * (last.at - earlier.at)) : 0;
}

/** What is wrong with the unit's service, now that it has come to rest. One that is not meant to run has nothing wrong. */
async function serviceProblems(client: Client, id: number): Promise<readonly string[]> {
  const watchMs = await patiently(() => probationMs(client, id));
  if (watchMs > 0) printProgress(`unit ${id} has been failing, so it is watched for ${formatElapsed(watchMs)}`);
  const until = Date.now() + watchMs;
  return followCluster(client, (status) => {
    const unit = status.units.find((each) => each.id === id);
    if (unit?.serviceMb === 0 || unit?.heldBy !== undefined) return [];
    const problems = settledUnits(status, [id], "running")?.problems;
    return problems?.length === 0 && Date.now() < until ? undefined : problems;
  });
}

async function migrate(unit: number, to: string | undefined, { cancel = false, detach, json }: Flags): Promise<void> {
  const client = connect();
  const history = await History.fromNow(client);
  const { migration } = await begin(client, unit, to, cancel);
  if (!migration) return printResult({ json }, { migration }, () => `Unit ${unit} is on ${to} already.`);
  if (detach) return printResult({ json }, { migration }, () => describeOutcome(migration));
  const { problems: stalls, ...result } = await followMigration(client, migration);
  const unsettled = stalls.length > 0 ? stalls : await serviceProblems(client, unit);
  const { warnings, problems: kills } = await history.casualtiesOfMoves([unit]);
  const problems = [...kills, ...unsettled];
  const moves = [result.migration, result.returned].filter((move) => move !== undefined);
  conclude({ json }, { ...result, warnings, problems }, moves.map(describeOutcome).join("\n"));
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
