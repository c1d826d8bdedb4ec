import { basename, dirname, join } from "node:path";
import type { Logger } from "pino";
import { funnel } from "remeda";
import { createClient } from "../client/client.js";
import { splitAddress } from "../model/address.js";
import type { SystemService } from "../model/budget.js";
import type { Ending } from "../model/ending.js";
import { messageOf, OperationError } from "../model/errors.js";
import type { AgentStatus, NodeReport } from "../protocol/agent/reports.js";
import { Actuator } from "./actuator.js";
import { Arrivals } from "./copies/arrivals.js";
import { Refresher } from "./copies/refresher.js";
import { Senders } from "./copies/senders.js";
import { listenForTransfers } from "./copies/transfer/receiver.js";
import { TrashKeeper } from "./copies/trash-keeper.js";
import { UnitFolders } from "./copies/unit-folders.js";
import { AgentCore } from "./core/agent-core.js";
import { SYSTEM_PREFIX } from "./core/system-run.js";
import type { AgentEvent } from "./core/vocabulary.js";
import { Credentials, type CredentialsParts } from "./credentials.js";
import { beginIncarnation, readMemory, workloadsFolder } from "./disk/agent-folder.js";
import { DiskGauge } from "./disk-gauge.js";
import { runErrand } from "./errands.js";
import { Gauges } from "./gauges.js";
import { GATEWAY_PREFIX, OwnGateway } from "./own-gateway.js";
import { type LinkMessage, RootLink } from "./root-link.js";
import { hasRestic } from "./snapshots/restic.js";
import { Snapshots } from "./snapshots/snapshots.js";
import { killAll } from "./stop-all.js";
import { type SystemServices, startSystemServices } from "./system/services.js";
import type { ChoreParts } from "./units/chores.js";
import { HELPER_PREFIX, Launcher } from "./units/launcher.js";
import { UnitPorts } from "./units/ports.js";
import { ShippedFiles } from "./units/shipped-files.js";
import { TaskInputs } from "./units/task-inputs.js";
import type { Workloads } from "./workload/contract.js";
import { openWorkloads, type WorkloadOptions } from "./workload/workloads.js";

const TICK_MS = 200;
const STATUS_GAP_MS = 10;
const HOUSEKEEPING_MS = 2000;
/** A service can fill what is left of a low disk quickly. */
const ROOM_CHECK_MS = 100;
const SUPPLY_CHECK_MS = 300;
const EARLIER_LOGS_KEPT_MS = 7 * 86_400_000;

export interface AgentOptions {
  /** The caller holds the lock on it. */
  readonly folder: string;
  readonly address: string;
  /** Where the ports that tenants have chosen are open, besides loopback. */
  readonly gatewayHost?: string | undefined;
  readonly node: Omit<NodeReport, "systemServices" | "enforcement">;
  readonly systemServices: readonly SystemService[];
  readonly workloads: Pick<WorkloadOptions, "cgroup" | "logCapMb">;
  readonly access: CredentialsParts["access"];
  readonly log: Logger;
}

/** Joins the agent's decisions to the real machine and to the root service. */
export class Agent {
  /** Rejects if the root service turns this agent away before it has ever accepted it in this run. */
  readonly turnedAway: Promise<never>;
  private giveUp: (error: Error) => void = () => undefined;
  private running:
    | {
        core: AgentCore;
        actuator: Actuator;
        parts: ChoreParts;
        gauges: Gauges;
        system: SystemServices;
        gateway: OwnGateway;
      }
    | undefined;
  private readonly cleanUps: (() => unknown)[] = [];
  private link: RootLink | undefined;
  private standing: string | undefined;
  private accepted = false;
  private hasRestic = hasRestic();
  /** Each status repeats all that is unanswered, so of those that come in a burst, only the first and the last are sent. */
  private readonly sender = funnel((status: AgentStatus) => this.send(status), {
    reducer: (_, latest: AgentStatus) => latest,
    triggerAt: "both",
    minGapMs: STATUS_GAP_MS,
  });

  constructor(private readonly options: AgentOptions) {
    this.turnedAway = new Promise((_, reject) => {
      this.giveUp = reject;
    });
  }

