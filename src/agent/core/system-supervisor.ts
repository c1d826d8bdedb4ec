import { isDeepEqual } from "remeda";
import type { SystemService, SystemServiceStatus } from "../../model/budget.js";
import { formatSize } from "../../model/quantities.js";
import { advance, alarmText, begin, restartText, stop } from "./system-lifecycle.js";
import {
  isLive,
  type ManagedService,
  type ServiceRun,
  type Sighting,
  SYSTEM_PREFIX,
  type SystemAction,
  type SystemTiming,
  type Turn,
  tell,
  type Watch,
} from "./system-run.js";

function isManaged(service: SystemService | undefined): service is ManagedService {
  return service?.commands !== undefined;
}

/** The change that only a restart can bring about. */
function restartReason(before: ManagedService, after: ManagedService): string | undefined {
  if (before.memoryMb !== after.memoryMb) {
    return `its memory went from ${formatSize(before.memoryMb)} to ${formatSize(after.memoryMb)}`;
  }
  const [old, now] = [before.commands, after.commands];
  if (old.start !== now.start || old.type !== now.type || old.cwd !== now.cwd) return "its start command changed";
  return isDeepEqual(old.env, now.env) ? undefined : "its environment changed";
}

/**
 * Decides what a node's system services need next. Each turn is given the time and every system workload, and compares
 * them with what is wanted, so a turn after an agent's restart is like any other.
 */
export class SystemSupervisor {
  private readonly wanted: ReadonlyMap<string, SystemService>;
  private readonly runsByName = new Map<string, ServiceRun>();
  private readonly watches = new Map<string, Watch>();
  private launches = 0;
  private halting = false;

  /** `session` makes workload ids differ from those of every earlier agent. */
  constructor(
    services: readonly SystemService[],
    saved: readonly ServiceRun[],
    private readonly session: string,
    private readonly timing: SystemTiming,
  ) {
    this.wanted = new Map(services.map((service) => [service.name, service]));
    // An idle service starts afresh: whoever restarts the agent after an alarm has probably mended something.
    for (const run of saved) if (run.phase !== "idle") this.runsByName.set(run.service.name, run);
    for (const service of services.filter(isManaged)) {
      if (!this.runsByName.has(service.name))
        this.runsByName.set(service.name, { service, phase: "idle", since: 0, failures: 0 });
    }
  }

  /** What to save before acting on a turn. */
  get runs(): ServiceRun[] {
    return [...this.runsByName.values()];
  }

  /** From now on every service is stopped, each after those that depend on it. */
  halt(): void {
    this.halting = true;
  }

  turn(now: number, seen: ReadonlyMap<string, Sighting>): SystemAction[] {
    const newId: Turn["newId"] = (name, role) => `${SYSTEM_PREFIX}${name}-${role}-${this.session}-${++this.launches}`;
    const turn: Turn = { now, seen, timing: this.timing, actions: [], newId };
    for (const run of this.runs) {
      if (run.phase === "stopping" || (run.phase !== "idle" && !this.mustStop(run)))
        advance(turn, run, this.watchOf(run));
      this.takeUpConfiguration(run);
    }
    for (const run of this.runs) if (this.mustStop(run)) this.stopInOrder(turn, run);
    const strays = this.clearStrays(turn);
    // What is on its way out still holds the memory and the ports that the others were promised.
    if (this.halting || strays || this.runs.some((run) => this.mustStop(run))) return turn.actions;
    for (const run of this.runs) {
      if (run.phase === "idle" && now >= (run.notBefore ?? 0) && this.awaited(run) === undefined) {
        begin(turn, run, this.watchOf(run));
      }
    }
    return turn.actions;
  }

