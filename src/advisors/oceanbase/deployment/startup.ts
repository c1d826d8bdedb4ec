import { groupBy, sumBy, unique } from "remeda";
import { InputError } from "../../../model/errors.js";
import { formatSize } from "../../../model/quantities.js";
import { someOf } from "../queries.js";
import { LEAST_UNIT } from "../rules/refusals.js";
import { LOG_DISK_PER_MEMORY } from "../units.js";
import { oldVersion } from "../version.js";
import type { Deployment, Section } from "./file.js";
import { GIB, OBD_DEFAULTS, type Observer, observersOf, totalOf } from "./observers.js";
import { type Fault, START_RULES, type StartRule } from "./rules.js";

/** Far more than any chain of fixes takes. */
const MAX_ROUNDS = 500;
/** OBD wants this much disk for each observer besides its data and log files. */
const SLOG_MB = 10 * GIB;
/** Without these, OceanBase takes a share of a machine that the file does not describe. */
const SIZING_KEYS = ["cpu_count", "memory_limit", "log_disk_size"] as const;

export interface Change {
  /** `global`, or a server's name. */
  readonly section: string;
  readonly key: string;
  /** As it is written in the file. */
  readonly value: string;
}

export interface LargestTenant {
  readonly cpu: number;
  readonly memoryMb: number;
  readonly logDiskMb: number;
}

/** Whether a deployment file would start. All but `faults` is about the file with `changes` made. */
export interface Startup {
  readonly faults: readonly { readonly servers: readonly string[]; readonly error: string; readonly cause: string }[];
  readonly changes: readonly Change[];
  readonly observers: readonly Observer[];
  /** The sizes that the file leaves to the machines. */
  readonly unset: readonly string[];
  readonly assumed: readonly string[];
  /** What only the machines can show. It completes "provided that". */
  readonly proviso: string;
  /** With one unit in each zone. */
  readonly largest?: LargestTenant;
}

function written(key: string, value: unknown): string {
  return /_size$|^(memory_limit|system_memory)$/.test(key) ? sizeAsWritten(Number(value)) : String(value);
}

/** OBD takes no fractions. */
function sizeAsWritten(sizeMb: number): string {
  return sizeMb % GIB === 0 ? `${sizeMb / GIB}G` : `${sizeMb}M`;
}

function faultsUnder(rule: StartRule, observers: readonly Observer[], deployment: Deployment): [Observer, Fault][] {
  return Object.values(groupBy(observers, ({ ip }) => `ip ${ip}`)).flatMap((machine) =>
    machine.flatMap((observer, index): [Observer, Fault][] => {
      const fault = rule.check(observer, machine.slice(0, index), deployment);
      return fault ? [[observer, fault]] : [];
    }),
  );
}

/** Applies each rule's fixes until no rule objects. A value is changed where the file sets it. */
function mend(given: Deployment): Pick<Startup, "faults" | "changes" | "observers"> {
  const deployment = structuredClone(given);
  const [changes, met] = [new Map<string, Change>(), new Set<string>()];
  const faults = new Map<string, { servers: string[]; error: string; cause: string }>();
  const note = (rule: StartRule, { name }: Observer, { cause }: Fault): void => {
    if (met.has(`${START_RULES.indexOf(rule)} ${name}`)) return;
    met.add(`${START_RULES.indexOf(rule)} ${name}`);
    if (!faults.has(cause)) faults.set(cause, { servers: [], error: rule.error, cause });
    faults.get(cause)?.servers.push(name);
  };
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const observers = observersOf(deployment);
    const rule = START_RULES.find((each) => faultsUnder(each, observers, deployment).length > 0);
    if (!rule) return { faults: [...faults.values()], changes: [...changes.values()], observers };
    const found = faultsUnder(rule, observers, deployment);
    for (const [observer, fault] of found) note(rule, observer, fault);
    // Ports and folders are given out in turn, so each machine takes one such fix a round.
    const machinesDone = new Set<string>();
    for (const [{ name, ip, own }, { fix, isOwn }] of found) {
      if (isOwn && machinesDone.has(ip)) continue;
      machinesDone.add(ip);
      for (const [key, value] of Object.entries(fix)) {
        const isLocal = isOwn || own[key as keyof Section] !== undefined;
        const section = isLocal ? name : "global";
        Object.assign(isLocal ? own : deployment.global, { [key]: value });
        changes.set(`${section} ${key}`, { section, key, value: written(key, value) });
      }
    }
  }
  throw new InputError("too many servers share the ports or folders of one machine");
}

