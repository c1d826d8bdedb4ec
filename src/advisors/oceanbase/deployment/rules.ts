// What OBD checks before it starts a cluster, and what the observer and its bootstrap check after that.
import { BYTES_PER_MB, formatSize } from "../../../model/quantities.js";
import type { Deployment, Section } from "./file.js";
import { defaultSystemMb, GIB, type Observer, totalOf } from "./observers.js";

const LEAST_LIMIT_MB = 4 * GIB;
const LEAST_FLOOR_BYTES = GIB * BYTES_PER_MB;
const PRODUCTION = { limitMb: 16 * GIB, floorMb: 2 * GIB };
const PORTS = ["mysql_port", "rpc_port", "obshell_port"] as const;
const FOLDERS = ["home_path", "data_dir", "redo_dir"] as const;

export interface Fault {
  readonly cause: string;
  /** The settings that end it. */
  readonly fix: Section;
  /** They must differ from server to server. */
  readonly isOwn?: boolean;
}

export interface StartRule {
  /** The code of OBD's error, or of OceanBase's. */
  readonly error: string;
  /** `earlier` are the observers before it on the same machine. */
  check(observer: Observer, earlier: readonly Observer[], deployment: Deployment): Fault | false | undefined;
}

function wholeGib(sizeMb: number): number {
  return Math.ceil(sizeMb / GIB) * GIB;
}

function tenantsOn({ units }: Observer): string {
  return units.map(({ tenant }) => tenant).join(" and ");
}

function portClash(key: (typeof PORTS)[number]): StartRule {
  return {
    error: "OBD-1000",
    check: ({ settings, ip }, earlier, { version }) => {
      if (key === "obshell_port" && /^4\.(0|1|2\.0)/.test(version ?? "")) return false;
      const before = [
        ...earlier.flatMap((other) => PORTS.map((port) => other.settings[port])),
        ...PORTS.slice(0, PORTS.indexOf(key)).map((port) => settings[port]),
      ];
      if (!before.includes(settings[key])) return false;
      let free = (settings[key] % 60_000) + 1000;
      while (before.includes(free) || PORTS.some((port) => settings[port] === free)) free += 1;
      return {
        cause: `${key} ${settings[key]} is used twice on ${ip}`,
        fix: { [key]: Math.max(free, 1025) },
        isOwn: true,
      };
    },
  };
}

function folderClash(key: (typeof FOLDERS)[number]): StartRule {
  return {
    error: "a folder conflict",
    check: ({ settings, ip }, earlier) => {
      const folder = settings[key];
      const isTaken = earlier.some((other) => FOLDERS.some((each) => other.settings[each] === folder));
      const fix = { [key]: `${folder}-${earlier.length + 1}` };
      return folder !== undefined && isTaken && { cause: `${key} ${folder} is used twice on ${ip}`, fix, isOwn: true };
    },
  };
}

function tooLittleMemory(observer: Observer): Fault | false {
  const { settings, systemMb, floorMb, units } = observer;
  const { memory_limit: limitMb = Infinity } = settings;
  const neededMb = Math.max(floorMb, totalOf(observer, "memoryMb"));
  if (limitMb - systemMb >= neededMb) return false;
  const need = units.length > 0 ? `${tenantsOn(observer)} must have` : "a pool must have";
  const usualMb = defaultSystemMb(limitMb);
  return {
    cause: `memory_limit ${formatSize(limitMb)} less system_memory ${formatSize(systemMb)} is under the ${formatSize(neededMb)} that ${need}`,
    fix: systemMb > usualMb ? { system_memory: usualMb } : { memory_limit: wholeGib(systemMb + neededMb) },
  };
}

/** A fix may bring up a later rule, or an earlier one. `mend` goes on until none is left. */
export const START_RULES: readonly StartRule[] = [
  {
    error: "a missing key",
    check: ({ settings }) =>
      settings.home_path === undefined && {
        cause: "OBD needs a home_path",
        fix: { home_path: "/home/admin/observer" },
      },
  },
  ...PORTS.map(portClash),
  ...FOLDERS.map(folderClash),
  {
    error: "4147",
    check: ({ settings }) =>
      settings.__min_full_resource_pool_memory < LEAST_FLOOR_BYTES && {
        cause: `__min_full_resource_pool_memory, which is in bytes, is under ${LEAST_FLOOR_BYTES}`,
        fix: { __min_full_resource_pool_memory: LEAST_FLOOR_BYTES },
      },
  },
  {
    error: "OBD-2009",
    check: ({ settings: { production_mode, memory_limit = Infinity } }) =>
      production_mode &&
      memory_limit < PRODUCTION.limitMb && {
        cause: `production_mode, which is on by default, needs a memory_limit of ${formatSize(PRODUCTION.limitMb)}, not ${formatSize(memory_limit)}`,
        fix: { production_mode: false },
      },
  },
  {
    error: "OBD-2009",
    check: ({ settings }) =>
      settings.production_mode &&
      settings.__min_full_resource_pool_memory < PRODUCTION.floorMb * BYTES_PER_MB && {
        cause: `production_mode, which is on by default, needs a __min_full_resource_pool_memory of ${formatSize(PRODUCTION.floorMb)}`,
        fix: { production_mode: false },
      },
  },
  {
    error: "4147",
    check: ({ settings: { memory_limit = Infinity } }) =>
      memory_limit < LEAST_LIMIT_MB && {
        cause: `memory_limit ${formatSize(memory_limit)} is under the ${formatSize(LEAST_LIMIT_MB)} that an observer needs`,
        fix: { memory_limit: LEAST_LIMIT_MB },
      },
  },
  {
    error: "OBD-2010",
    check: (observer) => observer.systemMb >= (observer.settings.memory_limit ?? Infinity) && tooLittleMemory(observer),
  },
  {
    error: "1235",
    check: ({ units, floorMb }) => {
      const small = units.find(({ tenant, memoryMb }) => tenant !== "sys" && memoryMb < floorMb);
      return (
        small && {
          cause: `${small.tenant} has ${formatSize(small.memoryMb)}, under the ${formatSize(floorMb)} of __min_full_resource_pool_memory`,
          fix: { __min_full_resource_pool_memory: small.memoryMb * BYTES_PER_MB },
        }
      );
    },
  },
  {
    error: "too little memory",
    check: (observer) => observer.systemMb < (observer.settings.memory_limit ?? 0) && tooLittleMemory(observer),
  },
  {
    error: "too little log disk",
    check: (observer) => {
      const [{ log_disk_size = Infinity }, neededMb] = [observer.settings, totalOf(observer, "logDiskMb")];
      const cause = `log_disk_size ${formatSize(log_disk_size)} is under the ${formatSize(neededMb)} that ${tenantsOn(observer)} must have`;
      return log_disk_size < neededMb && { cause, fix: { log_disk_size: wholeGib(neededMb) } };
    },
  },
  {
    error: "too few cores",
    check: (observer) => {
      const [{ cpu_count = Infinity }, needed] = [observer.settings, totalOf(observer, "cpu")];
      const cause = `cpu_count ${cpu_count} is under the ${needed} that ${tenantsOn(observer)} must have`;
      return cpu_count < needed && { cause, fix: { cpu_count: Math.ceil(needed) } };
    },
  },
];
