// Judges the promises from outside: from the fake machines, and from the records, by sums of its own.
import type { AgentAction } from "../../src/agent/core/vocabulary.js";
import type { Change } from "../../src/model/change.js";
import type { Ending } from "../../src/model/ending.js";
import { Refused } from "../../src/model/refused.js";
import { allLeftovers, homeOf } from "../../src/root/core/copies/look-up.js";
import type { CopyRecord, EventRecord } from "../../src/root/core/state/records.js";
import type { RootState } from "../../src/root/core/state/state.js";
import { CAPACITY, type Machine, type Process } from "./machine.js";
import type { World } from "./world.js";

export class BrokenPromise extends Error {}

function must(holds: unknown, promise: number, what: () => string) {
  if (!holds) throw new BrokenPromise(`promise ${promise}: ${what()}`);
}

export class Referee {
  /** Units whose data an operator has given up or replaced, which promise 4 exempts. */
  readonly forgiven = new Set<number>();
  readonly events: EventRecord[] = [];
  launches = 0;
  lastSaveAt = 0;
  private readonly lastWrite = new Map<number, number>();
  private readonly homes = new Map<number, string>();
  private readonly movedAway = new Map<Machine, Set<number>>();
  private readonly startedTasks = new Set<string>();
  private readonly memoryKills = new Map<string, Machine>();
  private forcedKills: { machine: Machine; unitId: number }[] = [];
  private readonly outcomes = new Map<string, Error | undefined>();

  constructor(private readonly world: World) {}

  /** Promise 1, on the books: a moving unit counts on both servers, and so does a copy that is not confirmed dead. */
  checkBooks(state: RootState) {
    const places = new Map<string, Map<number, { tenant: string; milliCpu: number; memoryMb: number }>>();
    const add = (server: string, unitId: number, tenant: string, { milliCpu, memoryMb }: typeof CAPACITY) =>
      places.set(server, (places.get(server) ?? new Map()).set(unitId, { tenant, milliCpu, memoryMb }));
    for (const { server, unitId, tenant, size } of allLeftovers(state)) add(server, unitId, tenant, size);
    for (const unit of state.units.values()) {
      const pool = state.pools.get(unit.poolId);
      const move = state.activeMigrationOfUnit.first(unit.id);
      const tenant = state.tenants.find(pool.tenantId)?.name ?? pool.name;
      for (const server of move ? [move.from, move.to] : [homeOf(state, unit)])
        add(server, unit.id, tenant, state.configs.get(pool.configId).size);
    }
    for (const [server, units] of places) {
      if (this.wasFoundOverfull(state, server)) continue;
      const held = [...units.values()];
      for (const field of ["milliCpu", "memoryMb"] as const) {
        must(
          held.reduce((sum, unit) => sum + unit[field], 0) <= CAPACITY[field],
          1,
          () => `${server} is over its ${field}`,
        );
      }
      must(new Set(held.map(({ tenant }) => tenant)).size === held.length, 1, () => `${server} holds a tenant twice`);
    }
  }

  /** A recovery decides nothing: it writes down what it finds, and tells the operator. */
  private wasFoundOverfull(state: RootState, server: string) {
    const tells = ({ kind, message }: EventRecord) =>
      kind === "recovery_finding" && message.startsWith(`${server} has`);
    return this.world.hasRestores && state.events.all().some(tells);
  }

  saved({ table, key, value }: Change) {
    this.lastSaveAt = this.world.clock.now;
    if (table === "events" && value) {
      const event = value as EventRecord;
      this.events.push(event);
      if (event.kind !== "request") this.world.say(() => `root: ${event.message}`);
      if (event.kind === "give_up_unit" || event.kind === "restore_unit") this.forgiven.add(event.unit!);
    }
    // A home's key is its unit's id. A restored store shows its homes only as it saves their units again.
    if ((table !== "copies" && table !== "units") || Number.isNaN(Number(key))) return;
    const home = (this.world.root.stored.get(`copies/${key}`)?.value as CopyRecord | undefined)?.server;
    this.homes.set(Number(key), home ?? "nowhere");
    if (home) this.movedAway.get(this.world.machineAt(home))?.delete(Number(key));
  }

  answered(key: string, error: Error | undefined) {
    this.outcomes.set(key, error);
  }

  returned(machine: Machine) {
    const elsewhere = [...this.homes].filter(([, home]) => home !== machine.address);
    this.movedAway.set(machine, new Set(elsewhere.map(([unitId]) => unitId)));
  }

  diskLost(machine: Machine) {
    this.forcedKills = this.forcedKills.filter((kill) => kill.machine !== machine);
    for (const [workloadId, where] of this.memoryKills) if (where === machine) this.memoryKills.delete(workloadId);
  }

  decided(machine: Machine, action: AgentAction) {
    if (action.type !== "startChore" || action.chore.kind !== "launch") return;
    // A recovery that has not heard the unit's new home knows no better, and promise 4 lets these two kinds overlap.
    if (this.world.hasRestores && (!action.chore.order.service.keepData || this.forgiven.has(action.unitId))) return;
    const stale = this.movedAway.get(machine)?.has(action.unitId);
    must(!stale, 4, () => `${machine.address} came back and started unit ${action.unitId} on an old assignment`);
  }

