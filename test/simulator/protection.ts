// Standbys and snapshots on the fake disks.
import { type Chore, holdsOrderedData, type Stamp } from "../../src/agent/core/vocabulary.js";
import type { FetchOrder, HostOrder, SnapshotOrder, StandbyOrder } from "../../src/protocol/agent/orders.js";
import { type Context, clear } from "./chores.js";

const PATIENCE_MS = 15_000;

function isSound({ machine, unitId }: Context, order: HostOrder) {
  const folder = machine.folders.get(unitId);
  return holdsOrderedData(folder?.stamp, order) && !folder?.isEmptied;
}

function standBy(context: Context, order: HostOrder, { id, secret, inheritedAt }: StandbyOrder) {
  const { machine, agent, unitId, after, end } = context;
  const { dataId, tenant } = order;
  const found = machine.folders.get(unitId);
  if (found?.stamp.standby?.id !== id || found.stamp.dataId !== dataId) {
    if (inheritedAt !== undefined && isSound(context, order)) {
      found!.stamp = { dataId, tenant, whole: true, standby: { id, takenAt: inheritedAt } };
    } else {
      if (machine.world.faulty()) return end("failed");
      clear(context, true);
      machine.folders.set(unitId, { stamp: { dataId, tenant, whole: false, standby: { id } }, data: 0 });
    }
  }
  const tell = () => machine.tell({ type: "receiving", unitId, stamp: machine.folders.get(unitId)?.stamp });
  const look = () => (machine.folders.has(unitId) ? after(2000, 2000, look) : end("failed"));
  agent.receptions.set(secret, tell);
  tell();
  look();
}

/** Sends one instant to the standby. With a move's id, that ends the move. */
export function refresh(
  context: Context,
  order: HostOrder,
  standby: StandbyOrder,
  deadline: number,
  migrationId?: number,
) {
  const { machine, unitId, after, end } = context;
  const { world } = machine;
  const destination = world.machineAt(standby.server);
  const reception = () =>
    machine.cutOff || destination.cutOff || destination.agent?.frozen
      ? undefined
      : destination.agent?.receptions.get(standby.secret);
  const again = () => after(500, 1500, () => refresh(context, order, standby, deadline, migrationId));
  const opened = reception();
  if (!machine.folders.has(unitId) || world.faulty() || world.clock.now > deadline) return end("failed");
  // A sender does one thing at a time.
  const { chores } = context.agent;
  const isSending = [...chores.values()].some((chore) => chore.sends === unitId);
  const isRefreshDue = chores.get(`refresh ${unitId}`)?.kind === "refresh" && context.chore.kind !== "refresh";
  if (!opened || isSending || isRefreshDue) return again();
  context.chore.sends = unitId;
  if (machine.running.some(({ id }) => id.startsWith(`unit-${unitId}-`))) world.referee.write(machine, unitId);
  const [takenAt, { data, isEmptied }] = [world.clock.now, machine.folders.get(unitId)!];
  after(5, 1500, () => {
    context.chore.sends = undefined;
    const to = destination.folders.get(unitId);
    if (reception() !== opened || !to) return again();
    if (order.isProtected && (isEmptied || !isSound(context, order))) return end("failed");
    world.referee.overwriting(destination, unitId, data);
    const stamp: Stamp = { ...to.stamp, whole: true, migrationId, standby: { id: standby.id, takenAt } };
    Object.assign(to, { stamp, data });
    opened();
    after(1, 5, () => end(world.faulty() ? "failed" : "done", { frozenMs: 20 }));
  });
}

function takeSnapshot(context: Context, order: HostOrder, { onlyPrunes }: SnapshotOrder) {
  const { machine, unitId, after, end } = context;
  const { repository, clock } = machine.world;
  const { tenant, unitIndex } = order;
  const facts = {
    id: (0x10000000 + repository.length).toString(16),
    tenant,
    unit: unitId,
    unitIndex,
    takenAt: clock.now,
    sizeBytes: 1,
  };
  if (!isSound(context, order) || machine.world.faulty()) return end("done", { snapshot: { problem: "a fault" } });
  if (!onlyPrunes) repository.push({ facts, data: machine.folders.get(unitId)!.data });
  after(5, 3000, () => {
    const listed = repository
      .map((each) => each.facts)
      .filter((each) => each.tenant === tenant && each.unitIndex === unitIndex);
    end("done", { snapshot: { taken: facts.id, listed } });
  });
}

function fetchSnapshot(
  { machine, unitId, after, end }: Context,
  { tenant }: HostOrder,
  { entry: id, snapshot }: FetchOrder,
) {
  after(5, 3000, () => {
    const { world } = machine;
    const found = world.repository.find(({ facts }) => facts.id === snapshot);
    if (!found || world.faulty()) return end("failed");
    machine.trash.set(id, { entry: { id, unitId, tenant, reason: "", trashedAt: world.clock.now }, data: found.data });
    machine.tell({ type: "machine", ...machine.description });
    end("done");
  });
}

/** False for any other chore. */
export function performProtection(context: Context, chore: Chore) {
  const { machine, unitId, end } = context;
  const folder = machine.folders.get(unitId);
  if (chore.kind === "standBy") standBy(context, chore.order, chore.standby);
  else if (chore.kind === "refresh")
    refresh(context, chore.order, chore.standby, machine.world.clock.now + PATIENCE_MS);
  else if (chore.kind === "snapshot") takeSnapshot(context, chore.order, chore.snapshot);
  else if (chore.kind === "fetch") fetchSnapshot(context, chore.order, chore.fetch);
  else if (chore.kind === "promote") {
    if (folder) folder.stamp = { ...folder.stamp, standby: undefined };
    end("done");
  } else if (chore.kind === "watch") end("done");
  else return false;
  return true;
}
