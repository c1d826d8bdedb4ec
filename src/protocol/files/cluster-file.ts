import {
  type Cluster,
  type ClusterServer,
  type ClusterUnit,
  DEFAULT_TOLERANCE_PERCENT,
  type Owner,
  type ServerStatus,
} from "../../model/cluster.js";
import { InputError } from "../../model/errors.js";
import { formatCpu, formatSize } from "../../model/quantities.js";
import type { Resources } from "../../model/resources.js";
import { type ClusterEntries, clusterFileSchema, type ServerEntry, type UnitEntry } from "./cluster-file-schema.js";
import { documentError, formatPath, type Problem, parseData, parseDocument } from "./document.js";

interface FileSize {
  readonly cpu: number;
  readonly memory: string;
  readonly maxCpu?: number;
  readonly logDisk?: string;
  readonly dataDisk?: string;
}

interface FileServer extends FileSize {
  readonly address: string;
  readonly zone: string;
  readonly status?: ServerStatus;
  readonly labels?: readonly string[];
  readonly reserved?: Partial<FileSize>;
  readonly reservedFor?: readonly Owner[];
}

type FileUnit = FileSize &
  Omit<ClusterUnit, "size" | "pinned" | "keepData"> &
  Partial<Pick<ClusterUnit, "pinned" | "keepData">>;

/** What `ballast export` prints. */
export interface ClusterFile {
  readonly version: 1;
  readonly parameters: { server_balance_cpu_mem_tolerance_percent?: number; resource_hard_limit?: number };
  readonly servers: readonly FileServer[];
  readonly units: readonly FileUnit[];
}

type Parameters = NonNullable<ClusterEntries["parameters"]>;
/** A problem in one of several files, by its position among them. */
type Report = (file: number, path: Problem["path"], message: string) => void;

function hardLimited(milliCpu: number, hardLimitPercent: number): number {
  return Math.floor((milliCpu * hardLimitPercent) / 100);
}

function sizeOf(entry: NonNullable<ServerEntry["reserved"]>, hardLimitPercent = 100, undeclaredDisk = 0): Resources {
  const milliCpu = entry.cpu ?? 0;
  return {
    milliCpu,
    maxMilliCpu: entry.maxCpu ?? hardLimited(milliCpu, hardLimitPercent),
    memoryMb: entry.memory ?? 0,
    logDiskMb: entry.logDisk ?? undeclaredDisk,
    dataDiskMb: entry.dataDisk ?? undeclaredDisk,
  };
}

function serverOf(entry: ServerEntry, hardLimitPercent: number | undefined): ClusterServer {
  const { address, zone, status = "active", labels, reserved, reservedFor } = entry;
  return {
    address,
    zone,
    status,
    capacity: sizeOf(entry, hardLimitPercent, Number.POSITIVE_INFINITY),
    ...(labels && { labels }),
    ...(reserved && { reserved: sizeOf(reserved) }),
    ...(reservedFor && { reservedFor }),
  };
}

function unitOf(entry: UnitEntry): ClusterUnit {
  const { id, tenant, pool, server, migratingTo, pinned = false, keepData = true, runsOn } = entry;
  return {
    id,
    server,
    size: sizeOf(entry),
    pinned,
    keepData,
    ...(tenant !== undefined && { tenant }),
    ...(pool !== undefined && { pool }),
    ...(migratingTo !== undefined && { migratingTo }),
    ...(runsOn && { runsOn }),
  };
}

function mergeParameters(files: readonly ClusterEntries[], report: Report): Parameters {
  const merged: Parameters = {};
  for (const [file, { parameters = {} }] of files.entries()) {
    for (const name of Object.keys(parameters) as (keyof Parameters)[]) {
      merged[name] ??= parameters[name];
      if (merged[name] !== parameters[name]) report(file, ["parameters", name], `an earlier file says ${merged[name]}`);
    }
  }
  return merged;
}

/** The key at fault and the cause, if a unit does not agree with the servers. */
function faultOf(unit: UnitEntry, servers: ReadonlyMap<string, ClusterServer>): [string, string] | undefined {
  const home = servers.get(unit.server);
  if (!home) return ["server", `unit ${unit.id} is on ${unit.server}, which is not among the servers`];
  if (unit.maxCpu !== undefined && unit.maxCpu < unit.cpu) {
    return ["maxCpu", `${formatCpu(unit.maxCpu)} is under unit ${unit.id}'s cpu, ${formatCpu(unit.cpu)}`];
  }
  if (unit.migratingTo === undefined) return undefined;
  const destination = servers.get(unit.migratingTo);
  if (!destination) return ["migratingTo", `${unit.migratingTo} is not among the servers`];
  if (destination === home) return ["migratingTo", `unit ${unit.id} is already on ${unit.server}`];
  if (destination.zone === home.zone) return undefined;
  return ["migratingTo", `${unit.migratingTo} is in zone ${destination.zone}, and units never leave ${home.zone}`];
}

