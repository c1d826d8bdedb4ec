import { AgentCore } from "../../src/agent/core/agent-core.js";
import { Forgetting } from "../../src/agent/core/forgetting.js";
import type { AgentAction, AgentEvent, AgentMemory, Finding, Stamp } from "../../src/agent/core/vocabulary.js";
import type { Ending } from "../../src/model/ending.js";
import type { HostOrder, TaskOrder } from "../../src/protocol/agent/orders.js";
import { statusSchema, type TrashEntry } from "../../src/protocol/agent/reports.js";
import { type RunningChore, runChore } from "./chores.js";
import { overTheWire, received } from "./root-host.js";
import type { World } from "./world.js";

export const CAPACITY = { milliCpu: 4000, memoryMb: 4096 };

const KILLED = 137;

export interface Folder {
  stamp: Stamp;
  /** The number of the last write that it holds. */
  data: number;
  /** By somebody else, while it was watched. */
  isEmptied?: boolean;
}

export interface Process {
  readonly id: string;
  readonly startedAt: number;
  readonly order: HostOrder | TaskOrder;
  ending?: Ending;
  probedFor?: HostOrder;
  wasForced?: boolean;
  /** It fails its health checks. */
  isHung?: boolean;
}

/** One life of an agent's process. A crash loses all of this, and none of the machine. */
export interface AgentRun {
  readonly core: AgentCore;
  readonly actions: AgentAction[];
  readonly chores: Map<string, RunningChore>;
  readonly receptions: Map<string, () => void>;
  saving: boolean;
  readonly forgetting: Forgetting;
  /** What it will do once it is thawed. */
  frozen?: (() => void)[];
}

/** A server with a fake disk and fake processes, driving the real `AgentCore` as the agent does. */
export class Machine {
  agent: AgentRun | undefined;
  cutOff = false;
  /** Cut off, whatever faults begin or end meanwhile. */
  isAway = false;
  /** Every service fails at once here. */
  broken = false;
  readonly folders = new Map<number, Folder>();
  readonly trash = new Map<string, { entry: TrashEntry; data: number }>();
  readonly processes = new Map<string, Process>();
  memory: AgentMemory | undefined;
  diskIsLow = false;
  /** Its services are busy with their disks. */
  isRecovering = false;
  /** At any time so far, as the root service could have seen it. */
  get hasBeenAway() {
    const isAbout = ({ kind, server }) => kind === "server_inactive" && server === this.address;
    return this.incarnation > 1 || !this.agent || this.world.referee.events.some(isAbout);
  }

  private disks = 0;
  private incarnation = 0;

  constructor(
    readonly world: World,
    readonly address: string,
  ) {
    world.clock.every(2000, () => this.agent?.frozen || this.tell({ type: "tick" }));
    world.clock.every(2000, () => this.agent?.frozen || this.emptyTrash());
  }

  private emptyTrash() {
    const { doomed = [], spare = [] } = this.agent?.core.trashRules(this.world.clock.now)?.trash ?? {};
    const gone = [...doomed, ...(this.diskIsLow ? spare : [])].filter((id) => this.trash.delete(id));
    if (gone.length > 0 || this.agent?.core.supplies.files.size) this.tell({ type: "machine", ...this.description });
  }

  look(unitId: number) {
    const folder = this.folders.get(unitId);
    return {
      stamp: folder?.stamp,
      damage: folder?.isEmptied ? { text: "has been emptied", isEmpty: true } : undefined,
    };
  }

  get running() {
    return [...this.processes.values()].filter(({ ending }) => !ending);
  }

  get description() {
    const enforcement = { mode: "polling", apart: "tenants", caveats: [] } as const;
    const node = { zone: "z1", labels: [], ...CAPACITY, systemServices: [], enforcement, version: "", hasRestic: true };
    const files = [...(this.agent?.core.supplies.files ?? [])];
    return {
      node: files.length > 0 ? { ...node, files } : node,
      trash: [...this.trash.values()].map(({ entry }) => entry),
    };
  }

  startAgent() {
    if (this.agent) return;
    this.world.say(() => `${this.address} starts its agent`);
    const found = {
      ...this.description,
      address: this.address,
      folderId: `${this.address} disk ${this.disks}`,
      incarnation: ++this.incarnation,
      memory: this.memory && overTheWire(this.memory),
      folders: [...this.folders].map(([unitId, { stamp }]) => ({ unitId, stamp, ports: { main: 1 } })),
      workloads: [...this.processes.values()],
    };
    const core = new AgentCore(found, this.world.clock.now);
    const forgetting = new Forgetting((id) => this.processes.get(id)?.ending && this.processes.delete(id));
    this.agent = { core, forgetting, actions: [], chores: new Map(), receptions: new Map(), saving: false };
    this.world.referee.returned(this);
    this.tell({ type: "connected" });
  }

  crashAgent(downMs: number) {
    if (!this.agent) return;
    this.world.say(() => `${this.address} loses its agent`);
    this.agent = undefined;
    this.world.root.root?.disconnected(this.address);
    this.world.clock.after(downMs, () => this.startAgent());
  }

  reboot(downMs: number, { newDisk = false } = {}) {
    if (!this.agent) return;
    this.crashAgent(downMs);
    this.world.say(() => `${this.address} reboots${newDisk ? " with a new disk" : ""}`);
    for (const process of this.running) this.end(process, "lost");
    if (!newDisk) return;
    this.world.referee.diskLost(this);
    for (const store of [this.folders, this.trash, this.processes]) store.clear();
    this.memory = undefined;
    this.disks += 1;
  }

