import { EDGE_POINTS } from "../rules/load.js";
import { IndexSet, indexes } from "./index-set.js";
import { groupsAt, NO_GROUP, ROLE, type ZoneProblem } from "./problem.js";

/** Where each unit is, with the sums that the searches read kept up to date. It checks nothing by itself. */
export class Layout {
  readonly serverCount: number;
  readonly unitCount: number;
  readonly openServers: Int32Array;
  /** Per unit: its server. */
  readonly at: Int32Array;
  /** Per server and dimension. Negative where the server is over. */
  readonly free: Float64Array;
  /** Per server, in points. */
  readonly load: Float64Array;
  /** Per server: its units, without the markers. */
  readonly unitsOn: number[][];
  /** Per server: how many of its units came from elsewhere. */
  readonly guests: Int32Array;
  /** Per server: how many units it has too many, summed over the groups. */
  readonly clashes: Int32Array;
  /** The units that are not at home. */
  readonly displaced: IndexSet;
  /** Over the open servers. */
  totalLoad = 0;
  dataMb = 0;
  private readonly slot: Int32Array;
  /** Per server: the CPU and the memory that its units add to its load. */
  private readonly loadSums: Float64Array;
  /** Per server: the groups that its markers keep off it. */
  private readonly markedOn: number[][];
  /** Per group. */
  private readonly members: number[][] = [];

  constructor(readonly problem: ZoneProblem) {
    const { open, home, role } = problem;
    this.serverCount = open.length;
    this.unitCount = home.length;
    this.openServers = Int32Array.from(indexes(open.length).filter((server) => open[server]));
    this.at = new Int32Array(home.length).fill(-1);
    this.free = problem.room.slice();
    this.load = problem.baseLoad.slice();
    this.unitsOn = Array.from(open, () => []);
    this.markedOn = Array.from(open, () => []);
    this.loadSums = new Float64Array(2 * open.length);
    this.guests = new Int32Array(open.length);
    this.clashes = new Int32Array(open.length);
    this.displaced = new IndexSet(home.length);
    this.slot = new Int32Array(home.length);
    for (let unit = 0; unit < home.length; unit++) {
      const groups = groupsAt(problem, unit);
      for (const group of groups) {
        while (this.members.length <= group) this.members.push([]);
        this.members[group]!.push(unit);
      }
      if (role[unit] !== ROLE.marker) continue;
      this.at[unit] = home[unit]!;
      this.markedOn[home[unit]!]!.push(...groups);
    }
    for (let unit = 0; unit < home.length; unit++) if (role[unit] !== ROLE.marker) this.put(unit, home[unit]!);
    this.resum();
  }

  get average(): number {
    return this.totalLoad / Math.max(1, this.openServers.length);
  }

  unitsWith(role: number): number[] {
    const units: number[] = [];
    for (let unit = 0; unit < this.unitCount; unit++) if (this.problem.role[unit] === role) units.push(unit);
    return units;
  }

  /** Clears the rounding errors that `totalLoad` gathers. */
  resum(): void {
    let total = 0;
    for (let index = 0; index < this.openServers.length; index++) total += this.load[this.openServers[index]!]!;
    this.totalLoad = total;
  }

  /** The load that a unit adds to a server. */
  points(unit: number, server: number): number {
    const { load, cpuPoints, memoryPoints } = this.problem;
    return load[2 * unit]! * cpuPoints[server]! + load[2 * unit + 1]! * memoryPoints[server]!;
  }

  /** How far a load is beyond the band, in points. The band's edge is outside it. */
  excess(load: number, average: number): number {
    const beyond = Math.abs(load - average) - this.problem.tolerancePoints + 2 * EDGE_POINTS;
    return Math.max(beyond, 0);
  }

  admits(server: number, unit: number): boolean {
    return this.problem.admits[this.problem.admission[unit]! * this.serverCount + server] === 1;
  }

  /** In how many of this unit's groups the server holds another unit, `ignored` aside. */
  clashesOf(server: number, unit: number, ignored = -1): number {
    const { groups, groupsPerUnit } = this.problem;
    let clashes = 0;
    for (let cell = unit * groupsPerUnit; cell < (unit + 1) * groupsPerUnit && groups[cell] !== NO_GROUP; cell++) {
      if (this.holds(server, groups[cell]!, unit, ignored)) clashes++;
    }
    return clashes;
  }