function largestOn(observer: Observer, floorMb: number): LargestTenant[] {
  const { cpu_count = 0, memory_limit = 0, log_disk_size = 0 } = observer.settings;
  const cpu = cpu_count - totalOf(observer, "cpu");
  const memoryMb = memory_limit - observer.systemMb - totalOf(observer, "memoryMb");
  const logDiskMb = log_disk_size - totalOf(observer, "logDiskMb");
  const fits = 1000 * cpu >= LEAST_UNIT.milliCpu && memoryMb >= floorMb && logDiskMb >= LEAST_UNIT.logDiskMb;
  return fits ? [{ cpu, memoryMb, logDiskMb }] : [];
}

/** The most memory that one server of every zone has free, with the CPU and log disk that those servers allow. */
function largestTenant(observers: readonly Observer[]): LargestTenant | undefined {
  const floorMb = Math.max(...observers.map((observer) => observer.floorMb));
  const best = Object.values(groupBy(observers, ({ settings }) => `zone ${settings.zone}`)).map(
    (zone) => zone.flatMap((observer) => largestOn(observer, floorMb)).sort((a, b) => b.memoryMb - a.memoryMb)[0],
  );
  if (best.includes(undefined)) return undefined;
  const least = (field: keyof LargestTenant): number => Math.min(...best.map((room) => room?.[field] ?? 0));
  const memoryMb = least("memoryMb");
  return { cpu: least("cpu"), memoryMb, logDiskMb: Math.min(least("logDiskMb"), LOG_DISK_PER_MEMORY * memoryMb) };
}

function machineProviso(observers: readonly Observer[]): string {
  const needs = Object.values(groupBy(observers, ({ ip }) => `ip ${ip}`)).map((machine) => {
    const total = (key: "memory_limit" | "log_disk_size" | "datafile_size"): number =>
      sumBy(machine, ({ settings }) => settings[key] ?? 0);
    const diskMb = total("log_disk_size") + total("datafile_size") + SLOG_MB * machine.length;
    const data = machine.some(({ settings }) => settings.datafile_size === undefined) ? " besides its data file" : "";
    return {
      ip: machine[0].ip,
      need: `${formatSize(total("memory_limit"))} of memory and ${formatSize(diskMb)} of disk free${data}`,
    };
  });
  const groups = Object.entries(groupBy(needs, ({ need }) => need));
  const listed = groups.map(
    ([need, machines]) =>
      `${someOf(machines.map(({ ip }) => ip))} ${machines.length > 1 ? "each have" : "has"} ${need}`,
  );
  return `${someOf(listed)}, and OBD's checks of ports, limits and clocks pass there`;
}

function assumptionsOf({ global, servers }: Deployment, observers: readonly Observer[]): string[] {
  const isLeftOut = (key: keyof Section): boolean =>
    global[key] === undefined && servers.some(({ own }) => own[key] === undefined);
  const defaults = Object.entries(OBD_DEFAULTS).filter(([key]) => isLeftOut(key as keyof Section));
  const systems = unique(
    observers
      .filter(({ settings }) => settings.memory_limit && !settings.system_memory)
      .map(({ systemMb }) => formatSize(systemMb)),
  );
  return [
    "The file is deployed as it is written, by `obd cluster deploy`, with OceanBase 4.2 or later.",
    ...(defaults.length > 0
      ? [`Keys that are left out have OBD's defaults: ${defaults.map((pair) => pair.join(" = ")).join(", ")}.`]
      : []),
    ...(systems.length > 0 ? [`system_memory is left out, so it follows memory_limit: ${someOf(systems)}.`] : []),
  ];
}

/** `source` is how messages refer to the file. */
export function startupOf(source: string, deployment: Deployment): Startup {
  if (/^[1-3]\./.test(deployment.version ?? "")) throw oldVersion(source, `its version is ${deployment.version}`);
  const names = deployment.servers.map(({ name }) => name).sort();
  const twice = names.find((name, index) => name === names[index + 1]);
  if (twice !== undefined)
    throw new InputError(`${source}: server ${twice} is listed twice; give each server a name of its own`);
  const { faults, changes, observers } = mend(deployment);
  const unset = SIZING_KEYS.filter((key) => observers.some(({ settings }) => settings[key] === undefined));
  return {
    faults,
    changes,
    observers,
    unset,
    assumed: assumptionsOf(deployment, observers),
    proviso: machineProviso(observers),
    largest: unset.length > 0 ? undefined : largestTenant(observers),
  };
}
