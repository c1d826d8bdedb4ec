import { statSync } from "node:fs";
import { isBreach, isNearLimit } from "../../memory/breach.js";
import { enoughMb, withSample } from "../../memory/growth.js";
import type { Ending, MemoryKill, ProcessRow } from "../../model/workload.js";
import { syncToDisk } from "../disk/files.js";
import type { Census, Family } from "./census.js";
import { isPopulated, killGroup, removeGroup, wasKilledAtLimit } from "./cgroup.js";
import { verdictOf } from "./ending.js";
import { appendEntry, type Journal, readJournal } from "./journal.js";
import type { Logs } from "./logs.js";
import { Meter, rowOf } from "./meter.js";
import { type ProcessStat, readLiving, signalProcess } from "./proc.js";

/** What a tree needs from the agent that watches it. */
export interface Surroundings {
  readonly bootId: string;
  readonly census: Census;
  readonly logs: Logs;
  nearLimit(usedMb: number, limitMb: number): void;
  fault(error: unknown): void;
}

const MAX_WAIT_MS = 250;
const MAX_FREEZE_ROUNDS = 10;
/** A new peak is recorded when it is this much above the last one, so that it outlasts the agent. */
const PEAK_STEP = 1.1;

/** One workload's processes, from launch or adoption until the last of them has gone. */
export class Tree {
  journal: Journal;
  readonly meter: Meter;
  readonly #path: string;
  readonly #around: Surroundings;
  readonly #family: Family;
  #near = false;
  #waitMs = 1;
  #pendingSignals: NodeJS.Signals[] = [];
  #seenRunning = false;

  constructor(path: string, journal: Journal, around: Surroundings) {
    this.#path = path;
    this.journal = journal;
    this.#around = around;
    this.meter = new Meter(journal.limitMb, journal.peakMb ?? 0);
    const founders = this.#thisBoot ? [journal.wrapper, journal.init, journal.main] : [];
    const living = founders.flatMap((id) => readLiving(id) ?? []);
    this.#family = around.census.found(living, this.#thisBoot ? journal.mark : undefined);
  }