  /** Whether the server holds a member of the group, besides the member `unit` and `ignored`. */
  holds(server: number, group: number, unit: number, ignored = -1): boolean {
    const members = this.members[group]!;
    if (members.length === 1) return false;
    const residents = this.unitsOn[server]!;
    const marked = this.markedOn[server]!;
    if (members.length <= residents.length + marked.length) {
      for (let index = 0; index < members.length; index++) {
        const other = members[index]!;
        if (this.at[other] === server && other !== unit && other !== ignored) return true;
      }
      return false;
    }
    const { groups, groupsPerUnit } = this.problem;
    for (let index = 0; index < residents.length; index++) {
      const other = residents[index]!;
      for (let cell = other * groupsPerUnit; cell < (other + 1) * groupsPerUnit; cell++) {
        if (groups[cell] === group && other !== unit && other !== ignored) return true;
      }
    }
    return marked.includes(group);
  }

  hasRoom(server: number, unit: number): boolean {
    const { size, dimensions } = this.problem;
    for (let dimension = 0; dimension < dimensions; dimension++) {
      const needed = size[unit * dimensions + dimension]!;
      if (needed > 0 && needed > this.free[server * dimensions + dimension]!) return false;
    }
    return true;
  }

  /** The fit rule of fit.ts: whether the unit could start moving there now. */
  fits(server: number, unit: number): boolean {
    return (
      this.at[unit] !== server &&
      this.hasRoom(server, unit) &&
      this.admits(server, unit) &&
      this.clashesOf(server, unit) === 0
    );
  }

  /** Whether the unit would fit there once every unit that may move had left. */
  couldHold(server: number, unit: number): boolean {
    const { size, room, dimensions } = this.problem;
    for (let dimension = 0; dimension < dimensions; dimension++) {
      if (size[unit * dimensions + dimension]! > room[server * dimensions + dimension]!) return false;
    }
    return (
      this.admits(server, unit) && !this.markedOn[server]!.some((group) => groupsAt(this.problem, unit).includes(group))
    );
  }

  move(unit: number, to: number): void {
    const from = this.at[unit]!;
    const residents = this.unitsOn[from]!;
    const last = residents.pop()!;
    if (last !== unit) {
      residents[this.slot[unit]!] = last;
      this.slot[last] = this.slot[unit]!;
    }
    if (this.clashes[from]! > 0) this.clashes[from]! -= this.clashesOf(from, unit);
    this.account(unit, from, -1);
    this.put(unit, to);
  }

  /** The displaced units and their servers, in pairs. */
  displacements(): Int32Array {
    const pairs = new Int32Array(2 * this.displaced.size);
    for (let index = 0; index < this.displaced.size; index++) {
      const unit = this.displaced.members[index]!;
      pairs[2 * index] = unit;
      pairs[2 * index + 1] = this.at[unit]!;
    }
    return pairs;
  }

  /** Goes back to these displacements, or with none, sends every unit home. */
  restore(pairs: Int32Array = new Int32Array(0)): void {
    while (this.displaced.size > 0) {
      const unit = this.displaced.members[this.displaced.size - 1]!;
      this.move(unit, this.problem.home[unit]!);
    }
    for (let index = 0; index < pairs.length; index += 2) this.move(pairs[index]!, pairs[index + 1]!);
    this.resum();
  }

  private put(unit: number, server: number): void {
    this.clashes[server]! += this.clashesOf(server, unit);
    this.at[unit] = server;
    this.slot[unit] = this.unitsOn[server]!.push(unit) - 1;
    this.displaced.set(unit, server !== this.problem.home[unit]);
    this.account(unit, server, 1);
  }

  private account(unit: number, server: number, sign: number): void {
    const { size, dimensions, baseLoad, cpuPoints, memoryPoints, open, home, dataMb } = this.problem;
    const row = server * dimensions;
    for (let dimension = 0; dimension < dimensions; dimension++) {
      this.free[row + dimension]! -= sign * size[unit * dimensions + dimension]!;
    }
    // From the exact integer sums, so that a load never depends on the path that led to it.
    const { loadSums } = this;
    loadSums[2 * server]! += sign * this.problem.load[2 * unit]!;
    loadSums[2 * server + 1]! += sign * this.problem.load[2 * unit + 1]!;
    const load =
      baseLoad[server]! +
      loadSums[2 * server]! * cpuPoints[server]! +
      loadSums[2 * server + 1]! * memoryPoints[server]!;
    if (open[server]) this.totalLoad += load - this.load[server]!;
    this.load[server] = load;
    if (server === home[unit]) return;
    this.guests[server]! += sign;
    this.dataMb += sign * dataMb[unit]!;
  }
}
