import { Unreachable } from "../../src/client/client.js";
import { MIGRATION_PHASES, type MigrationPhase } from "../../src/model/migration.js";
import { Refused } from "../../src/model/refused.js";
import type { MigrationView } from "../../src/protocol/api/views.js";
import { allBut, type Party } from "./network.js";
import type { Random } from "./random.js";
import { LEASE_MS, type Rig } from "./rig.js";
import { PATIENCE_MS, pause } from "./waiting.js";

const AIMED_AT: MigrationPhase[] = ["preparing", "copying", "pausing", "pausing", "starting", "starting", "releasing"];
const CRASHES = ["cancel", "kill root", "kill source", "kill destination"] as const;
const CUTS = [
  "cut off source",
  "cut off destination",
  "cut source from root",
  "cut destination from root",
  "cut between",
] as const;
type FaultKind = (typeof CRASHES)[number] | (typeof CUTS)[number] | "kill gateway";

export interface Fault {
  readonly kind: FaultKind;
  readonly phase: MigrationPhase;
  readonly delayMs: number;
  /** How long the party stays dead, or the network cut. */
  readonly lastsMs: number;
}

export interface Move {
  readonly view: MigrationView;
  readonly source: number;
  readonly destination: number;
}

/** Every fifth move, beginning with the first, has none: those show the pause of an ordinary move. */
export function drawFaults(random: Random, moveIndex: number, withCuts: boolean): Fault[] {
  if (moveIndex % 5 === 0) return [];
  return Array.from({ length: 1 + random.below(2) }, (_, index) => {
    const cutting = withCuts && index === 0;
    const kind = random.pick<FaultKind>(cutting ? CUTS : [...CRASHES, ...CRASHES, "kill gateway"]);
    const outlastsLease = random.below(cutting ? 2 : 5) === 0;
    const lastsMs = (outlastsLease ? LEASE_MS : 0) + random.below(cutting ? LEASE_MS : 1000);
    return { kind, phase: random.pick(AIMED_AT), delayMs: random.below(20), lastsMs };
  });
}

/** Gives up once the root service is gone: the fault then strikes while it is down. */
async function untilPhase(rig: Rig, { id }: MigrationView, wanted: MigrationPhase): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  // The answer comes with the next phase. The wait is short, for a phase that began between two questions.
  for (let waitMs = 0; Date.now() < deadline; waitMs = 30) {
    const view = await rig.client.migration({ id, waitMs }).catch(() => undefined);
    if (!view || MIGRATION_PHASES.indexOf(view.phase) >= MIGRATION_PHASES.indexOf(wanted)) return;
    await pause(0);
  }
}

async function cancel(rig: Rig, unit: number): Promise<void> {
  // The move may be over, and the root service may be dead.
  await rig.client.cancelMigration({ unit }).catch((error) => {
    if (!(error instanceof Refused || error instanceof Unreachable)) throw error;
  });
}

/** Waits for the fault's moment, causes it and undoes it. Gives the time at which it struck. */
export async function inflict(rig: Rig, { view, source, destination }: Move, fault: Fault): Promise<number> {
  const crash = async (party: Party): Promise<void> => {
    await rig.kill(party);
    await pause(fault.lastsMs);
    rig.run(party);
  };
  const cut = async (agent: number, from: Party[]): Promise<void> => {
    const heal = rig.network.cut?.(agent, from);
    await pause(fault.lastsMs);
    heal?.();
  };
  const actions: Record<FaultKind, () => Promise<void>> = {
    cancel: () => cancel(rig, view.unit),
    "kill root": () => crash("root"),
    "kill source": () => crash(source),
    "kill destination": () => crash(destination),
    "kill gateway": () => crash("gateway"),
    "cut off source": () => cut(source, allBut(source)),
    "cut off destination": () => cut(destination, allBut(destination)),
    "cut source from root": () => cut(source, ["root"]),
    "cut destination from root": () => cut(destination, ["root"]),
    "cut between": () => cut(source, [destination]),
  };
  await untilPhase(rig, view, fault.phase);
  await pause(fault.delayMs);
  const struckAt = Date.now();
  rig.note(`  ${fault.kind}${fault.kind === "cancel" ? "" : ` for ${fault.lastsMs} ms`}, aimed at ${fault.phase}`);
  await actions[fault.kind]();
  return struckAt;
}
