import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdir, readdir } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type HostOrder, logName, type TaskOrder } from "../../model/orders.js";
import { type Ending, LOG_STREAMS } from "../../model/workload.js";
import type { Ports } from "../core/vocabulary.js";
import { removeTree } from "../disk/files.js";
import type { UnitFolders } from "../disk/unit-folders.js";
import type { WorkloadSpec, WorkloadStatus, Workloads } from "../workload/contract.js";
import { giveTo, grantVariables, invocationOf, serviceVariables } from "./environment.js";
import type { UnitPorts } from "./ports.js";
import type { TaskInputs } from "./task-inputs.js";

export const HELPER_PREFIX = "helper-";
const TASK_LOGS_KEPT = 500;
/** A service with no `ready` command that has opened no port counts as ready after this long. */
const QUIET_READY_MS = 3000;
const PROBE_TIMEOUT_MS = 10_000;
const LAST_WORDS_BYTES = 400;

export interface LauncherParts {
  readonly host: string;
  readonly folder: string;
  readonly workloads: Workloads;
  readonly folders: UnitFolders;
  readonly ports: UnitPorts;
  readonly inputs: TaskInputs;
}

async function accepts(host: string, port: number | undefined): Promise<boolean> {
  const socket = connect({ host, port: port ?? 0 });
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/** Turns orders into workloads: services, tasks, and the short commands that set a service up and probe it. */
export class Launcher {
  private readonly helpers = new Map<string, (ending: Ending) => void>();
  /** Where each stream of a log ended when its workload began. */
  private readonly logMarks = new Map<string, { log: string; offsets: number[] }>();

  constructor(private readonly parts: LauncherParts) {}

  async launchService(workloadId: string, order: HostOrder): Promise<{ pid: number | undefined; ports: Ports }> {
    const { workloads, folders, ports: unitPorts } = this.parts;
    const ports = await unitPorts.forLaunch(order);
    await giveTo(order.service.user, folders.dataOf(order.unitId));
    const spec = await this.specFor(workloadId, order, order.service.command, ports);
    await this.markLog(spec);
    return { pid: (await workloads.launch(spec)).pid, ports };
  }

  /** Rejects with the reason if `init` fails. */
  async runInit(order: HostOrder, init: readonly string[], signal: AbortSignal): Promise<void> {
    const spec = await this.specFor(HELPER_PREFIX + randomUUID(), order, init, await this.parts.ports.forLaunch(order));
    await this.markLog(spec);
    const { exitStatus, reason } = await this.withLastWords(spec.id, await this.runHelper(spec, signal));
    if (exitStatus !== 0) throw new Error(`init ${reason}`);
  }

  /** Resolves once the service is ready, and rejects once `signal` says that it has ended. */
  async untilReady(order: HostOrder, signal: AbortSignal): Promise<void> {
    const { host, workloads, ports: unitPorts } = this.parts;
    const ports = await unitPorts.current(order);
    const began = Date.now();
    const isReady = async (): Promise<boolean> => {
      if (!order.service.ready) return (await accepts(host, ports.main)) || Date.now() - began > QUIET_READY_MS;
      const id = HELPER_PREFIX + randomUUID();
      const spec = { ...(await this.specFor(id, order, order.service.ready, ports)), log: id };
      const ending = await this.runHelper(spec, signal, PROBE_TIMEOUT_MS).finally(() => workloads.removeLog(id));
      return ending.exitStatus === 0;
    };
    // Quick at first, because a move's pause lasts until the answer is yes.
    while (!(await isReady())) await sleep(Math.min(1000, 10 + (Date.now() - began) / 10), undefined, { signal });
  }

  async launchTask(workloadId: string, order: TaskOrder, beside: HostOrder | undefined): Promise<WorkloadStatus> {
    const { host, workloads, folders, ports } = this.parts;
    const cwd = this.scratchOf(order.taskId);
    await mkdir(this.tasksFolder, { recursive: true, mode: 0o711 });
    await mkdir(cwd, { recursive: true, mode: 0o700 });
    await giveTo(order.user, cwd);
    const ofService = beside && serviceVariables(host, await ports.current(beside), folders.dataOf(order.unitId));
    const given = { ...ofService, ...grantVariables(order), TASK_ID: String(order.taskId) };
    const invocation = await invocationOf({
      ...order,
      user: order.user,
      env: { ...beside?.service.env, ...order.env },
      given,
    });
    const unit = { id: order.unitId, ...order.cpu };
    const input = order.hasInput ? this.parts.inputs.fileOf(order.taskId) : undefined;
    if (input !== undefined) await giveTo(order.user, input);
    const command =
      input === undefined ? invocation.command : ["/bin/sh", "-c", 'exec "$@" <"$0"', input, ...invocation.command];
    return workloads.launch({
      ...invocation,
      command,
      id: workloadId,
      log: logName(order),
      cwd,
      limitMb: order.memoryMb,
      unit,
    });
  }

  /** The emptied scratch folder stays, as the record of which tasks still have logs. */
  async cleanUpTask(taskId: number): Promise<void> {
    await this.parts.inputs.remove(taskId);
    await removeTree(this.scratchOf(taskId));
    await mkdir(this.scratchOf(taskId), { recursive: true });
    const live = new Set(this.parts.workloads.list().map(({ id }) => id));
    const ended = (await readdir(this.tasksFolder)).map(Number).filter((id) => !live.has(logName({ taskId: id })));
    for (const id of ended.sort((a, b) => a - b).slice(0, -TASK_LOGS_KEPT)) {
      await this.parts.workloads.removeLog(logName({ taskId: id }));
      await removeTree(this.scratchOf(id));
    }
  }

  helperEnded(workloadId: string, ending: Ending): void {
    this.helpers.get(workloadId)?.(ending);
  }

  /** Adds the last line that a failed service wrote, which is usually the cause. */
  async withLastWords(workloadId: string, ending: Ending): Promise<Ending> {
    const mark = this.logMarks.get(workloadId);
    this.logMarks.delete(workloadId);
    if (!mark || ending.cause !== "exit" || ending.exitStatus === 0) return ending;
    const lines = await Promise.all(
      LOG_STREAMS.map(async (stream, position) => {
        const { offset, data } = await this.parts.workloads.readLog(
          mark.log,
          stream,
          -LAST_WORDS_BYTES,
          LAST_WORDS_BYTES,
        );
        const fresh = data.subarray(Math.max(0, (mark.offsets[position] ?? 0) - offset));
        return fresh.toString().trim().split("\n").at(-1);
      }),
    );
    const words = lines.findLast(Boolean);
    return words ? { ...ending, reason: `${ending.reason}: ${words}` } : ending;
  }

  private get tasksFolder(): string {
    return join(this.parts.folder, "tasks");
  }

  private scratchOf(taskId: number): string {
    return join(this.tasksFolder, String(taskId));
  }

  private async markLog({ id, log }: WorkloadSpec): Promise<void> {
    const ends = await Promise.all(LOG_STREAMS.map((stream) => this.parts.workloads.readLog(log, stream, -1, 1)));
    this.logMarks.set(id, { log, offsets: ends.map(({ offset, data }) => offset + data.length) });
  }

  private async specFor(id: string, order: HostOrder, command: readonly string[], ports: Ports): Promise<WorkloadSpec> {
    const { unitId, service, memoryMb, heapMb, cpu } = order;
    const cwd = this.parts.folders.dataOf(unitId);
    const given = { ...serviceVariables(this.parts.host, ports, cwd), ...grantVariables(order) };
    const invocation = await invocationOf({ command, env: service.env, user: service.user, given, heapMb });
    return { ...invocation, id, log: logName(order), cwd, limitMb: memoryMb, unit: { id: unitId, ...cpu } };
  }

  private async runHelper(spec: WorkloadSpec, signal: AbortSignal, timeoutMs?: number): Promise<Ending> {
    const { workloads } = this.parts;
    signal.throwIfAborted();
    const kill = (): void => workloads.kill(spec.id);
    const timer = timeoutMs === undefined ? undefined : setTimeout(kill, timeoutMs);
    signal.addEventListener("abort", kill);
    const ending = await new Promise<Ending>((resolve) => {
      this.helpers.set(spec.id, resolve);
      void workloads.launch(spec);
    });
    clearTimeout(timer);
    signal.removeEventListener("abort", kill);
    this.helpers.delete(spec.id);
    await workloads.forget(spec.id);
    return ending;
  }
}
