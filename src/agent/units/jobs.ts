import { messageOf } from "../../model/errors.js";
import { type HostOrder, logName } from "../../protocol/agent/orders.js";
import type { Mover } from "../copies/mover.js";
import { type AgentEvent, holdsOrderedData, type Job, type JobResult } from "../core/vocabulary.js";
import { runProgram } from "../disk/files.js";
import type { Launcher, LauncherParts } from "./launcher.js";

export interface JobParts extends LauncherParts {
  readonly launcher: Launcher;
  readonly mover: Mover;
  tell(event: AgentEvent): void;
}

async function create({ folders, ports, launcher }: JobParts, order: HostOrder, signal: AbortSignal): Promise<void> {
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

async function perform(parts: JobParts, unitId: number, job: Job, signal: AbortSignal): Promise<"done" | "skipped"> {
  const { folders, ports, launcher, mover, workloads, tell } = parts;
  if (job.kind === "create") await create(parts, job.order, signal);
  else if (job.kind === "restore") {
    await folders.restore(job.order, job.entry);
    ports.release(unitId);
  } else if (job.kind === "discard") {
    const { toTrash, reason, tenant, migrationId } = job.order;
    await workloads.removeLog(logName({ unitId }));
    const entry = await folders.clear(unitId, toTrash, { reason, tenant, migrationId });
    // The next move may count on this room.
    if (entry !== undefined) await folders.trash.measure(entry);
    ports.release(unitId);
  } else if (job.kind === "receive") {
    ports.release(unitId);
    await mover.receive(job.order, job.move, signal, (stamp) => tell({ type: "receiving", unitId, stamp }));
  } else if (job.kind === "inspect") await folders.mendStamp(job.order);
  else {
    // The folder is looked at again just before use: somebody may have removed it since.
    if (!holdsOrderedData(await folders.readStamp(unitId), job.order)) return "skipped";
    if (job.kind !== "launch") await mover.send(job.kind, unitId, job.move, signal);
    else
      tell({
        type: "launched",
        workloadId: job.workloadId,
        ...(await launcher.launchService(job.workloadId, job.order)),
      });
  }
  return "done";
}

/** Never rejects. */
export async function runJob(parts: JobParts, unitId: number, job: Job, signal: AbortSignal): Promise<JobResult> {
  const ending = await perform(parts, unitId, job, signal).then(
    (outcome) => ({ outcome }),
    (error) => ({ outcome: "failed" as const, error: messageOf(error) }),
  );
  return { ...(signal.aborted ? { outcome: "aborted" } : ending), ...(await parts.folders.look(unitId)) };
}
