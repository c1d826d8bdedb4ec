// What a machine can give its workloads, once the limits of the cgroups above them are counted. It only reads.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { cpus } from "node:os";
import { dirname, join, relative } from "node:path";
import { BYTES_PER_MB } from "../../model/quantities.js";

export interface Limit {
  readonly amount: number;
  /** The folder of the cgroup that sets it. */
  readonly cgroup: string;
}

export interface MachineRoom {
  /** The RAM, or `sharedMb` where there is one. The budget is made from it. */
  readonly physicalMb: number;
  /** A limit that holds the agent and its workloads together, as a container's does. */
  readonly sharedMb?: Limit | undefined;
  /** A limit that holds the workloads and not the agent. */
  readonly workloadsMb?: Limit | undefined;
  readonly milliCpu: number;
  /** A quota that is under the cores that workloads may run on. */
  readonly quotaMilliCpu?: Limit | undefined;
}

function read(...path: string[]): string {
  try {
    return readFileSync(join(...path), "utf8").trim();
  } catch {
    return "";
  }
}

/** A cgroup and those above it, as far as they are in sight, the nearest first. */
function lineage(group: string): string[] {
  return existsSync(join(group, "cgroup.procs")) && group !== "/" ? [group, ...lineage(dirname(group))] : [];
}

/** This process's lineage in the v1 hierarchy of a controller or, given none, in v2. */
function ownLineage(top: string, controller: string = ""): string[] {
  const memberships = [...read(top, "proc/self/cgroup").matchAll(/^\d+:([^:]*):(.*)$/gm)];
  const path = memberships.find(([, controllers = ""]) => controllers.split(",").includes(controller))?.[2];
  const mounts = read(top, "proc/self/mountinfo").matchAll(/^\S+ \S+ \S+ (\S+) (\S+) .*- (cgroup2?) \S+ (\S+)$/gm);
  for (const [, shownPart = "", mountPoint = "", type, options = ""] of mounts) {
    const isIt = controller === "" ? type === "cgroup2" : options.split(",").includes(controller);
    // A container's mount shows only its own part of the hierarchy.
    const below = path === undefined ? ".." : relative(shownPart, path);
    if (isIt && !below.startsWith("..")) return lineage(join(top, mountPoint, below));
  }
  return [];
}

/** `max`, -1 and a file that is not there all mean that there is no limit. */
function limitIn(text: string | undefined): number {
  return /^\d+$/.test(text ?? "") ? Number(text) : Number.POSITIVE_INFINITY;
}

/** Above `memory.high` the kernel all but halts a group. v1's `memory.stat` also covers the groups out of sight. */
function memoryMbOf(group: string): number {
  const inherited = /^hierarchical_memory_limit (\d+)$/m.exec(read(group, "memory.stat"))?.[1];
  const own = ["memory.max", "memory.high", "memory.limit_in_bytes"].map((file) => read(group, file));
  return Math.floor(Math.min(...[inherited, ...own].map(limitIn)) / BYTES_PER_MB);
}

function milliCpuOf(group: string): number {
  const v2 = read(group, "cpu.max");
  const [quotaUs, periodUs] = v2 ? v2.split(" ") : [read(group, "cpu.cfs_quota_us"), read(group, "cpu.cfs_period_us")];
  return Math.max(1, Math.floor((1000 * limitIn(quotaUs)) / (Number(periodUs) || 1)));
}

function tightest(groups: readonly string[], amountOf: (group: string) => number, under: number): Limit | undefined {
  const limits = groups.map((cgroup) => ({ amount: amountOf(cgroup), cgroup })).reverse();
  return limits.filter(({ amount }) => amount < under).sort((a, b) => a.amount - b.amount)[0];
}

/** How many a list such as `0-3,8` names. */
function coresIn(list: string | undefined): number | undefined {
  const ranges = list?.match(/\d+(-\d+)?/g)?.map((range) => range.split("-").map(Number));
  return ranges?.reduce((count, [first = 0, last = first]) => count + last - first + 1, 0);
}

function coresFor(top: string, agent: readonly string[], workloads: readonly string[]): number {
  const online = coresIn(read(top, "sys/devices/system/cpu/online")) ?? (cpus().length || 1);
  const cpusetOf = (groups: readonly string[]): number =>
    coresIn(groups.map((group) => read(group, "cpuset.cpus.effective")).find(Boolean)) ?? online;
  const affinity = coresIn(/^Cpus_allowed_list:(.*)$/m.exec(read(top, "proc/self/status"))?.[1]) ?? online;
  // An affinity that is narrower than the agent's cpuset is handed down to its children, in whatever cgroup.
  return Math.min(cpusetOf(workloads), affinity < cpusetOf(agent) ? affinity : online);
}

/**
 * `workloadsGroup` is the cgroup v2 folder that workloads are put in; without one they stay in the agent's own cgroups.
 * `top` is where /proc and /sys are found.
 */
export function readRoom(ramMb: number, workloadsGroup: string | undefined, top: string = "/"): MachineRoom {
  const agent = ownLineage(top);
  const isApart = workloadsGroup !== undefined && existsSync(workloadsGroup);
  const workloads = isApart ? lineage(realpathSync(workloadsGroup)) : agent;
  const shared = [...workloads.filter((group) => agent.includes(group)), ...ownLineage(top, "memory")];
  const sharedMb = tightest(shared, memoryMbOf, ramMb);
  const physicalMb = sharedMb?.amount ?? ramMb;
  const coresMilliCpu = 1000 * coresFor(top, agent, workloads);
  const quotaMilliCpu = tightest([...workloads, ...ownLineage(top, "cpu")], milliCpuOf, coresMilliCpu);
  return {
    physicalMb,
    sharedMb,
    workloadsMb: tightest(workloads, memoryMbOf, physicalMb),
    milliCpu: quotaMilliCpu?.amount ?? coresMilliCpu,
    quotaMilliCpu,
  };
}