  statuses(seen: ReadonlyMap<string, Sighting>): SystemServiceStatus[] {
    return [...new Set([...this.wanted.keys(), ...this.runsByName.keys()])].map((name) => {
      const run = this.runsByName.get(name);
      if (run === undefined) return { name, state: "unmanaged" };
      const sighting = run.startId === undefined ? undefined : seen.get(run.startId);
      const pid = run.service.commands.type === "foreground" && !sighting?.ending ? sighting?.pid : undefined;
      return { name, ...this.stateOf(run), ...(pid === undefined ? {} : { pid }) };
    });
  }

  private stateOf(run: ServiceRun): Pick<SystemServiceStatus, "state" | "detail"> {
    if (this.mustStop(run)) return { state: "stopping", detail: this.stopReason(run) };
    if (this.halting) return { state: "stopped" };
    if (run.alarm) return { state: "alarm", detail: alarmText(run) };
    if (run.failure !== undefined) return { state: "restarting", detail: restartText(run) };
    if (run.phase === "idle") return { state: "waiting", detail: this.awaited(run) ?? "for other services to stop" };
    return { state: run.phase === "probing" ? "starting" : run.phase, detail: run.remark };
  }

  private watchOf({ service }: ServiceRun): Watch {
    const watch = this.watches.get(service.name) ?? { nextAt: 0, misses: 0 };
    this.watches.set(service.name, watch);
    return watch;
  }

  private stopReason(run: ServiceRun): string | undefined {
    if (this.halting) return "every service is being stopped";
    const wanted = this.wanted.get(run.service.name);
    return isManaged(wanted) ? restartReason(run.service, wanted) : "it is no longer in the configuration";
  }

  private mustStop(run: ServiceRun): boolean {
    return run.phase !== "idle" && this.stopReason(run) !== undefined;
  }

  /** A service that must stop keeps its old commands until then: the new stop command may not reach it. */
  private takeUpConfiguration(run: ServiceRun): void {
    if (this.mustStop(run)) return;
    const wanted = this.wanted.get(run.service.name);
    if (isManaged(wanted)) run.service = wanted;
    else this.runsByName.delete(run.service.name);
  }

  private stopInOrder(turn: Turn, run: ServiceRun): void {
    if (run.phase === "stopping") return;
    const dependants = this.runs.filter((other) => other.service.dependsOn.includes(run.service.name));
    if (dependants.some((other) => this.mustStop(other) && !this.needs(run, other))) return;
    const reason = this.stopReason(run);
    if (!this.halting) tell(turn, run, `is being stopped, because ${reason}`);
    Object.assign(run, { remark: `restarted because ${reason}`, failure: undefined, failures: 0, alarm: undefined });
    stop(turn, run, this.watchOf(run));
    this.takeUpConfiguration(run);
  }

  /** Runs left by different configurations can depend on each other in a circle, which must not hold up a stop. */
  private needs(run: ServiceRun, other: ServiceRun): boolean {
    const reached = new Set(run.service.dependsOn);
    for (const name of reached)
      for (const next of this.runsByName.get(name)?.service.dependsOn ?? []) reached.add(next);
    return reached.has(other.service.name);
  }

  /** What keeps an idle service from starting, as a phrase. */
  private awaited({ service }: ServiceRun): string | undefined {
    for (const name of service.dependsOn) {
      if (!this.wanted.has(name) && service.dependsLocally) return `for ${name}, which this node does not have`;
      const dependency = this.runsByName.get(name);
      if (dependency !== undefined && dependency.phase !== "running") return `for ${name}`;
    }
    return undefined;
  }

  /** Clears away system workloads that no run refers to. True while one of them may be a service. */
  private clearStrays(turn: Turn): boolean {
    const known = new Set(this.runs.flatMap((run) => [run.startId, run.stopId, this.watchOf(run).check?.id]));
    const strays = [...turn.seen.keys()].filter((id) => !known.has(id));
    for (const id of strays) turn.actions.push({ kind: isLive(turn, id) ? "kill" : "forget", id });
    return strays.some((id) => isLive(turn, id));
  }
}