  freeze(durationMs: number) {
    const { agent, world } = this;
    if (!agent || agent.frozen) return;
    world.say(() => `${this.address} freezes for ${durationMs} ms`);
    agent.frozen = [];
    world.clock.after(durationMs, () => {
      const steps = agent.frozen!;
      agent.frozen = undefined;
      if (this.agent === agent && durationMs > agent.core.leaseMs) world.referee.returned(this);
      for (const step of steps) if (this.agent === agent) step();
    });
  }

  /** A step of this life of the agent: put off while it is frozen, and lost if it has crashed. */
  later(agent: AgentRun, delayMs: number, step: () => void) {
    this.world.clock.after(delayMs, () => {
      if (this.agent === agent) agent.frozen ? agent.frozen.push(step) : step();
    });
  }

  tell(event: AgentEvent) {
    const { agent, world } = this;
    if (!agent) return;
    if (agent.frozen) return void agent.frozen.push(() => this.tell(event));
    const actions = agent.core.handle(event, world.clock.now);
    for (const action of actions) world.referee.decided(this, action);
    agent.actions.push(...actions);
    this.work(agent);
  }

  /** What its copies foresee. */
  lastRoundMs = 700;

  spawn(id: string, order: HostOrder | TaskOrder) {
    const { clock, referee } = this.world;
    if (this.processes.has(id)) return;
    const process = { id, order, startedAt: clock.now };
    referee.launching(this, process);
    this.processes.set(id, process);
    const exit = () => this.end(process, "exit");
    if ("taskId" in order) order.command[0] === "forever" || clock.after(clock.between(50, 15_000), exit);
    else if (this.broken || order.service.command[0] === "false") clock.after(20, exit);
    else if (order.service.command[0] === "short-lived") clock.after(5000, exit);
  }

  end(process: Process, cause: Ending["cause"], exitStatus = 1) {
    if (process.ending) return;
    this.world.referee.ending(this, process, exitStatus === KILLED ? "force" : cause);
    process.ending = { cause, exitStatus, at: this.world.clock.now, reason: `${process.id} ended: ${cause}` };
    const { agent } = this;
    if (agent)
      this.later(agent, 1, () => this.tell({ type: "ended", workloadId: process.id, ending: process.ending! }));
  }

  private work(agent: AgentRun) {
    const { clock, crashRate } = this.world;
    while (this.agent === agent && !agent.saving && agent.actions.length > 0) {
      if (crashRate > 0 && clock.chance(crashRate)) this.crashAgent(clock.between(10, 3000));
      else this.perform(agent, agent.actions.shift()!);
    }
  }

  /** A later probe of the same process replaces it. */
  private probe(agent: AgentRun, process: Process, order: HostOrder) {
    const { command, ready } = order.service;
    process.probedFor = order;
    const look = () => {
      if (process.ending || process.probedFor !== order || command[0] === "hang") return;
      const found = (finding: Finding) => this.tell({ type: "probed", workloadId: process.id, finding });
      if (command[0] === "astray") return found({ kind: "elsewhere", detail: "it listens elsewhere" });
      if (ready?.[0] !== "false") return found({ kind: "ready" });
      found({ kind: "unready", detail: "its ready command exited with status 1" });
      this.later(agent, 1000, look);
    };
    this.later(agent, this.world.clock.between(30, 600), look);
  }

  private perform(agent: AgentRun, action: AgentAction) {
    const { world } = this;
    const { clock } = world;
    const process = "workloadId" in action ? this.processes.get(action.workloadId) : undefined;
    if (action.type !== "send" && action.type !== "save") world.say(() => `${this.address} ${describe(action)}`);
    if (action.type === "save") {
      agent.saving = true;
      this.later(agent, 3, () => {
        if (world.faulty(0.3)) agent.forgetting.saveFailed();
        else {
          this.memory = action.memory;
          agent.forgetting.saved();
        }
        agent.saving = false;
        this.work(agent);
      });
    } else if (action.type === "send") {
      const status = received(world, statusSchema, action.status);
      world.transmit(this, () => world.root.hear(status));
    } else if (action.type === "startChore") runChore(this, agent, action.unitId, action.chore);
    else if (action.type === "abortChore") agent.chores.get(`${action.slot} ${action.unitId}`)?.abort();
    else if (action.type === "probe") {
      if (process) this.probe(agent, process, action.order);
    } else if (action.type === "check") {
      const failure = process?.isHung || world.isSharedPartDown ? "did not end" : undefined;
      const checked = { type: "checked", workloadId: action.workloadId, failure, isBusy: this.isRecovering } as const;
      this.later(agent, clock.between(5, 300), () => process?.ending || this.tell(checked));
    } else if (action.type === "flush") {
      const failure = world.faulty() ? "failed" : undefined;
      const flushed = () => process?.ending || this.tell({ type: "flushed", unitId: action.order.unitId, failure });
      this.later(agent, clock.between(5, 1000), flushed);
    } else if (action.type === "launchTask") {
      this.spawn(action.workloadId, action.order);
      this.later(agent, 5, () => this.tell({ type: "launched", workloadId: action.workloadId }));
    } else if (action.type === "forget") agent.forgetting.forget(action.workloadId);
    else if (process && action.type === "kill") {
      process.wasForced = !process.ending;
      clock.after(5, () => this.end(process, "signal", KILLED));
    } else if (process && !world.faulty(2) && !ignoresSignals(process)) {
      clock.after(clock.between(5, 1500), () => this.end(process, "signal"));
    }
  }
}

function ignoresSignals({ order }: Process) {
  return ("taskId" in order ? order : order.service).command.at(-1) === "stubborn";
}

function describe(action: AgentAction) {
  if (action.type === "startChore") return `unit ${action.unitId}: ${action.chore.kind}`;
  return `${action.type} ${"workloadId" in action ? action.workloadId : "unitId" in action ? action.unitId : ""}`;
}
