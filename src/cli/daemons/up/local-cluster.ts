import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { readJson, writeJsonDurably } from "../../../agent/disk/files.js";
import { stopAll } from "../../../agent/stop-all.js";
import { machineRoom, readNode } from "../../../agent/system/node.js";
import { OperationError } from "../../../model/errors.js";
import { formatCpu, formatSize } from "../../../model/quantities.js";
import { type ProcessId, readBootId } from "../../../platform/proc.js";
import { agentFolder } from "../../data-folder.js";
import { DEFAULT_PORT } from "../../live/flags.js";
import { type SqlFlags, sqlArguments } from "../../sql/flags.js";
import { lockFolder } from "../daemon.js";
import { Member } from "./member.js";

export interface Settings extends SqlFlags {
  readonly servers: number;
  readonly port: number;
  readonly agentPort: number;
  readonly memory?: number;
  readonly cpu?: number;
}

/** up.json: the flags to use next time, and the processes to adopt if this `up` is killed. */
interface Roster {
  readonly settings: Settings;
  readonly bootId: string;
  readonly members: readonly { name: string; args: readonly string[]; process?: ProcessId | undefined }[];
}

const DEFAULTS: Settings = { servers: 3, port: DEFAULT_PORT, agentPort: 2882 };
const LEAST_CORES = 4;
const ROOT = "root";

async function capacityOf({ servers, memory, cpu }: Settings): Promise<{ milliCpu: number; memoryMb: number }> {
  const { physicalMb, milliCpu } = await machineRoom();
  const { budget } = await readNode({ physicalMb, hostsRoot: true });
  const memoryMb = memory ?? Math.floor(budget.availableMb / servers);
  if (memoryMb < 1)
    throw new OperationError(`this machine's budget leaves nothing for ${servers} servers; see \`ballast budget\``);
  return { milliCpu: cpu ?? Math.max(LEAST_CORES * 1000, milliCpu), memoryMb };
}

/** The processes of a cluster on one machine. An agent's name is its address. */
export class LocalCluster {
  private constructor(
    readonly folder: string,
    readonly capacity: { milliCpu: number; memoryMb: number },
    readonly root: Member,
    readonly agents: readonly Member[],
    /** What an earlier `up` ran and this one does not. */
    readonly retired: readonly Member[],
    private readonly flags: { remembered: Settings; wanted: Settings },
  ) {}

  /** Adopts each process that a killed `up` left, unless its flags have changed; then it is stopped, to start anew. */
  static async open(folder: string, given: Partial<Settings>): Promise<LocalCluster> {
    const roster = await readJson<Roster>(join(folder, "up.json"));
    const remembered = roster?.settings ?? DEFAULTS;
    const wanted = { ...remembered, ...given };
    const capacity = await capacityOf(wanted);
    mkdirSync(join(folder, "logs"), { recursive: true, mode: 0o700 });
    const member = (name: string, args: readonly string[], process?: ProcessId): Member =>
      new Member(name, args, join(folder, "logs", `${name.replace(":", "_")}.log`), process);
    const root = member(ROOT, ["root", "--data", folder, "--port", String(wanted.port), ...sqlArguments(wanted)]);
    const agents = Array.from({ length: wanted.servers }, (_, index) => {
      const address = `127.0.0.${index + 1}:${wanted.agentPort}`;
      const size = ["--cpu", formatCpu(capacity.milliCpu), "--memory", formatSize(capacity.memoryMb)];
      return member(address, ["agent", "--data", agentFolder(folder, address), "--address", address, ...size]);
    });
    const retired: Member[] = [];
    for (const { name, args, process } of roster?.members ?? []) {
      const earlier = member(name, args, roster?.bootId === readBootId() ? process : undefined);
      const successor = [root, ...agents].find((candidate) => candidate.name === name);
      if (!successor) retired.push(earlier);
      else if (successor.args.join() === args.join()) successor.process = earlier.process;
      else await earlier.stop();
    }
    return new LocalCluster(folder, capacity, root, agents, retired, { remembered, wanted });
  }

  get members(): Member[] {
    return [this.root, ...this.agents];
  }

  async start(members: readonly Member[]): Promise<void> {
    const { BALLAST_URL: _, BALLAST_TOKEN: token, ...env } = process.env;
    for (const member of members)
      member.start({ ...env, BALLAST_DATA: this.folder, ...(member === this.root && { BALLAST_TOKEN: token }) });
    await this.writeRoster();
  }

  /** Flags are remembered only once they have worked. */
  async rememberFlags(): Promise<void> {
    this.flags.remembered = this.flags.wanted;
    await this.writeRoster();
  }

  /** Stops agents, and then their workloads, which no signal to an agent would. */
  async stopServers(agents: readonly Member[], patience?: AbortSignal): Promise<void> {
    await Promise.all(agents.map((agent) => agent.stop()));
    const folders = agents
      .map((agent) => agentFolder(this.folder, agent.name))
      .filter((folder) => existsSync(join(folder, "agent.json")));
    const outcomes = await Promise.allSettled(
      folders.map(async (folder) => {
        const unlock = lockFolder(folder, "agent");
        return (await stopAll({ folder, systemServices: [], workloads: {}, patience }).finally(unlock)).killed;
      }),
    );
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    const killed = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : []));
    if (killed.length > 0) throw new OperationError(killed.join("\n"));
  }

  private writeRoster(): Promise<void> {
    const members = this.members.map(({ name, args, process }) => ({ name, args, process }));
    const roster: Roster = { settings: this.flags.remembered, bootId: readBootId(), members };
    return writeJsonDurably(join(this.folder, "up.json"), roster);
  }
}
