import type { Cluster, ClusterUnit, Group } from "../../model/cluster.js";
import type { Move } from "../../model/plan.js";
import { describeFailedRules, type FailedRule } from "../../model/refusal.js";
import { addLoad, addResources, type Load, type Resources } from "../../model/resources.js";
import { booksOf, groupsOfUnit } from "./books.js";
import { demandOf, failedRules, type ServerBook } from "./fit.js";

export type BareMove = Pick<Move, "unit" | "from" | "to">;

interface OpenBook extends ServerBook {
  used: Resources;
  settled: Load;
  /** Counted, because a cluster may come with a group twice on a server. */
  readonly groups: Map<Group, number>;
}

/** A cluster's books as moves are played on them, each checked by the one fit rule. */
export class Replay {
  private readonly open = new Map<string, OpenBook>();
  private readonly units: Map<number, ClusterUnit>;

  constructor(cluster: Pick<Cluster, "servers" | "units">) {
    for (const [address, book] of booksOf(cluster)) {
      this.open.set(address, { ...book, groups: new Map(book.server.reservedFor?.map((owner) => [owner, 1])) });
    }
    this.units = new Map(cluster.units.map((unit) => [unit.id, unit]));
    for (const unit of cluster.units) {
      this.count(unit.server, unit, 1);
      if (unit.migratingTo !== undefined) this.count(unit.migratingTo, unit, 1);
    }
  }

  get books(): ServerBook[] {
    return [...this.open.values()];
  }

  book(address: string): ServerBook {
    return this.open.get(address)!;
  }

  unit(id: number): ClusterUnit {
    return this.units.get(id)!;
  }

  failed(move: BareMove): FailedRule[] {
    return failedRules(this.book(move.to), demandOf(this.unit(move.unit)));
  }

  /** Charges the destination. An unsafe move is a fault in the search, and must never reach a user. */
  start(move: BareMove): void {
    const failed = this.failed(move);
    if (failed.length > 0) {
      throw new Error(`the plan would move unit ${move.unit} to ${move.to}: ${describeFailedRules(failed)}`);
    }
    this.charge(move.to, this.unit(move.unit), 1);
  }

  /** Releases the source. */
  finish(move: BareMove): void {
    this.charge(move.from, this.unit(move.unit), -1);
  }

  play(move: BareMove): void {
    this.start(move);
    this.finish(move);
  }

  /** Undoes a move that was only tried. */
  takeBack(move: BareMove): void {
    this.charge(move.to, this.unit(move.unit), -1);
    this.charge(move.from, this.unit(move.unit), 1);
  }

  private charge(address: string, unit: ClusterUnit, sign: 1 | -1): void {
    const book = this.open.get(address)!;
    book.used = addResources(book.used, unit.size, sign);
    book.settled = addLoad(book.settled, unit.load ?? unit.size, sign);
    this.count(address, unit, sign);
  }

  private count(address: string, unit: ClusterUnit, sign: 1 | -1): void {
    const groups = this.open.get(address)?.groups;
    for (const group of groupsOfUnit(unit)) {
      const count = (groups?.get(group) ?? 0) + sign;
      if (count > 0) groups?.set(group, count);
      else groups?.delete(group);
    }
  }
}

/** The cluster once the moves have ended. */
export function afterMoves<T extends Cluster>(cluster: T, moves: readonly BareMove[]): T {
  const destinations = new Map(moves.map((move) => [move.unit, move.to]));
  const units = cluster.units.map((unit) => {
    const server = destinations.get(unit.id);
    return server === undefined ? unit : { ...unit, server };
  });
  return { ...cluster, units };
}
