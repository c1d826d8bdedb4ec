// Following long work in the cluster. Ctrl-C ends only the watching, and a restart of the root service is sat out.
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, Unreachable } from "../../client/client.js";
import { OperationError } from "../../model/errors.js";
import { isCommitted, isOver } from "../../model/migration.js";
import { INTERRUPTED } from "../../model/workload.js";
import type { MigrationView, PlanView, StatusView, UnitView } from "../../protocol/api/views.js";
import { printProgress, printWarning } from "../output.js";
import { describeProgress } from "../render/moves.js";

const LOOK_EVERY_MS = 200;
const ROOT_PATIENCE_MS = 120_000;
const PROGRESS_LINE_EVERY_MS = 1000;

export async function patiently<Result>(ask: () => Promise<Result>): Promise<Result> {
  const deadline = Date.now() + ROOT_PATIENCE_MS;
  for (let attempt = 0; ; attempt += 1) {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      if (Date.now() > deadline)
        throw new OperationError(`${error.message}; what it has accepted stands, and the outcome is not known`);
      if (attempt === 0) printWarning(`${error.message}; waiting for it`);
      await sleep(LOOK_EVERY_MS);
    }
  }
}

/** Gives a function that prints a move's phase when it changes, and its copying once a second. */
function progressPrinter(): (move: MigrationView) => void {
  const shown = new Map<number, { phase: string; line: string; at: number }>();
  if (process.listenerCount("SIGINT") === 0) {
    process.once("SIGINT", () => {
      const cancel = shown.size > 0 ? "; `ballast migrate --cancel UNIT` calls a move off" : "";
      printProgress(`Only the watching has ended, and the work goes on. See \`ballast status\`${cancel}.`);
      process.exit(INTERRUPTED);
    });
  }
  return (move) => {
    const last = shown.get(move.id);
    const line = describeProgress(move);
    if (line === last?.line || (last?.phase === move.phase && Date.now() - last.at < PROGRESS_LINE_EVERY_MS)) return;
    shown.set(move.id, { phase: move.phase, line, at: Date.now() });
    printProgress(`unit ${move.unit}, ${move.from} -> ${move.to}: ${line}`);
  };
}

/** Past its commit point, a move waits for as long as its destination is silent or lacks the data. */
export function describeStall({ unit: id, to, phase }: MigrationView, units: readonly UnitView[]): string[] {
  const unit = isCommitted(phase) && phase !== "releasing" ? units.find((each) => each.id === id) : undefined;
  const stalled = `the move of unit ${id} cannot go on`;
  const cure = `\`ballast give-up ${id}\` starts it from the copy at the source`;
  if (unit?.silentSince !== undefined)
    return [`${stalled} until ${to} is back: that server is silent, and may be running the service; ${cure}`];
  return unit?.state === "dataMissing" ? [`${stalled}: its data is missing on ${to}; ${cure}`] : [];
}

/** Gives the move as it ended or stalled and, if the unit had to be sent back, that move too. */
export async function followMigration(
  client: Client,
  first: MigrationView,
): Promise<{ migration: MigrationView; returned?: MigrationView; problems: string[] }> {
  const show = progressPrinter();
  let migration = first;
  while (!isOver(migration.phase)) {
    show(migration);
    const { units } = await patiently(() => client.units({ unit: first.unit }));
    const problems = describeStall(migration, units);
    if (problems.length > 0) return { migration, problems };
    migration = await patiently(() => client.migration({ id: first.id, waitMs: LOOK_EVERY_MS }));
  }
  const { returnId: id } = migration;
  if (id === undefined) return { migration, problems: [] };
  const back = await followMigration(client, await patiently(() => client.migration({ id })));
  return { migration, returned: back.migration, problems: back.problems };
}

/** Shows the moves in flight until `outcomeOf` gives something. */
export async function followCluster<Outcome>(
  client: Client,
  outcomeOf: (status: StatusView) => Outcome | undefined,
): Promise<Outcome> {
  const show = progressPrinter();
  for (;;) {
    const began = Date.now();
    const status = await patiently(() => client.status());
    status.migrations.forEach(show);
    const outcome = outcomeOf(status);
    if (outcome !== undefined) return outcome;
    // A large cluster's status is costly, so it is asked for less often.
    await sleep(Math.max(LOOK_EVERY_MS, 4 * (Date.now() - began)));
  }
}

/** Throws if one of their moves has stalled. */
export async function followPlans(client: Client, ids: readonly number[]): Promise<PlanView[]> {
  await followCluster(client, ({ zones, migrations, units }) => {
    const moves = migrations.filter(({ plan = 0 }) => ids.includes(plan));
    const [stall] = moves.flatMap((move) => describeStall(move, units));
    if (stall !== undefined) throw new OperationError(stall);
    return zones.some(({ plan }) => plan && ids.includes(plan.id)) ? undefined : true;
  });
  return Promise.all(ids.map((id) => patiently(() => client.plan({ id }))));
}