  async start(): Promise<void> {
    const { folder, address, log } = this.options;
    const { host, port } = splitAddress(address);
    const receiver = await listenForTransfers(host, port);
    this.cleanUps.push(() => receiver.close());
    const identity = await beginIncarnation(folder, address);
    const { access } = this.options;
    const credentials = await Credentials.open({ folder, identity, access, trouble: this.complain });
    const memory = await readMemory(folder);
    const folders = await UnitFolders.open(folder, () => this.tellMachine());
    const nearLimit = (workloadId: string, usedMb: number, limitMb: number): void =>
      this.tell({ type: "nearLimit", workloadId, usedMb, limitMb });
    const listener = { ended: (id: string, ending: Ending) => this.workloadEnded(id, ending), nearLimit };
    const workloads = await openWorkloads(workloadsFolder(folder), listener, {
      ...this.options.workloads,
      // By default this folder lies among those of the machine's other agents.
      hidden: [basename(dirname(folder)) === "agents" ? dirname(folder) : folder],
      onFault: this.fault,
    });
    this.cleanUps.push(() => workloads.close());
    // An init or a probe that the last agent left is done again from the start.
    const helpers = workloads.list().filter(({ id }) => id.startsWith(HELPER_PREFIX));
    await killAll(workloads, helpers);
    for (const { id } of helpers) await Promise.all([workloads.forget(id), workloads.removeLog(id)]);

    const ports = new UnitPorts(host, folders);
    const changed = (): void => this.tellMachine();
    const client = createClient(() => credentials.accepted());
    const files = new ShippedFiles({
      folder,
      client: () => (this.accepted ? client : undefined),
      isLiving: (id) => workloads.usage(id) !== undefined,
      changed,
    });
    const gateway = new OwnGateway({ folder, host, publicHost: this.options.gatewayHost, workloads, changed });
    const awaitGateway = (): Promise<void> => gateway.untilOpen(() => this.referredPorts());
    const base = { host, folder, workloads, folders, ports, files, awaitGateway, inputs: new TaskInputs(folder) };
    const trashKeeper = new TrashKeeper(folder, folders.trash, () => this.running?.core.trashRules(Date.now()));
    const senders = new Senders(folders, () => this.running?.core.settings?.bandwidthMbPerSecond ?? 0);
    const parts: ChoreParts = {
      ...base,
      senders,
      arrivals: new Arrivals({ folder, folders, trashKeeper, receiver }),
      refresher: new Refresher({ folders, workloads, senders }),
      snapshots: new Snapshots({ folder, folders, workloads, trashKeeper }),
      launcher: new Launcher(base),
      tell: (event) => this.tell(event),
    };
    await parts.snapshots.clearScratch().catch(this.fault);
    const disk = new DiskGauge(parts, () => this.running?.core.diskUsers ?? new Map());
    const gauges = new Gauges(parts, disk, (taskId) => this.running?.core.unitOfTask(taskId));
    disk.measureRoom();
    const found = await Promise.all(
      (await folders.unitIds()).map(async (unitId) => ({
        unitId,
        ...(await folders.look(unitId)),
        ports: await ports.load(unitId, memory?.units.find(({ order }) => order.unitId === unitId)?.ports),
      })),
    );

    // Nothing is awaited from here on, so no ending falls between the list of workloads and the first event.
    const { systemServices: services } = this.options;
    const system = startSystemServices({
      services,
      workloads,
      folder: join(folder, "system"),
      changed: () => this.tellMachine(),
      log: (text) => log.info(text),
    });
    const node = this.describeNode(workloads, system);
    const core = new AgentCore(
      { ...identity, node, trash: folders.trash.entries, memory, folders: found, workloads: workloads.list() },
      Date.now(),
    );
    const actuator = new Actuator({ ...parts, send: this.sender.call, fault: this.fault });
    this.running = { core, actuator, parts, gauges, system, gateway };
    const ticker = setInterval(() => this.tell({ type: "tick" }), TICK_MS);
    this.cleanUps.push(
      () => clearInterval(ticker),
      () => system.close(),
      () => actuator.close(),
      () => credentials.close(),
      () => this.link?.close(),
    );
    for (const { taskId } of memory?.tasks ?? [])
      if (base.inputs.isWhole(taskId)) this.tell({ type: "input", taskId, whole: true });
    this.keepHouse(trashKeeper, disk);
    void this.connect(credentials);
  }

  /** Stops watching, and leaves every workload running. */
  async close(): Promise<void> {
    this.running = undefined;
    for (const cleanUp of this.cleanUps.splice(0).reverse()) await cleanUp();
  }

  private readonly fault = (error: unknown): void => this.options.log.error(messageOf(error));

  private async connect(credentials: Credentials): Promise<void> {
    await credentials.obtain();
    if (!this.running) return;
    this.link = new RootLink(() => credentials.access(), {
      connected: () => {
        credentials.noteAccepted();
        this.running?.parts.files.connected();
        this.tell({ type: "connected" });
      },
      message: (message) => void this.hear(message).catch(this.fault),
      trouble: (cause, unauthorized) => (unauthorized ? credentials.noteRefused() : this.complain(cause, false)),
    });
    this.link.open();
  }

  private tell(event: AgentEvent): void {
    this.running?.actuator.enqueue(this.running.core.handle(event, Date.now()));
  }

