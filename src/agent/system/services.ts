import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { SystemService, SystemServiceStatus } from "../../model/budget.js";
import type { Ending } from "../../model/ending.js";
import { codeOf, messageOf, OperationError } from "../../model/errors.js";
import { BYTES_PER_MB } from "../../model/quantities.js";
import { writeDurablySync } from "../../platform/durable.js";
import {
  DEFAULT_TIMING,
  type ServiceRun,
  type Sighting,
  SYSTEM_PREFIX,
  type SystemAction,
  type SystemTiming,
} from "../core/system-run.js";
import { SystemSupervisor } from "../core/system-supervisor.js";
import type { Workloads } from "../workload/contract.js";
import { dataFolderOf, workloadOf } from "./launch.js";
import { residentMbByText } from "./measure.js";

export interface SystemServicesOptions {
  readonly services: readonly SystemService[];
  readonly workloads: Workloads;
  /** Holds what was started, for the next agent, and each service's DATA_DIR. */
  readonly folder: string;
  /** `statuses()` has changed. Never called before `startSystemServices` returns. */
  readonly changed: () => void;
  readonly log: (message: string) => void;
  readonly timing?: Partial<SystemTiming>;
}

export interface SystemServices {
  /** For the ending of each workload whose id starts with `system-`. */
  ended(id: string, ending: Ending): void;
  statuses(): SystemServiceStatus[];
  /** By service name, for those that can be measured. `warden` is the agent itself. */
  measuredMb(): Record<string, number>;
  /** Resolves once every service has stopped, each after those that depend on it. */
  stopAll(): Promise<void>;
  /** Stops watching, and leaves everything running. */
  close(): void;
}

const FORMAT_VERSION = 1;
const TURNS_PER_SETTLE = 10;
const SEARCH_EVERY_MS = 10_000;

/** Adopts what an earlier agent started, and brings it into line with `services`. To reconfigure, close and start again. */
export function startSystemServices(options: SystemServicesOptions): SystemServices {
  return new SystemDriver(options);
}

function readRuns(path: string): ServiceRun[] {
  try {
    const { version, runs } = JSON.parse(readFileSync(path, "utf8"));
    if (version !== FORMAT_VERSION || !Array.isArray(runs)) throw new Error("another version of Ballast wrote it");
    return runs;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw new OperationError(
      `${path}: ${messageOf(error)}; without this file, system services are killed and started anew`,
    );
  }
}

class SystemDriver implements SystemServices {
  private readonly path: string;
  private readonly timing: SystemTiming;
  private readonly supervisor: SystemSupervisor;
  private readonly awaitingStop: (() => void)[] = [];
  private timer: NodeJS.Timeout | undefined;
  private saved = "[]";
  private reported = "";
  private saveFault = "";
  private found = { at: Number.NEGATIVE_INFINITY, residentMb: new Map<string, number>() };
  private closed = false;

  constructor(private readonly options: SystemServicesOptions) {
    this.path = join(options.folder, "services.json");
    this.timing = { ...DEFAULT_TIMING, ...options.timing };
    const saved = readRuns(this.path);
    this.saved = JSON.stringify(saved);
    this.supervisor = new SystemSupervisor(options.services, saved, randomBytes(4).toString("hex"), this.timing);
    for (const { service } of this.supervisor.runs)
      mkdirSync(dataFolderOf(options.folder, service.name), { recursive: true });
    this.turnIn(0);
  }

  ended(): void {
    this.turnIn(0);
  }

  statuses(): SystemServiceStatus[] {
    return this.supervisor.statuses(this.seen());
  }

  measuredMb(): Record<string, number> {
    const measured = new Map([["warden", process.memoryUsage.rss() / BYTES_PER_MB]]);
    const elsewhere = new Map<string, string>();
    for (const { service, startId, phase } of this.supervisor.runs) {
      const usage = startId === undefined ? undefined : this.options.workloads.usage(startId);
      if (usage) measured.set(service.name, usage.usedMb);
      else if (phase === "running" && service.commands.monitorText)
        elsewhere.set(service.name, service.commands.monitorText);
    }
    if (elsewhere.size > 0 && performance.now() - this.found.at >= SEARCH_EVERY_MS) {
      this.found = { at: performance.now(), residentMb: residentMbByText([...elsewhere.values()]) };
    }
    for (const [name, text] of elsewhere) {
      const residentMb = this.found.residentMb.get(text);
      if (residentMb !== undefined) measured.set(name, residentMb);
    }
    return Object.fromEntries([...measured].map(([name, sizeMb]) => [name, Math.ceil(sizeMb)]));
  }

  stopAll(): Promise<void> {
    if (this.closed) return Promise.resolve();
    this.supervisor.halt();
    this.turnIn(0);
    return new Promise((resolve) => this.awaitingStop.push(resolve));
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    for (const resolve of this.awaitingStop.splice(0)) resolve();
  }

  private seen(): Map<string, Sighting> {
    const own = this.options.workloads.list().filter(({ id }) => id.startsWith(SYSTEM_PREFIX));
    return new Map(own.map((status) => [status.id, status]));
  }

  private turnIn(delayMs: number): void {
    clearTimeout(this.timer);
    if (!this.closed) this.timer = setTimeout(() => this.turn(), delayMs);
  }

  private turn(): void {
    const seen = this.seen();
    const actions = this.supervisor.turn(Date.now(), seen);
    const { runs } = this.supervisor;
    this.save(runs);
    for (const action of actions) this.act(action);
    const statuses = this.statuses();
    const steady = statuses.every(({ state }) => ["running", "unmanaged", "alarm", "waiting"].includes(state));
    const over = runs.every(({ phase }) => phase === "idle") && [...seen.values()].every(({ ending }) => ending);
    if (over) for (const resolve of this.awaitingStop.splice(0)) resolve();
    const finished = over && statuses.every(({ state }) => state === "stopped" || state === "unmanaged");
    if (!finished) this.turnIn(this.timing.settleMs / (steady ? 1 : TURNS_PER_SETTLE));
    const report = JSON.stringify(statuses);
    if (report === this.reported) return;
    this.reported = report;
    this.options.changed();
  }

  /** A full disk must not keep a service down, so a failed save is reported and tried again in each turn. */
  private save(runs: readonly ServiceRun[]): void {
    const text = JSON.stringify(runs);
    if (text === this.saved) return;
    try {
      writeDurablySync(this.path, JSON.stringify({ version: FORMAT_VERSION, runs }));
      [this.saved, this.saveFault] = [text, ""];
    } catch (error) {
      if (messageOf(error) !== this.saveFault)
        this.options.log(`cannot save the system services' state: ${messageOf(error)}`);
      this.saveFault = messageOf(error);
    }
  }

  private act(action: SystemAction): void {
    const { workloads, folder, log } = this.options;
    if (action.kind === "log") log(action.message);
    else if (action.kind === "launch")
      void workloads.launch(workloadOf(action.id, action.role, action.service, folder));
    else if (action.kind === "terminate") workloads.signal(action.id, "SIGTERM");
    else if (action.kind === "kill") workloads.kill(action.id);
    else workloads.forget(action.id).catch((error) => log(messageOf(error)));
  }
}
