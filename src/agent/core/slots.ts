import { type Chore, type Slot, type Surroundings, slotOf } from "./vocabulary.js";

/** Two chores with the same purpose: the one that is running need not make way for the other. */
function purposeOf(chore: Chore | undefined): string {
  if (chore?.kind === "create")
    return `create ${chore.order.dataId} ${chore.order.revision} ${JSON.stringify(chore.order.service.init)}`;
  return chore && "move" in chore ? `${chore.kind} ${chore.move.migrationId}` : String(chore?.kind);
}

/** True for work on a copy that only reads it, and allows for changes. Any other needs the unit to itself. */
export function allowsLaunch(chore: Chore | undefined): boolean {
  return chore === undefined || chore.kind === "catchUp";
}

/** The chores that run for one unit. */
export class Slots {
  private readonly running: { [Name in Slot]?: Chore | undefined } = {};
  private aborting: Chore | undefined;

  constructor(private readonly unitId: number) {}

  get copyChore(): Chore | undefined {
    return this.running.copy;
  }

  get isIdle(): boolean {
    return !this.running.launch && !this.running.copy;
  }

  get mayLaunch(): boolean {
    return !this.running.launch && allowsLaunch(this.running.copy);
  }

  start(world: Surroundings, chore: Chore): void {
    this.running[slotOf(chore)] = chore;
    world.act({ type: "startChore", unitId: this.unitId, chore });
  }

  /** Starts the wanted work on the copy as soon as it may, and aborts any other that can be. */
  workOnCopy(world: Surroundings, wanted: Chore | undefined): void {
    const { copy, launch } = this.running;
    if (!copy && wanted && (!launch || allowsLaunch(wanted))) this.start(world, wanted);
    const abortable = copy && (copy.kind === "create" || "move" in copy);
    if (!abortable || copy === this.aborting || purposeOf(copy) === purposeOf(wanted)) return;
    this.aborting = copy;
    world.act({ type: "abortChore", unitId: this.unitId, slot: "copy" });
  }

  /** Gives the chore that has ended. */
  free(slot: Slot): Chore | undefined {
    const chore = this.running[slot];
    this.running[slot] = undefined;
    return chore;
  }
}