  launching(machine: Machine, { id, order }: Process) {
    this.launches += 1;
    if ("taskId" in order) {
      must(!this.startedTasks.has(id), 3, () => `${id} ran twice`);
      this.startedTasks.add(id);
      return;
    }
    const services = machine.running.filter((other) => !("taskId" in other.order));
    const usedMb = services.reduce((sum, other) => sum + other.order.memoryMb, order.memoryMb);
    must(usedMb <= CAPACITY.memoryMb, 1, () => `services of ${usedMb} MB run on ${machine.address}`);
    must(
      !services.some((other) => other.order.tenant === order.tenant),
      1,
      () => `${order.tenant} runs twice on ${machine.address}`,
    );
    const { unitId } = order;
    if (!order.service.keepData || this.forgiven.has(unitId)) return;
    const twin = this.world.machines.find((other) =>
      other.running.some((process) => process.id.startsWith(`unit-${unitId}-`)),
    );
    must(!twin, 4, () => `unit ${unitId} runs on ${twin?.address} and on ${machine.address}`);
    const [found, written] = [machine.folders.get(unitId)?.data, this.lastWrite.get(unitId) ?? 0];
    must(found === written, 4, () => `unit ${unitId} starts on ${machine.address} with write ${found} of ${written}`);
    this.write(machine, unitId);
  }

  /** A service writes as it starts and as it exits, so any copy made before its end is out of date. */
  ending(machine: Machine, { id, order }: Process, cause: Ending["cause"] | "force") {
    if (cause === "force" && !("taskId" in order)) this.forcedKills.push({ machine, unitId: order.unitId });
    if (cause === "memory") this.memoryKills.set(id, machine);
    if (!("taskId" in order)) this.write(machine, order.unitId);
  }

  clearing(machine: Machine, unitId: number, toTrash: boolean) {
    const folder = machine.folders.get(unitId);
    must(
      !machine.running.some(({ id }) => id.startsWith(`unit-${unitId}-`)),
      4,
      () => `the folder of unit ${unitId} is taken from its running service`,
    );
    if (!folder?.stamp.whole || !folder.stamp.tenant.startsWith("db") || folder.data === 0) return;
    must(toTrash, 4, () => `data of unit ${unitId} on ${machine.address} is deleted, not trashed`);
  }

  /** Promises 2 and 6, over the whole run. */
  checkHistory() {
    const applied = this.events.filter(({ kind }) => kind === "request").map(({ message }) => message);
    const isStored = (kind: string, text: string) =>
      this.events.some((event) => event.kind === kind && event.message.includes(text));
    for (const [key, error] of this.outcomes) {
      const times = applied.filter((other) => other === key).length;
      must(
        times === (error ? 0 : 1),
        2,
        () => `${key} was ${error ? "refused" : "acknowledged"}, and applied ${times} times`,
      );
      if (error instanceof Refused)
        must(isStored("refused", error.message), 6, () => `no reason is stored for: ${error.message}`);
    }
    for (const move of this.world.root.state.migrations.values()) {
      const told = this.events.filter(({ migration }) => migration === move.id).length;
      must(move.reason !== "" && told >= 1, 6, () => `no reason is stored for move ${move.id}`);
    }
    for (const { machine, unitId } of this.forcedKills) {
      const tells = ({ kind, server, message }: EventRecord) =>
        kind === "forced_kill" && server === machine.address && message.includes(`unit ${unitId}`);
      must(this.events.some(tells), 6, () => `the forced kill of unit ${unitId} on ${machine.address} is not stored`);
    }
    for (const id of this.memoryKills.keys())
      must(isStored("memory_kill", `${id} ended`), 6, () => `no reason is stored for the kill of ${id}`);
  }

  /** What a healed cluster must come to: each service running once, at home, and nothing else. */
  checkSettled() {
    const { state } = this.world.root;
    const waitsForOperator = (unitId: number) => state.units.get(unitId).health?.state === "dataMissing";
    const moving = state.migrationsByProgress.get("active").filter((move) => !waitsForOperator(move.unitId));
    must(moving.length === 0, 5, () => `move ${moving[0]?.id} is stuck in ${moving[0]?.phase}`);
    const [leftover] = allLeftovers(state);
    must(!leftover, 5, () => `a copy of unit ${leftover.unitId} is never discarded`);
    must(
      state.tasksByState.count("running") === 0,
      5,
      () => `task ${state.tasksByState.first("running")?.id} never ends`,
    );
    const running = this.world.machines.flatMap((machine) =>
      machine.running.map(({ order }) => `${order.unitId} on ${machine.address}`),
    );
    const wanted = state.units.all().filter((unit) => unit.deployment && !unit.stopped && !waitsForOperator(unit.id));
    const expected = wanted.map((unit) => `${unit.id} on ${homeOf(state, unit)}`);
    must(
      running.sort().join() === expected.sort().join(),
      5,
      () => `running: ${running.join(", ")}; expected: ${expected.join(", ")}`,
    );
  }

  private write(machine: Machine, unitId: number) {
    const folder = machine.folders.get(unitId);
    this.lastWrite.set(unitId, (this.lastWrite.get(unitId) ?? 0) + 1);
    if (folder) folder.data = this.lastWrite.get(unitId)!;
  }
}
