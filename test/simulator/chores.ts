// The agent's slow work, on the fake disk. Each chore takes time, may fail, and may be cut short by a crash.
import { type Chore, type ChoreResult, mayStartOn, slotOf } from "../../src/agent/core/vocabulary.js";
import type { DiscardOrder, HostOrder, MoveOrder } from "../../src/protocol/agent/orders.js";
import type { AgentRun, Machine } from "./machine.js";
import { performProtection, refresh } from "./protection.js";

const SENDER_PATIENCE_MS = 15_000;

export interface RunningChore {
  readonly kind: Chore["kind"];
  /** The unit whose data it has on the way to a standby. */
  sends?: number;
  abort(): void;
}

export interface Context {
  readonly machine: Machine;
  readonly agent: AgentRun;
  readonly unitId: number;
  readonly chore: RunningChore;
  after(minMs: number, maxMs: number, step: () => void): void;
  end(outcome: ChoreResult["outcome"], more?: Partial<ChoreResult>): void;
}

export function clear(
  { machine, unitId }: Context,
  toTrash: boolean,
  { migrationId, isSpareStandby }: Partial<DiscardOrder> = {},
) {
  const { world, folders, trash } = machine;
  const folder = folders.get(unitId);
  world.referee.clearing(machine, unitId, toTrash);
  folders.delete(unitId);
  if (!toTrash || !folder?.stamp.whole) return;
  const id = `${unitId}-${world.clock.now}`;
  const { tenant, dataId } = folder.stamp;
  const facts = {
    tenant,
    dataId,
    migrationId,
    isSpareStandby,
    reason: "",
    trashedAt: world.clock.now,
    deleting: false,
  };
  trash.set(id, { entry: { id, unitId, ...facts }, data: folder.data });
  machine.tell({ type: "machine", ...machine.description });
}

function create(context: Context, { dataId, tenant }: HostOrder) {
  const { machine, unitId, after, end } = context;
  clear(context, true);
  const folder = { stamp: { dataId, tenant, whole: false }, data: 0 };
  machine.folders.set(unitId, folder);
  after(5, 500, () => {
    if (machine.world.faulty()) return end("failed");
    folder.stamp = { ...folder.stamp, whole: true };
    end("done");
  });
}

function restore(context: Context, { dataId, tenant }: HostOrder, entry: string) {
  const { machine, unitId, after, end } = context;
  const trashed = machine.trash.get(entry);
  if (!trashed) return end("failed");
  clear(context, true);
  after(1, 10, () => {
    machine.trash.delete(entry);
    machine.folders.set(unitId, { stamp: { dataId, tenant, whole: true, restored: entry }, data: trashed.data });
    machine.tell({ type: "machine", ...machine.description });
    end("done");
  });
}

function receive(context: Context, order: HostOrder, { migrationId, secret, copiesData }: MoveOrder) {
  const { machine, agent, unitId, end } = context;
  const tell = () => machine.tell({ type: "receiving", unitId, stamp: machine.folders.get(unitId)?.stamp });
  if (machine.folders.get(unitId)?.stamp.migrationId !== migrationId) {
    if (machine.world.faulty()) return end("failed");
    clear(context, order.service.keepData);
    const stamp = { dataId: order.dataId, tenant: order.tenant, whole: false, migrationId };
    if (copiesData) machine.folders.set(unitId, { stamp, data: 0 });
  }
  agent.receptions.set(secret, tell);
  tell();
}

function send(context: Context, move: MoveOrder, final: boolean, deadline: number) {
  const { machine, unitId, after, end } = context;
  const { world } = machine;
  const destination = world.machineAt(move.to);
  const sealed = destination.agent?.frozen ? undefined : destination.agent?.receptions.get(move.secret);
  const [from, to] = [machine.folders.get(unitId), destination.folders.get(unitId)];
  if (!from || from.isEmptied || world.faulty() || world.clock.now > deadline) return end("failed");
  if (!sealed || !to || machine.cutOff || destination.cutOff)
    return after(500, 1500, () => send(context, move, final, deadline));
  if (!to.stamp.whole) to.data = from.data;
  after(5, 1500, () => {
    const open = destination.agent?.receptions.get(move.secret) === sealed;
    if (!open) return send(context, move, final, deadline);
    if (final) to.stamp = { ...to.stamp, whole: true };
    if (final) sealed();
    after(1, 5, () => end(world.faulty() ? "failed" : "done"));
  });
}

function perform(context: Context, chore: Chore) {
  const { machine, unitId, end } = context;
  if (performProtection(context, chore)) return;
  if (chore.kind === "inspect") end("done");
  else if (chore.kind === "create") create(context, chore.order);
  else if (chore.kind === "restore") restore(context, chore.order, chore.entry);
  else if (chore.kind === "receive") receive(context, chore.order, chore.move);
  else if (chore.kind === "discard") {
    clear(context, chore.order.toTrash, chore.order);
    end("done");
  } else if (!mayStartOn(machine.look(unitId), chore.order)) end("skipped");
  else if (chore.kind === "launch") {
    machine.spawn(chore.workloadId, chore.order);
    machine.tell({ type: "launched", workloadId: chore.workloadId, ports: { main: 1 } });
    end("done");
  } else if ("move" in chore) {
    const [{ order, move }, final] = [chore, chore.kind === "finish"];
    const deadline = machine.world.clock.now + SENDER_PATIENCE_MS;
    if (order.standby?.server !== move.to) send(context, move, final, deadline);
    else refresh(context, order, order.standby, deadline, final ? move.migrationId : undefined);
  }
}

export function runChore(machine: Machine, agent: AgentRun, unitId: number, chore: Chore) {
  let over = false;
  const slot = slotOf(chore);
  const after: Context["after"] = (minMs, maxMs, step) =>
    machine.later(agent, machine.world.clock.between(minMs, maxMs), () => over || step());
  const end: Context["end"] = (outcome, more) => {
    over = true;
    if (machine.agent !== agent) return;
    agent.chores.delete(`${slot} ${unitId}`);
    if (chore.kind === "receive") agent.receptions.delete(chore.move.secret);
    if (chore.kind === "standBy") agent.receptions.delete(chore.standby.secret);
    const result = {
      ...more,
      outcome,
      error: outcome === "failed" ? "a fault" : undefined,
      ...machine.look(unitId),
      forecast: chore.kind === "catchUp" ? { lastRoundMs: machine.lastRoundMs, method: "reading" as const } : undefined,
    };
    machine.tell({ type: "choreEnded", unitId, slot, result });
  };
  const running = { kind: chore.kind, abort: () => after(1, 50, () => end("aborted")) };
  agent.chores.set(`${slot} ${unitId}`, running);
  after(1, 40, () => perform({ machine, agent, unitId, chore: running, after, end }, chore));
}
