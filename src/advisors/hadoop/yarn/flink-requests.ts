import type { Change, Sourced } from "../../../warden/conf/finding.js";
import type { Configuration } from "./configuration.js";
import {
  type FlinkOption,
  type FlinkProcess,
  type FlinkSettings,
  flinkKey,
  flinkMemory,
  flinkNamesOf,
  flinkOptionsOf,
  flinkSizeMb,
} from "./flink.js";
import { DECIMAL, type Format, intendedMb, POSITIVE, WHOLE } from "./formats.js";
import type { Problem } from "./problem.js";
import type { Request } from "./request.js";

/** `shippedMb` is the size in the file that Flink ships; `leastMb` is the least that leaves a heap of 128 MB. */
const PROCESSES = {
  jobmanager: { title: "the Flink JobManager", shippedMb: 1600, leastMb: 704 },
  taskmanager: { title: "a Flink TaskManager", shippedMb: 1728, leastMb: 1024 },
} as const;

const SIZE: Format<number> = {
  expected: "a whole number with a unit such as 1728m or 4g",
  parse: flinkSizeMb,
  mend: (text) => intendedMb(text)?.toString().concat("m"),
};

/** One process's options as the files give them. */
interface Given {
  readonly process: FlinkProcess;
  readonly options: ReadonlyMap<FlinkOption, Sourced<number>>;
  readonly settings: FlinkSettings;
  /** One of them cannot be read. */
  readonly assumed: boolean;
}

function givenFor(configuration: Configuration, process: FlinkProcess): Given {
  const options = new Map<FlinkOption, Sourced<number>>();
  let assumed = false;
  for (const option of flinkOptionsOf(process)) {
    const key = flinkNamesOf(process, option).find((name) => configuration.winner(name));
    if (key === undefined) continue;
    const sourced = configuration.optional(
      key,
      key.endsWith(".fraction") ? DECIMAL : key.endsWith(".mb") ? WHOLE : SIZE,
    );
    if (sourced === undefined || sourced.assumed) assumed = true;
    else options.set(option, sourced);
  }
  const settings: Partial<Record<FlinkOption, number>> = Object.fromEntries(
    [...options].map(([option, { value }]) => [option, value]),
  );
  // EMR and Ambari write their settings over the file that Flink ships.
  if (configuration.installation.homes.get("flink-conf.yaml")?.platform)
    settings["process.size"] ??= PROCESSES[process].shippedMb;
  return { process, options, settings, assumed };
}

function works(process: FlinkProcess, settings: FlinkSettings): boolean {
  return !("fault" in flinkMemory(process, settings));
}

/** The edits that give the process this size, with as few of its other options removed as Flink allows. */
function resized(configuration: Configuration, { process, options, settings }: Given, sizeMb: number): Change[] {
  const others = [...options.keys()].filter((option) => option !== "process.size");
  const without = (dropped: readonly FlinkOption[]): FlinkSettings => ({
    ...Object.fromEntries(Object.entries(settings).filter(([option]) => !dropped.some((other) => other === option))),
    "process.size": sizeMb,
  });
  const choices = [[], ...others.map((option) => [option]), ...others.map((_, index) => others.slice(0, index + 1))];
  const dropped = choices.find((choice) => works(process, without(choice))) ?? others;
  return [
    ...dropped.flatMap((option) => flinkNamesOf(process, option)).flatMap((key) => configuration.unset(key)),
    configuration.set(flinkKey(process, "process.size"), `${sizeMb}m`),
  ];
}

function vcoresOf(configuration: Configuration, process: FlinkProcess): Sourced<number> {
  if (process === "jobmanager") return configuration.get("yarn.appmaster.vcores", WHOLE);
  const slots = configuration.get("taskmanager.numberOfTaskSlots", POSITIVE);
  const stated = configuration.get("yarn.containers.vcores", WHOLE);
  return stated.value > 0 || stated.assumed ? stated : slots;
}

function flinkRequest(configuration: Configuration, process: FlinkProcess): Request {
  const { title, shippedMb, leastMb } = PROCESSES[process];
  const given = givenFor(configuration, process);
  const memory = flinkMemory(process, given.settings);
  const sound = "fault" in memory || given.assumed ? undefined : memory;
  const [basis] = given.options.values();
  const stated = given.settings["process.size"];
  const source = !basis ? "as Flink ships it" : stated ? basis.source : `derived from ${basis.source}`;
  return {
    name: `flink-${process}`,
    title,
    framework: "flink",
    master: process === "jobmanager",
    queue: configuration.text("yarn.application.queue"),
    ask: {
      value: Math.floor(sound?.processMb ?? stated ?? shippedMb),
      key: flinkKey(process, "process.size"),
      at: basis?.at,
      source: sound ? source : `assumed: ${source}`,
      assumed: !sound,
    },
    vcores: vcoresOf(configuration, process),
    heap: sound && { value: Math.floor(sound.heapMb), source: "Flink's memory model" },
    options: [],
    buffers: [],
    leastMb,
    resize: (askMb) => resized(configuration, given, askMb),
    setHeap: () => [],
  };
}

export function flinkRequests(configuration: Configuration): Request[] {
  return [flinkRequest(configuration, "jobmanager"), flinkRequest(configuration, "taskmanager")];
}

function refusal(configuration: Configuration, process: FlinkProcess): Problem[] {
  const given = givenFor(configuration, process);
  const memory = flinkMemory(process, given.settings);
  if (given.assumed || !("fault" in memory)) return [];
  const { title, shippedMb, leastMb } = PROCESSES[process];
  const statedMb = given.settings["process.size"] ?? 0;
  const keys = [...given.options.values()].map(({ key, source }) => `${key} (${source})`);
  const bare = [...given.options.values()].find(
    ({ key = "", value }) => !key.endsWith(".fraction") && value > 0 && value < 1,
  );
  const meantMb = bare?.key === given.options.get("process.size")?.key && bare ? bare.value * 2 ** 20 : statedMb;
  const remarks = [
    keys.length > 0 && `That follows from ${keys.join(", ")}.`,
    bare && "A size with no unit is in bytes.",
  ];
  return [
    {
      code: "job-refused",
      severity: "error",
      subject: `flink-${process}`,
      at: [...given.options.values()].at(-1)?.at ?? {
        file: configuration.set(flinkKey(process, "process.size"), "").file,
      },
      message: [`Flink does not start ${title}: ${memory.fault}.`, ...remarks].filter(Boolean).join(" "),
      changes: resized(configuration, given, meantMb >= leastMb ? Math.ceil(meantMb) : shippedMb),
    },
  ];
}

export function flinkProblems(configuration: Configuration): Problem[] {
  return [...refusal(configuration, "jobmanager"), ...refusal(configuration, "taskmanager")];
}
