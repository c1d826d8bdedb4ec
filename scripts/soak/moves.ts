// Moves a database again and again under writes, with faults aimed at each phase.
import assert from "node:assert/strict";
import { countBy, median } from "remeda";
import type { MigrationView, UnitView } from "../../src/protocol/api/views.js";
import { drawFaults, type Fault, inflict } from "./faults.js";
import type { Database } from "./load.js";
import { AGENTS } from "./network.js";
import { Random } from "./random.js";
import type { Rig } from "./rig.js";
import { underLoad } from "./under-load.js";
import { until } from "./waiting.js";

export interface SoakOptions {
  readonly seed: number;
  readonly migrations: number;
}

interface Round {
  readonly move: MigrationView;
  readonly strikes: { kind: string; phase: string }[];
  readonly beganAt: number;
  readonly endedAt: number;
}

async function moveOnce(
  rig: Rig,
  unit: UnitView,
  destination: number,
  faults: Fault[],
): Promise<Omit<Round, "endedAt">> {
  const beganAt = Date.now();
  const request = { unit: unit.id, to: rig.addressOf(destination) };
  const view = await until(
    "a move is accepted",
    async () => (await rig.client.migrate(request)).migration ?? undefined,
  );
  const source = rig.agentOf(unit);
  rig.note(`move ${view.id}: agent-${source} to agent-${destination}`);
  const times = await Promise.all(faults.map((fault) => inflict(rig, { view, source, destination }, fault)));
  if (faults.length > 0) await rig.untilAllHeard();
  await rig.settled(unit.tenant ?? "");
  const move = await rig.client.migration({ id: view.id });
  rig.note(`  ${move.phase}${move.detail ? `: ${move.detail}` : ""}`);
  assert.ok(move.phase === "done" || move.detail, `move ${move.id} is ${move.phase} with no reason stored`);
  const phaseAt = (time = 0): string => move.history.findLast(({ at }) => at <= time)?.phase ?? "queued";
  return { move, beganAt, strikes: faults.map(({ kind }, index) => ({ kind, phase: phaseAt(times[index]) })) };
}

/** For each round, the longest time that no client had an acknowledgement. */
function longestSilencesMs(rounds: Round[], acknowledgedAt: number[]): number[] {
  return rounds.map(({ beganAt, endedAt }) =>
    acknowledgedAt.reduce(
      (longest, at, index) =>
        at > beganAt && at <= endedAt ? Math.max(longest, at - (acknowledgedAt[index - 1] ?? at)) : longest,
      0,
    ),
  );
}

function spread(values: number[]): object {
  return { count: values.length, median: median(values), longest: Math.max(0, ...values) };
}

export async function soakMoves(rig: Rig, database: Database, { seed, migrations }: SoakOptions): Promise<object> {
  const random = new Random(seed);
  const rounds: Round[] = [];
  await rig.start();
  const { acknowledgedAt, counts } = await underLoad(rig, database, async ({ load, witness }) => {
    for (let index = 0; index < migrations && witness.overlaps.size === 0; index += 1) {
      const unit = await rig.settled(database.name);
      const destination = random.pick(AGENTS.filter((agent) => agent !== rig.agentOf(unit)));
      const round = await moveOnce(rig, unit, destination, drawFaults(random, index, rig.network.cut !== undefined));
      await load.untilWriting();
      rounds.push({ ...round, endedAt: Date.now() });
      const home = `${rig.folderOf(rig.agentOf(await rig.settled(database.name)))}/`;
      await until("the service runs where the root service says", () => witness.look()[0]?.folder.startsWith(home));
    }
  });
  const [calm, troubled] = [
    rounds.filter(({ strikes }) => !strikes.length),
    rounds.filter(({ strikes }) => strikes.length),
  ];
  assert.ok(
    rounds.some(({ move }) => move.phase === "done"),
    "no move was completed",
  );
  const strikes = rounds.flatMap((round) => round.strikes);
  return {
    seed,
    migrations: countBy(rounds, ({ move }) => move.phase),
    returns: rounds.filter(({ move }) => move.returnId !== undefined).length,
    faults: countBy(strikes, ({ kind }) => kind),
    faultsByPhase: countBy(strikes, ({ phase }) => phase),
    ...counts,
    dataMb: (await rig.settled(database.name)).dataMb,
    reportedPauseMs: spread(calm.flatMap(({ move }) => move.pauseMs ?? [])),
    clientPauseMs: spread(longestSilencesMs(calm, acknowledgedAt)),
    clientPauseWithFaultsMs: spread(longestSilencesMs(troubled, acknowledgedAt)),
  };
}
