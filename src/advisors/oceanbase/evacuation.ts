// What RootService does with the units of a server that is being deleted, or is permanently offline: it places them
// one after another, as it would new ones, and moves no other unit out of their way.
import { type Cluster, type ClusterUnit, ownerOf } from "../../model/cluster.js";
import type { Move } from "../../model/plan.js";
import { addResources } from "../../model/resources.js";
import { bestOf } from "./placement.js";
import type { Settings } from "./queries.js";
import { fillOf, hasRoom, type Seat, seatsByZone } from "./rebalance.js";
import { SYS_TENANT } from "./tenants.js";

/** Up to this many units, every order is tried. */
const UNITS_PERMUTED = 5;

export interface Evacuation {
  /** With the units taken by id. */
  readonly moves: readonly Pick<Move, "unit" | "from" | "to">[];
  readonly stranded: readonly ClusterUnit[];
  /** No view shows the order in which OceanBase takes tenants. `someOrders`: only some of those tried place all. */
  readonly fits: "yes" | "someOrders" | "no";
}

function permutations<T>(items: readonly T[]): T[][] {
  if (items.length <= 1) return [[...items]];
  return items.flatMap((item, index) => permutations(items.toSpliced(index, 1)).map((rest) => [item, ...rest]));
}

/** The first is by id. The real moves take sys first and ungranted pools last; DELETE SERVER's check does not. */
function ordersOf(units: readonly ClusterUnit[], isCheck: boolean): ClusterUnit[][] {
  const rising = (["memoryMb", "milliCpu", "logDiskMb"] as const).map((field) =>
    units.toSorted((a, b) => a.size[field] - b.size[field]),
  );
  const orders =
    units.length <= UNITS_PERMUTED
      ? permutations(units)
      : [units, ...rising].flatMap((each) => [each, each.toReversed()]);
  const rank = ({ tenant }: ClusterUnit): number => (tenant === SYS_TENANT ? 0 : tenant === undefined ? 2 : 1);
  return isCheck
    ? orders.map((order) => [...order])
    : orders.map((order) => order.toSorted((a, b) => rank(a) - rank(b)));
}

export class Evacuator {
  private readonly seats: Map<string, Seat[]>;
  private readonly unitsOn: Map<string, ClusterUnit[]>;
  /** By zone: the servers that are down or being deleted, whose units want the same room. */
  private readonly emptying = new Map<string, string[]>();

  constructor(
    cluster: Cluster,
    private readonly settings: Settings,
  ) {
    this.seats = seatsByZone(cluster, false);
    this.unitsOn = new Map(cluster.servers.map(({ address }) => [address, []]));
    // A migrating unit has its room at both ends already.
    for (const unit of cluster.units) if (!unit.migratingTo) this.unitsOn.get(unit.server)?.push(unit);
    for (const { address, zone, status } of cluster.servers) {
      if (status === "inactive" || status === "draining")
        this.emptying.set(zone, [...(this.emptying.get(zone) ?? []), address]);
    }
  }

  /** What becomes of the units of these servers of one zone. */
  rehearse(zone: string, servers: readonly string[], isCheck = false): Evacuation {
    const seats = (this.seats.get(zone) ?? []).filter(({ server }) => !servers.includes(server.address));
    const leaving = new Set([...servers, ...(this.emptying.get(zone) ?? [])]);
    const units = [...leaving].flatMap((address) => this.unitsOn.get(address) ?? []).sort((a, b) => a.id - b.id);
    const isAmple = units.every((unit) => seats.filter((seat) => this.takes(seat, unit)).length >= units.length);
    const outcomes = ordersOf(units, isCheck)
      .slice(0, isAmple ? 1 : undefined)
      .map((order) => this.place(order, seats, servers));
    const failures = outcomes.filter(({ stranded }) => stranded.length > 0);
    return {
      moves: outcomes[0]?.moves ?? [],
      stranded: failures[0]?.stranded ?? [],
      fits: failures.length === 0 ? "yes" : failures.length < outcomes.length ? "someOrders" : "no",
    };
  }

  private takes({ server, used, owners }: Seat, unit: ClusterUnit): boolean {
    const diskFill = fillOf(used.dataDiskMb + unit.size.dataDiskMb, server.capacity.dataDiskMb);
    return (
      !owners.has(ownerOf(unit)) &&
      100 * diskFill < this.settings.data_disk_usage_limit_percentage &&
      hasRoom({ server, used }, unit.size)
    );
  }

  private place(
    order: readonly ClusterUnit[],
    start: readonly Seat[],
    asked: readonly string[],
  ): Omit<Evacuation, "fits"> {
    const seats = [...start];
    const [moves, stranded]: [Evacuation["moves"][number][], ClusterUnit[]] = [[], []];
    for (const unit of order) {
      const seat = bestOf(
        seats.filter((each) => this.takes(each, unit)),
        unit.size,
      );
      if (seat) {
        const owners = new Set([...seat.owners, ownerOf(unit)]);
        seats[seats.indexOf(seat)] = { ...seat, owners, used: addResources(seat.used, unit.size) };
      }
      if (!asked.includes(unit.server)) continue;
      if (seat) moves.push({ unit: unit.id, from: unit.server, to: seat.server.address });
      else stranded.push(unit);
    }
    return { moves, stranded };
  }
}
