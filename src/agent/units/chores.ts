import { messageOf } from "../../model/errors.js";
import { type HostOrder, logName } from "../../protocol/agent/orders.js";
import type { Mover } from "../copies/mover.js";
import { type AgentEvent, type Chore, type ChoreResult, holdsOrderedData } from "../core/vocabulary.js";
import { runProgram } from "../disk/files.js";
import type { Launcher, LauncherParts } from "./launcher.js";

export interface ChoreParts extends LauncherParts {
  readonly launcher: Launcher;
  readonly mover: Mover;
  tell(event: AgentEvent): void;
}

async function create({ folders, ports, launcher }: ChoreParts, order: HostOrder, signal: AbortSignal): Promise<void> {
  const { unitId, dataId, tenant, service } = order;
  ports.release(unitId);
  await folders.begin(unitId, { dataId, tenant, whole: false }, "the unit was started again without it");
  await launcher.handOverData(order);
  if (service.init) {
    await launcher.runInit(order, service.init, signal);
    await runProgram("sync", ["--file-system", "--", folders.dataOf(unitId)]);
  }
  await folders.writeStamp(unitId, { dataId, tenant, whole: true });
}

async function perform(
  parts: ChoreParts,
  unitId: number,
  chore: Chore,
  signal: AbortSignal,
): Promise<Pick<ChoreResult, "outcome" | "forecast">> {
  const { folders, ports, launcher, mover, workloads, tell } = parts;
  if (chore.kind === "create") await create(parts, chore.order, signal);
  else if (chore.kind === "restore") {
    await folders.restore(chore.order, chore.entry);
    ports.release(unitId);
  } else if (chore.kind === "discard") {
    const { toTrash, reason, tenant, migrationId } = chore.order;
    await workloads.removeLog(logName({ unitId }));
    const entry = await folders.clear(unitId, toTrash, { reason, tenant, migrationId });
    // The next move may count on this room.
    if (entry !== undefined) await folders.trash.measure(entry);
    ports.release(unitId);
  } else if (chore.kind === "receive") {
    ports.release(unitId);
    await mover.receive(chore.order, chore.move, signal, (stamp) => tell({ type: "receiving", unitId, stamp }));
  } else if (chore.kind === "inspect") await folders.mendStamp(chore.order);
  else {
    // The folder is looked at again just before use: somebody may have removed it since.
    if (!holdsOrderedData(await folders.readStamp(unitId), chore.order)) return { outcome: "skipped" };
    const { order } = chore;
    const flush = async (): Promise<void> =>
      tell({ type: "flushed", unitId, failure: await launcher.flush(order, signal) });
    if (chore.kind === "catchUp")
      return {
        outcome: "done",
        forecast: await mover.catchUp(unitId, chore.move, signal, order.service.flush && flush),
      };
    if (chore.kind !== "launch") await mover.finish(unitId, chore.move, signal);
    else
      tell({
        type: "launched",
        workloadId: chore.workloadId,
        ...(await launcher.launchService(chore.workloadId, order)),
      });
  }
  return { outcome: "done" };
}

/** Never rejects. */
export async function runChore(
  parts: ChoreParts,
  unitId: number,
  chore: Chore,
  signal: AbortSignal,
): Promise<ChoreResult> {
  const ending = await perform(parts, unitId, chore, signal).catch((error) => ({
    outcome: "failed" as const,
    error: messageOf(error),
  }));
  return { ...(signal.aborted ? { outcome: "aborted" } : ending), ...(await parts.folders.look(unitId)) };
}
