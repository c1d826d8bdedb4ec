import type { Ending } from "../model/ending.js";
import { messageOf } from "../model/errors.js";
import type { AgentStatus } from "../protocol/agent/reports.js";
import { Forgetting } from "./core/forgetting.js";
import { type AgentAction, type AgentMemory, type Finding, type Slot, slotOf } from "./core/vocabulary.js";
import { roleOf } from "./core/workload-ids.js";
import { writeMemory } from "./disk/agent-folder.js";
import { type ChoreParts, runChore } from "./units/chores.js";
import { checkHealth, diskActivity, watchReadiness } from "./units/readiness.js";
import { failedLaunch } from "./workload/ending.js";

export interface ActuatorParts extends ChoreParts {
  send(status: AgentStatus): void;
  fault(error: unknown): void;
}

/** Carries out the agent's decisions, in order, and tells it what came of them. */
export class Actuator {
  private queue: Promise<void> = Promise.resolve();
  private newestMemory: AgentMemory | undefined;
  private readonly chores = new Map<`${Slot} ${number}`, AbortController>();
  private readonly probes = new Map<string, AbortController>();
  private readonly flushes = new Map<string, AbortController>();
  /** For each service whose health is checked, until it ends. */
  private readonly checks = new Map<string, { controller: AbortController; isBusy(): boolean }>();
  private readonly forgetting = new Forgetting((id) => void this.parts.workloads.forget(id).catch(this.parts.fault));
  private closed = false;

  constructor(private readonly parts: ActuatorParts) {}

  enqueue(actions: readonly AgentAction[]): void {
    for (const action of actions) {
      if (action.type === "save") this.newestMemory = action.memory;
      // At once, or a finding of the old check would be taken for one of the new.
      if (action.type === "probe") this.probes.get(action.workloadId)?.abort();
      this.queue = this.queue.then(() => (this.closed ? undefined : this.perform(action))).catch(this.parts.fault);
    }
  }

  async workloadEnded(workloadId: string, ending: Ending): Promise<void> {
    const { launcher, tell } = this.parts;
    for (const running of [this.probes, this.flushes]) running.get(workloadId)?.abort();
    this.checks.get(workloadId)?.controller.abort();
    this.checks.delete(workloadId);
    tell({ type: "ended", workloadId, ending: await launcher.lastWords.addTo(workloadId, ending).catch(() => ending) });
  }

  /** Drops the work in hand. The next agent finds on disk how far it got. */
  close(): void {
    this.closed = true;
    for (const controller of [...this.chores.values(), ...this.probes.values(), ...this.flushes.values()])
      controller.abort();
    for (const { controller } of this.checks.values()) controller.abort();
    this.parts.senders.endAll();
  }

  private async perform(action: AgentAction): Promise<void> {
    const { workloads, senders, send, fault } = this.parts;
    if (action.type === "save") await this.save();
    else if (action.type === "send") send(action.status);
    else if (action.type === "startChore") void this.startChore(action).catch(fault);
    else if (action.type === "abortChore") this.chores.get(`${action.slot} ${action.unitId}`)?.abort();
    else if (action.type === "endSending") senders.end(action.unitId, action.to);
    else if (action.type === "probe") void this.probe(action).catch(fault);
    else if (action.type === "check") void this.check(action);
    else if (action.type === "interrupt") workloads.interrupt(action.workloadId, action.why);
    else if (action.type === "flush") void this.flush(action);
    else if (action.type === "launchTask") void this.launchTask(action);
    else if (action.type === "signal") workloads.signal(action.workloadId, action.signal as NodeJS.Signals);
    else if (action.type === "kill") workloads.kill(action.workloadId);
    else void this.forget(action.workloadId).catch(fault);
  }

  /**
   * Saves that wait together are one save, of the newest. A failed one does not hold the agent up: a full disk is when
   * an order to discard matters most, and an agent that restarts does not act on what it saved.
   */
  private async save(): Promise<void> {
    const memory = this.newestMemory;
    this.newestMemory = undefined;
    if (!memory) return;
    const { folder } = this.parts;
    try {
      await writeMemory(folder, memory);
      this.forgetting.saved();
    } catch (error) {
      this.forgetting.saveFailed();
      this.parts.fault(`cannot save the orders in ${folder}: ${messageOf(error)}`);
    }
  }

  private async startChore({ unitId, chore }: Extract<AgentAction, { type: "startChore" }>): Promise<void> {
    const controller = new AbortController();
    const slot = slotOf(chore);
    this.chores.set(`${slot} ${unitId}`, controller);
    const result = await runChore(this.parts, unitId, chore, controller.signal);
    this.chores.delete(`${slot} ${unitId}`);
    this.parts.tell({ type: "choreEnded", unitId, slot, result });
  }

  private async probe({ workloadId, order }: Extract<AgentAction, { type: "probe" }>): Promise<void> {
    const { workloads, tell } = this.parts;
    if (!workloads.list().some(({ id, ending }) => id === workloadId && !ending)) return;
    const controller = new AbortController();
    this.probes.get(workloadId)?.abort();
    this.probes.set(workloadId, controller);
    const { signal } = controller;
    // What a command has left in the background answers for a moment before it is ended.
    const found = (finding: Finding): unknown =>
      signal.aborted || !workloads.isRunning(workloadId) || tell({ type: "probed", workloadId, finding });
    try {
      await watchReadiness({ parts: this.parts, workloadId, order, signal, found });
    } catch (error) {
      if (!controller.signal.aborted) throw error;
    } finally {
      if (this.probes.get(workloadId) === controller) this.probes.delete(workloadId);
    }
  }

  private async check({ workloadId, order }: Extract<AgentAction, { type: "check" }>): Promise<void> {
    const { parts, checks } = this;
    if (!parts.workloads.isRunning(workloadId)) return;
    const known = checks.get(workloadId) ?? {
      controller: new AbortController(),
      isBusy: diskActivity({ parts, workloadId }),
    };
    checks.set(workloadId, known);
    const { signal } = known.controller;
    const failure = await checkHealth({ parts, workloadId, order, signal }).catch(
      (error) => `could not run: ${messageOf(error)}`,
    );
    if (!signal.aborted) parts.tell({ type: "checked", workloadId, failure, isBusy: !!failure && known.isBusy() });
  }

  private async flush({ workloadId, order }: Extract<AgentAction, { type: "flush" }>): Promise<void> {
    const controller = new AbortController();
    this.flushes.set(workloadId, controller);
    const failure = await this.parts.launcher.flush(order, controller.signal);
    this.flushes.delete(workloadId);
    if (!controller.signal.aborted) this.parts.tell({ type: "flushed", unitId: order.unitId, failure });
  }

  private async launchTask({ workloadId, order, beside }: Extract<AgentAction, { type: "launchTask" }>): Promise<void> {
    const { launcher, tell } = this.parts;
    try {
      tell({ type: "launched", workloadId, pid: (await launcher.launchTask(workloadId, order, beside)).pid });
    } catch (error) {
      tell({ type: "ended", workloadId, ending: { ...failedLaunch(messageOf(error)), at: Date.now() } });
    }
  }

  private async forget(workloadId: string): Promise<void> {
    this.forgetting.forget(workloadId);
    const role = roleOf(workloadId);
    if (role?.kind === "task") await this.parts.launcher.cleanUpTask(role.taskId);
  }
}