function merge(files: readonly ClusterEntries[], report: Report): Cluster {
  const parameters = mergeParameters(files, report);
  const servers = new Map<string, ClusterServer>();
  for (const [file, entries] of files.entries()) {
    for (const [index, entry] of (entries.servers ?? []).entries()) {
      if (servers.has(entry.address)) report(file, ["servers", index, "address"], `duplicate server ${entry.address}`);
      servers.set(entry.address, serverOf(entry, parameters.resource_hard_limit));
    }
  }
  const units = new Map<number, ClusterUnit>();
  for (const [file, entries] of files.entries()) {
    for (const [index, entry] of (entries.units ?? []).entries()) {
      if (units.has(entry.id)) report(file, ["units", index, "id"], `duplicate unit id ${entry.id}`);
      const fault = faultOf(entry, servers);
      if (fault) report(file, ["units", index, fault[0]], fault[1]);
      units.set(entry.id, unitOf(entry));
    }
  }
  const tolerancePercent = parameters.server_balance_cpu_mem_tolerance_percent ?? DEFAULT_TOLERANCE_PERCENT;
  return { servers: [...servers.values()], units: [...units.values()], tolerancePercent };
}

/** Reads several files as one cluster: a unit in one may be on a server in another. */
export async function parseClusterFiles(files: readonly { name: string; text: string }[]): Promise<Cluster> {
  const entries: ClusterEntries[] = [];
  for (const { name, text } of files) entries.push(await parseDocument(name, text, clusterFileSchema));
  const problems = files.map((): Problem[] => []);
  const cluster = merge(entries, (file, path, message) => problems[file]?.push({ path, message }));
  for (const [file, { name, text }] of files.entries()) {
    if (problems[file]?.length) throw await documentError(name, text, problems[file]);
  }
  return cluster;
}

export function parseClusterFile(name: string, text: string): Promise<Cluster> {
  return parseClusterFiles([{ name, text }]);
}

/** The same, for JSON that is already parsed, such as the root service's export. */
export function clusterFromFileData(data: unknown): Cluster {
  return merge([parseData("cluster", data, clusterFileSchema)], (_, path, message) => {
    throw new InputError(`${formatPath(["cluster", ...path])}: ${message}`);
  });
}

function fileSize(size: Resources, hardLimitPercent = 100, undeclaredDisk = 0): FileSize {
  return {
    cpu: size.milliCpu / 1000,
    ...(size.maxMilliCpu !== hardLimited(size.milliCpu, hardLimitPercent) && { maxCpu: size.maxMilliCpu / 1000 }),
    memory: formatSize(size.memoryMb),
    ...(size.logDiskMb !== undeclaredDisk && { logDisk: formatSize(size.logDiskMb) }),
    ...(size.dataDiskMb !== undeclaredDisk && { dataDisk: formatSize(size.dataDiskMb) }),
  };
}

/** `resource_hard_limit`, recovered from the servers: the overcommit that they all share, or none. */
function hardLimitOf(servers: readonly ClusterServer[]): number {
  const sample = servers.find((server) => server.capacity.milliCpu > 0)?.capacity;
  const percent = sample ? Math.round((100 * sample.maxMilliCpu) / sample.milliCpu) : 100;
  const shared = servers.every(({ capacity }) => capacity.maxMilliCpu === hardLimited(capacity.milliCpu, percent));
  return shared && percent >= 100 && percent <= 10_000 ? percent : 100;
}

/** Leaves out what has its default value. Reading the result gives the same cluster back. */
export function toClusterFile(cluster: Cluster): ClusterFile {
  const hardLimitPercent = hardLimitOf(cluster.servers);
  return {
    version: 1,
    parameters: {
      server_balance_cpu_mem_tolerance_percent: cluster.tolerancePercent,
      resource_hard_limit: hardLimitPercent,
    },
    servers: cluster.servers.map(({ address, zone, status, capacity, labels, reserved, reservedFor }) => ({
      address,
      zone,
      ...fileSize(capacity, hardLimitPercent, Number.POSITIVE_INFINITY),
      ...(status !== "active" && { status }),
      ...(labels && { labels }),
      ...(reserved && { reserved: fileSize(reserved) }),
      ...(reservedFor && { reservedFor }),
    })),
    units: cluster.units.map(({ id, tenant, pool, server, migratingTo, size, pinned, keepData, runsOn }) => ({
      id,
      ...(tenant !== undefined && { tenant }),
      ...(pool !== undefined && { pool }),
      server,
      ...(migratingTo !== undefined && { migratingTo }),
      ...fileSize(size),
      ...(pinned && { pinned }),
      ...(!keepData && { keepData }),
      ...(runsOn && { runsOn }),
    })),
  };
}