  private describeNode({ enforcement }: Workloads, system: SystemServices): NodeReport {
    const { parts, gateway } = this.running ?? {};
    const shipping = {
      files: parts?.files.held.length ? parts.files.held : undefined,
      filesFault: parts?.files.fault,
      gatewayFault: gateway?.fault,
    };
    return {
      ...this.options.node,
      enforcement,
      systemServices: system.statuses(),
      hasRestic: this.hasRestic,
      ...shipping,
    };
  }

  private referredPorts(): ReadonlySet<number> {
    return this.running?.core.supplies.ports ?? new Set();
  }

  private async keepGateway(): Promise<void> {
    await this.running?.gateway.keep(() => this.referredPorts());
  }

  /** Not before the orders are confirmed: old ones would remove files that are still wanted. */
  private async keepFiles(): Promise<void> {
    if (this.accepted) await this.running?.parts.files.keep(this.running.core.supplies.files);
  }

  private async lookForRestic(): Promise<void> {
    const before = this.hasRestic;
    this.hasRestic = hasRestic();
    if (this.hasRestic !== before) this.tellMachine();
  }

  private tellMachine(): void {
    if (!this.running) return;
    const { parts, system } = this.running;
    this.tell({
      type: "machine",
      node: this.describeNode(parts.workloads, system),
      trash: parts.folders.trash.entries,
    });
  }

  private workloadEnded(id: string, ending: Ending): void {
    if (id.startsWith(SYSTEM_PREFIX)) this.running?.system.ended(id, ending);
    else if (id.startsWith(GATEWAY_PREFIX)) this.options.log.warn(`the gateway ${ending.reason}`);
    else if (id.startsWith(HELPER_PREFIX)) this.running?.parts.launcher.helperEnded(id, ending);
    else void this.running?.actuator.workloadEnded(id, ending).catch(this.fault);
  }

  private send(status: AgentStatus): void {
    if (!this.running) return;
    const { core, gauges, system } = this.running;
    const usage = this.link?.wantsUsage() ? gauges.read(system.measuredMb()) : undefined;
    this.link?.send({ type: "status", status: { usage, ...status } }, core.leaseMs);
  }

  private async hear(message: LinkMessage): Promise<void> {
    if (message.type === "refused") this.complain(message.message, message.code !== "server_closed");
    else if (message.type === "orders") {
      if (this.standing !== "connected") this.options.log.info("connected to the root service");
      this.standing = "connected";
      this.accepted = true;
      this.tell({ type: "orders", orders: message.orders });
    } else if (message.type === "routes") {
      this.running?.gateway.hear(message);
      await this.keepGateway();
    } else if (this.running) {
      const { core, parts } = this.running;
      const answer = await runErrand(parts, message).catch((error) => ({
        offset: 0,
        base64: "",
        error: messageOf(error),
      }));
      this.link?.send({ type: "answer", id: message.id, ...answer }, core.leaseMs);
    }
  }

  /** An agent with something to watch keeps running whatever the root service says: limits must stay in force. */
  private readonly complain = (cause: string, hopeless: boolean): void => {
    const watching = this.running?.parts.workloads.list().some(({ ending }) => !ending);
    if (hopeless && !this.accepted && !watching) this.giveUp(new OperationError(cause));
    else if (this.standing !== cause) this.options.log.warn(`${cause}; trying again`);
    this.standing = cause;
  };

  /** Each chore has its own round, so that emptying a large trash does not hold up the measuring. */
  private keepHouse(trashKeeper: TrashKeeper, disk: DiskGauge): void {
    if (!this.running) return;
    const { parts } = this.running;
    const chores: [chore: () => Promise<unknown>, everyMs?: number][] = [
      [() => disk.watchLimits(), ROOM_CHECK_MS],
      [() => disk.measureUnits()],
      [async () => parts.workloads.removeLogsRetiredBefore(Date.now() - EARLIER_LOGS_KEPT_MS), 3_600_000],
      [() => this.lookForRestic()],
      [() => this.keepGateway(), SUPPLY_CHECK_MS * 4],
      [() => this.keepFiles(), SUPPLY_CHECK_MS],
      [() => parts.folders.trash.catchUp()],
      [() => trashKeeper.deleteWhatIsDue()],
      [() => trashKeeper.makeRoom(), ROOM_CHECK_MS],
    ];
    for (const [chore, everyMs = HOUSEKEEPING_MS] of chores) {
      const round = async (): Promise<void> => {
        if (!this.running) return;
        await chore().catch(this.fault);
        // On a common beat, because waking the process costs more than most rounds do.
        setTimeout(round, everyMs - (performance.now() % ROOM_CHECK_MS)).unref();
      };
      void round();
    }
  }
}
