// What each observer makes of its settings. The figures are those of OceanBase 4.2 and later.
import { isDefined, pickBy } from "remeda";
import { joinAddress } from "../../../model/address.js";
import { BYTES_PER_MB } from "../../../model/quantities.js";
import { LEAST_UNIT } from "../rules/refusals.js";
import { SYS_TENANT } from "../tenants.js";
import type { DeployedServer, Deployment, Section } from "./file.js";

export const GIB = 1024;

/** What OBD passes for a key that the file leaves out. */
export const OBD_DEFAULTS = {
  zone: "zone1",
  mysql_port: 2881,
  rpc_port: 2882,
  obshell_port: 2886,
  production_mode: true,
  __min_full_resource_pool_memory: 2 * GIB * BYTES_PER_MB,
} satisfies Section;
const OCP_TENANT = { cpu: 1, memoryMb: 2 * GIB, logDiskMb: 6656 };

/** From each memory_limit upwards: the default system_memory, and the part of that which goes to sys. All in GiB. */
const MEMORY_STEPS = [
  { limit: 0, system: 1, sys: 1 },
  { limit: 12, system: 5, sys: 2 },
  { limit: 20, system: 6, sys: 2 },
  { limit: 40, system: 7, sys: 3 },
  { limit: 60, system: 8, sys: 3 },
  { limit: 80, system: 9, sys: 4 },
  { limit: 100, system: 10, sys: 4 },
] as const;
/** From here on they are 8% and 3% of memory_limit. */
const LARGE = { limit: 130, system: 11 };
const SMALL_LIMIT_MB = 12 * GIB;
/** The sys unit has one more core from each of these cpu_counts on. */
const SYS_CPU_STEPS = [0, 8, 16, 32];

export interface FirstUnit {
  readonly tenant: string;
  readonly cpu: number;
  readonly memoryMb: number;
  readonly logDiskMb: number;
}

export interface Observer extends DeployedServer {
  readonly address: string;
  readonly settings: Section & { [Key in keyof typeof OBD_DEFAULTS]: NonNullable<Section[Key]> };
  readonly systemMb: number;
  /** The least memory of a pool. */
  readonly floorMb: number;
  /** The units that it holds from the start. */
  readonly units: readonly FirstUnit[];
}

export function defaultSystemMb(limitMb: number): number {
  if (limitMb >= LARGE.limit * GIB) return Math.ceil(limitMb * 0.08);
  return GIB * (MEMORY_STEPS.findLast(({ limit }) => limitMb >= limit * GIB)?.system ?? 1);
}

/** The sys tenant also has a part of system_memory, and log disk for that part too. */
function sysExtraMb(limitMb: number, systemMb: number): number {
  if (limitMb < SMALL_LIMIT_MB) return 0;
  if (systemMb >= LARGE.system * GIB || limitMb >= LARGE.limit * GIB) return Math.ceil((systemMb * 3) / 8);
  return GIB * (MEMORY_STEPS.findLast(({ system }) => systemMb >= system * GIB)?.sys ?? 1);
}

function consoleUnits({ consoles, global }: Deployment): FirstUnit[] {
  return consoles.map(({ tenant, section }) => {
    const settings = { ...global, ...pickBy(section, isDefined) };
    const key = `ocp_${tenant}_tenant` as const;
    const given = settings[key];
    return {
      tenant: given?.tenant_name ?? `ocp_${tenant}`,
      cpu: given?.max_cpu ?? settings[`${key}_max_cpu`] ?? OCP_TENANT.cpu,
      memoryMb: Math.max(
        LEAST_UNIT.memoryMb,
        given?.memory_size ?? settings[`${key}_memory_size`] ?? OCP_TENANT.memoryMb,
      ),
      logDiskMb: given?.log_disk_size ?? settings[`${key}_log_disk_size`] ?? OCP_TENANT.logDiskMb,
    };
  });
}

/** The first server of each zone gets a sys unit. They all have the size that the very first works out. */
export function observersOf(deployment: Deployment): Observer[] {
  const zonesSeen = new Set<string>();
  const consoles = consoleUnits(deployment);
  let sys: FirstUnit | undefined;
  return deployment.servers.map((server) => {
    const settings = { ...OBD_DEFAULTS, ...pickBy(deployment.global, isDefined), ...pickBy(server.own, isDefined) };
    const { zone, memory_limit: limitMb = 0, cpu_count: cores = 0 } = settings;
    const systemMb = settings.system_memory ?? defaultSystemMb(limitMb);
    const floorMb = Math.max(LEAST_UNIT.memoryMb, Math.ceil(settings.__min_full_resource_pool_memory / BYTES_PER_MB));
    sys ??= {
      tenant: SYS_TENANT,
      cpu: settings.server_cpu_quota_min ?? SYS_CPU_STEPS.filter((step) => cores >= step).length,
      memoryMb: floorMb,
      logDiskMb: Math.max(LEAST_UNIT.logDiskMb, floorMb + sysExtraMb(limitMb, systemMb)),
    };
    const units = [...(zonesSeen.has(zone) ? [] : [sys]), ...consoles];
    zonesSeen.add(zone);
    return {
      ...server,
      address: joinAddress(server.ip.toLowerCase(), settings.rpc_port),
      settings,
      systemMb,
      floorMb,
      units,
    };
  });
}

export function totalOf({ units }: Observer, field: "cpu" | "memoryMb" | "logDiskMb"): number {
  return units.reduce((sum, unit) => sum + unit[field], 0);
}
