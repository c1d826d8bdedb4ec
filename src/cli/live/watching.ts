// Shows an operation's progress. Ctrl-C ends only the waiting, and a restart of the root service is sat out.
import type { Client } from "../../client/client.js";
import * as Waiting from "../../client/waiting.js";
import { INTERRUPTED } from "../../model/workload.js";
import type { MigrationView, OperationView } from "../../protocol/api/views.js";
import { printProgress, printWarning } from "../output.js";
import { describeProgress } from "../render/moves.js";

const LOOK_EVERY_MS = 200;
const PROGRESS_LINE_EVERY_MS = 1000;
const WORTH_TELLING_AFTER_MS = 5000;

const shownMoves = new Map<number, { phase: string; line: string; at: number }>();

function onAbsence(cause: string): void {
  printWarning(`${cause}; waiting for it`);
}

export function patiently<Result>(ask: () => Promise<Result>): Promise<Result> {
  return Waiting.patiently(ask, onAbsence);
}

/** Without an id, the command has been sent and not yet answered. */
export function explainInterruption(id?: number): void {
  process.removeAllListeners("SIGINT").once("SIGINT", () => {
    const again =
      id === undefined ? "`ballast operations` lists it" : `\`ballast operations ${id} --wait\` waits for it again`;
    const cancel = shownMoves.size > 0 ? ", and `ballast migrate --cancel UNIT` calls a move off" : "";
    printProgress(`Only the waiting has ended, and the work goes on. ${again}${cancel}.`);
    process.exit(INTERRUPTED);
  });
}

/** Prints a move's phase when it changes, and its copying once a second. */
function showMove(move: MigrationView): void {
  const last = shownMoves.get(move.id);
  const line = describeProgress(move);
  if (line === last?.line || (last?.phase === move.phase && Date.now() - last.at < PROGRESS_LINE_EVERY_MS)) return;
  shownMoves.set(move.id, { phase: move.phase, line, at: Date.now() });
  printProgress(`unit ${move.unit}, ${move.from} -> ${move.to}: ${line}`);
}

/** Gives the operation once it has ended, or is far enough. */
export function follow(
  client: Client,
  answer: { readonly operation?: number | undefined },
  isFarEnough: (operation: OperationView) => boolean = () => false,
): Promise<OperationView> {
  let wait: { for: string | undefined; tellAt: number } | undefined;
  explainInterruption(answer.operation);
  const isEnough = (operation: OperationView): boolean => {
    const { waitingFor, migrations } = operation;
    if (isFarEnough(operation)) return true;
    migrations.forEach(showMove);
    if (!wait || wait.for !== waitingFor) wait = { for: waitingFor, tellAt: Date.now() + WORTH_TELLING_AFTER_MS };
    if (migrations.length > 0 || Date.now() < wait.tellAt) return false;
    wait.tellAt = Number.POSITIVE_INFINITY;
    printProgress(`waiting for ${waitingFor}`);
    return false;
  };
  return Waiting.waitFor(client, answer, { lookEveryMs: LOOK_EVERY_MS, isEnough, onAbsence });
}
