// An agent with no machine behind it. It uses the real agent's connection, and says what a real agent would, when it would.
import { RootLink } from "../../dist/agent/root-link.js";
import { heartbeatMs } from "../../dist/protocol/agent/orders.js";

/** From the order to run a service until it is ready. */
const START_MS = 200;
const ENFORCEMENT = { mode: "cgroup", apart: "tenants", caveats: [] };
const CAPACITY = { milliCpu: 64_000, memoryMb: 262_144 };

export class SimulatedAgent {
  /** When a root service of the latest epoch first had its report, with none outstanding. */
  settledAt: number | undefined;
  epoch = 0;
  refusal: string | undefined;
  private readonly node;
  private readonly link: RootLink;
  private readonly units = new Map();
  private readonly unansweredUnits = new Set();
  private tasks = [];
  private clusterId: string | undefined;
  private version = -1;
  private seen: object | undefined;
  private leaseMs = 10_000;
  private sequence = 0;
  private unansweredSince: number | undefined;
  private heartbeat: NodeJS.Timeout | undefined;

  constructor(
    private readonly identity: { address: string; folderId: string },
    zone: string,
    access,
  ) {
    this.node = { zone, labels: [], ...CAPACITY, systemServices: [], enforcement: ENFORCEMENT, version: "simulated" };
    this.link = new RootLink(() => access, {
      connected: () => this.sendNews(this.units.values()),
      message: (message) => {
        if (message.type === "orders") this.hear(message.orders);
        else if (message.type === "refused") this.refusal = message.message;
      },
      trouble: (cause, unauthorized) => {
        if (unauthorized) this.refusal = cause;
      },
    });
    this.link.open();
    // Real agents start at different times, so their heartbeats are spread.
    setTimeout(() => this.send(), Math.random() * heartbeatMs(this.leaseMs));
  }

  get runningUnits() {
    let running = 0;
    if (this.unansweredSince === undefined)
      for (const { health } of this.units.values()) running += Number(health.state === "running");
    return running;
  }

  private hear({ clusterId, epoch, version, answers, assignment }) {
    if (answers.sequence >= this.unansweredSince) {
      this.unansweredSince = undefined;
      this.unansweredUnits.clear();
    }
    if (assignment && (epoch > this.epoch || (epoch === this.epoch && version > this.version))) {
      const isNewRoot = epoch !== this.epoch;
      Object.assign(this, { clusterId, epoch, version, leaseMs: assignment.leaseMs });
      this.seen = { epoch, version, reign: assignment.memo.reign, saves: assignment.memo.saves };
      if (isNewRoot) this.settledAt = undefined;
      this.obey(assignment);
    }
    if (this.unansweredSince === undefined && epoch === this.epoch) this.settledAt ??= Date.now();
  }

  private obey({ units, tasks }) {
    const changed = units.filter(({ unitId, generation }) => this.units.get(unitId)?.generation !== generation);
    const starting = changed.flatMap((order) => this.obeyUnit(order));
    if (starting.length > 0) setTimeout(() => this.becomeReady(starting), START_MS);
    const hadTasks = this.tasks.length > 0;
    const ending = { cause: "exit", exitStatus: 0, at: Date.now(), reason: "it exited with status 0", peakMb: 40 };
    this.tasks = tasks.map(({ taskId }) => ({ taskId, pid: 3000, ending }));
    if (changed.length > 0 || hadTasks || tasks.length > 0)
      this.sendNews(changed.map(({ unitId }) => this.units.get(unitId)));
  }

  /** Gives the unit if it is now starting. It takes no part in moves, which therefore stay in their first phase. */
  private obeyUnit({ unitId, generation, intent }) {
    const unit = this.units.get(unitId) ?? { unitId, health: { state: "stopped", failedStarts: 0, restarts: 0 } };
    this.units.set(unitId, Object.assign(unit, { generation, hasData: intent !== "receive" }));
    if (intent !== "run" || unit.health.state !== "stopped") return [];
    Object.assign(unit.health, { state: "starting", pid: 10_000 + unitId, ports: { main: 20_000 + this.units.size } });
    return [unit];
  }

  private becomeReady(units) {
    for (const { health } of units) health.state = "running";
    this.sendNews(units);
  }

  private sendNews(units) {
    for (const unit of units) this.unansweredUnits.add(unit);
    this.unansweredSince = this.sequence + 1;
    this.send();
  }

  /** Every figure but the peak and the size of the data differs from one heartbeat to the next. */
  private usage() {
    const units = {};
    for (const unitId of this.units.keys())
      units[unitId] = { dataMb: 500 + (unitId % 1000), memory: { usedMb: 600 + Math.random() * 100, peakMb: 712.25 } };
    return { freeDiskMb: 2_000_000 - (this.sequence % 100), units, tasks: {}, systemMb: { warden: 70 } };
  }

  private send() {
    const { address, folderId } = this.identity;
    const { clusterId, seen, node, tasks } = this;
    const [units, isPartial] = [[...this.unansweredUnits], this.unansweredUnits.size < this.units.size || undefined];
    const report =
      this.unansweredSince === undefined ? undefined : { node, units, isPartial, tasks, notices: [], trash: [] };
    const sequence = ++this.sequence;
    const usage = this.link.wantsUsage() ? this.usage() : undefined;
    const status = { address, folderId, clusterId, incarnation: 1, sequence, seen, report, usage };
    this.link.send({ type: "status", status }, this.leaseMs);
    clearTimeout(this.heartbeat);
    this.heartbeat = setTimeout(() => this.send(), heartbeatMs(this.leaseMs));
  }
}