  /** Takes in what the wrapper has written. */
  reload(): void {
    try {
      this.journal = { ...this.journal, ...readJournal(this.#path) };
    } catch (error) {
      this.#around.fault(error);
    }
  }

  /** A full disk must not stop enforcement, so the entry holds in memory even if it cannot be written. */
  record(entry: Partial<Journal>): void {
    this.journal = { ...this.journal, ...entry };
    try {
      appendEntry(this.#path, entry);
    } catch (error) {
      this.#around.fault(error);
    }
  }

  signal(signal: NodeJS.Signals): void {
    if (signal === "SIGKILL" && !this.journal.daemon) this.kill();
    else if (this.journal.main) signalProcess(this.journal.main, signal);
    else this.#pendingSignals.push(signal);
  }

  pids(): number[] {
    return this.#everyProcess().map(({ pid }) => pid);
  }

  /** The polls that follow do the killing. */
  kill(): void {
    if (!this.journal.killOrdered) this.record({ killOrdered: true });
  }

  /** Gives the ending, or the milliseconds until the next poll. Calls must not overlap. */
  async poll(): Promise<Ending | number> {
    if (!this.#thisBoot) return this.#end();
    const { main, daemon, kill, killOrdered, cgroup } = this.journal;
    if (!main) return this.#awaitStart();
    for (const signal of this.#pendingSignals.splice(0)) signalProcess(main, signal);
    if (kill || killOrdered) return this.#clear();

    let processes = this.#processes();
    if (!processes.some(({ pid }) => pid === main.pid) && !readLiving(main)) {
      if (!daemon) return this.#clear();
      if (this.journal.exitStatus === undefined) this.reload();
      if (processes.length === 0) processes = this.#everyProcess();
      if (processes.length === 0 && !this.#fillsGroup()) return this.#clear();
    }
    this.#seenRunning = true;
    if (this.meter.look(processes)) {
      await this.meter.count(processes, () => cgroup !== undefined && wasKilledAtLimit(cgroup));
      if (await this.#judge()) return this.#clear();
    }
    return this.meter.intervalMs();
  }

  get #thisBoot(): boolean {
    return this.journal.bootId === this.#around.bootId;
  }

  /** The workload's own living processes, without the wrapper's. */
  #processes(): ProcessStat[] {
    const { wrapper, init, holder } = this.journal;
    const living: ProcessStat[] = [];
    for (const id of this.#family.members.values()) {
      if ([wrapper, init, holder].some((own) => own?.pid === id.pid && own.startTicks === id.startTicks)) continue;
      const stat = readLiving(id);
      if (stat) living.push(stat);
      else this.#family.members.delete(id.pid);
    }
    return living;
  }

  #everyProcess(): ProcessStat[] {
    this.#around.census.refreshThoroughly();
    return this.#processes();
  }

  #fillsGroup(): boolean {
    return this.journal.cgroup !== undefined && isPopulated(this.journal.cgroup);
  }

  #awaitStart(): Promise<Ending | number> | number {
    const wrapperLives = readLiving(this.journal.wrapper) !== undefined;
    this.reload();
    if (!this.journal.main) return wrapperLives ? this.#backOff() : this.#clear();
    this.#waitMs = 1;
    this.#around.census.refreshThoroughly();
    return this.poll();
  }

  #backOff(): number {
    this.#waitMs = Math.min(MAX_WAIT_MS, this.#waitMs * 1.5);
    return this.#waitMs;
  }

  /** Acts on a fresh count. True if the tree must die. */
  async #judge(): Promise<boolean> {
    const { usedMb, peakMb } = this.meter;
    const { limitMb, cgroup } = this.journal;
    if (limitMb !== undefined && !cgroup && isBreach(usedMb, limitMb)) {
      await this.#condemn(limitMb);
      return true;
    }
    if (peakMb > PEAK_STEP * (this.journal.peakMb ?? 1)) this.record({ peakMb });
    if (limitMb === undefined) return false;
    const wasNear = this.#near;
    this.#near = isNearLimit(usedMb, limitMb, wasNear);
    if (this.#near && !wasNear) this.#around.nearLimit(usedMb, limitMb);
    return false;
  }

  /** Freezes the tree, so that it cannot grow while the evidence goes to disk. */
  async #condemn(limitMb: number): Promise<void> {
    const rows = new Map(this.meter.rows.map((row) => [row.pid, row]));
    // Recorded first: if the agent dies now, the next one finishes the kill and leaves nothing frozen.
    this.record({ kill: this.#evidence("polling", limitMb, [...rows.values()], "") });
    const frozen = new Set<number>();
    let moving = this.#processes();
    for (let round = 0; round < MAX_FREEZE_ROUNDS && moving.length > 0; round++) {
      for (const stat of moving) {
        signalProcess(stat, "SIGSTOP");
        frozen.add(stat.pid);
      }
      for (const stat of moving) if (!rows.has(stat.pid)) rows.set(stat.pid, rowOf(stat));
      moving = this.#everyProcess().filter(({ pid }) => !frozen.has(pid));
    }
    this.record({ kill: this.#evidence("polling", limitMb, [...rows.values()], await this.#logTail()) });
    await syncToDisk(this.#path).catch(this.#around.fault);
  }

  async #logTail(): Promise<string> {
    return (await this.#around.logs.tail(this.journal.log).catch(this.#around.fault)) ?? "";
  }

  #evidence(by: MemoryKill["by"], limitMb: number, processes: readonly ProcessRow[], logTail: string): MemoryKill {
    const atLimit = { at: Date.now(), usedMb: limitMb };
    const samples = by === "cgroup" ? withSample(this.meter.samples, atLimit) : this.meter.samples;
    const peakMb = Math.max(limitMb, this.meter.peakMb);
    return { by, limitMb, peakMb, samples, processes, logTail, enoughMb: enoughMb(samples, peakMb) };
  }

  /** Kills what is left. The wrapper is spared, because it has a status to write and then exits by itself. */
  async #clear(): Promise<Ending | number> {
    this.reload();
    const left = this.#everyProcess();
    for (const stat of left) signalProcess(stat, "SIGKILL");
    const { holder, wrapper, init, cgroup, limitMb } = this.journal;
    if (cgroup) killGroup(cgroup);
    signalProcess(holder, "SIGKILL");
    if (left.length > 0 || readLiving(wrapper) || readLiving(init) || this.#fillsGroup()) return this.#backOff();
    this.reload();
    if (!cgroup) return this.#end();
    if (limitMb !== undefined && wasKilledAtLimit(cgroup)) {
      this.record({ kill: this.#evidence("cgroup", limitMb, this.meter.rows, await this.#logTail()) });
    }
    const ending = this.#end();
    try {
      removeGroup(cgroup);
    } catch (error) {
      this.#around.fault(error);
    }
    return ending;
  }

  #end(): Ending {
    const { kill, exitStatus, daemon } = this.journal;
    // For what ended while no agent ran, the wrapper's last write tells when.
    const written = !this.#seenRunning && exitStatus !== undefined && !daemon;
    const writtenAt = written ? statSync(this.#path, { throwIfNoEntry: false })?.mtimeMs : undefined;
    const ending = {
      ...verdictOf(this.journal, this.#around.bootId),
      at: Math.max(this.journal.startedAt, Math.round(writtenAt ?? Date.now())),
      peakMb: kill?.peakMb ?? (this.meter.peakMb || undefined),
      kill,
    };
    this.record({ ending });
    this.#around.census.dissolve(this.#family);
    return ending;
  }
}
