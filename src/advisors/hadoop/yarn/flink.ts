import { BYTES_PER_MB } from "../../../model/quantities.js";

/** Flink's memory model, as of 1.11. Sizes are in MB, and exact to the byte, so they may have a fraction. */
export type FlinkProcess = "jobmanager" | "taskmanager";

const JVM_DEFAULTS = {
  "jvm-metaspace.size": 256,
  "jvm-overhead.min": 192,
  "jvm-overhead.max": 1024,
  "jvm-overhead.fraction": 0.1,
};

/** By what follows `jobmanager.memory.` or `taskmanager.memory.` in a key. */
export const FLINK_DEFAULTS = {
  jobmanager: { ...JVM_DEFAULTS, "off-heap.size": 128 },
  taskmanager: {
    ...JVM_DEFAULTS,
    "framework.heap.size": 128,
    "framework.off-heap.size": 128,
    "task.off-heap.size": 0,
    "managed.fraction": 0.4,
    "network.min": 64,
    // 1024 until Flink 1.17.
    "network.max": Number.POSITIVE_INFINITY,
    "network.fraction": 0.1,
  },
};

/** The options with no default. Which of them are set decides what is derived from what. */
export const FLINK_SIZES = {
  jobmanager: ["process.size", "flink.size", "heap.size"],
  taskmanager: ["process.size", "flink.size", "task.heap.size", "managed.size"],
} as const;

export type FlinkOption =
  | keyof typeof FLINK_DEFAULTS.jobmanager
  | keyof typeof FLINK_DEFAULTS.taskmanager
  | (typeof FLINK_SIZES)[FlinkProcess][number];

/** The options that are set. */
export type FlinkSettings = Readonly<Partial<Record<FlinkOption, number>>>;

/** What Flink itself manages: all but the JVM's metaspace and overhead. */
interface Inner {
  /** The JVM's -Xmx. */
  readonly heapMb: number;
  /** Its -XX:MaxDirectMemorySize, which includes the network's buffers. */
  readonly directMb: number;
  readonly networkMb: number;
  readonly managedMb: number;
}

export interface FlinkMemory extends Inner {
  /** What YARN is asked for, once rounded down to a whole number. */
  readonly processMb: number;
  readonly metaspaceMb: number;
  readonly overheadMb: number;
}

/** Why Flink refuses the settings, as a clause. */
export interface FlinkFault {
  readonly fault: string;
}

class Refusal extends Error {}

export function flinkKey(process: FlinkProcess, option: FlinkOption): string {
  return `${process}.memory.${option}`;
}

export function flinkOptionsOf(process: FlinkProcess): FlinkOption[] {
  return [...FLINK_SIZES[process], ...(Object.keys(FLINK_DEFAULTS[process]) as FlinkOption[])];
}

/** An option's key, then the older ones that Flink falls back on when it runs on YARN. */
export function flinkNamesOf(process: FlinkProcess, option: FlinkOption): string[] {
  const older: Partial<Record<FlinkOption, string[]>> = {
    "process.size": ["heap.size", "heap.mb"],
    "managed.size": ["memory.size"],
    "network.min": ["network.memory.min"],
    "network.max": ["network.memory.max"],
    "network.fraction": ["network.memory.fraction"],
  };
  return [flinkKey(process, option), ...(older[option] ?? []).map((name) => `${process}.${name}`)];
}

const UNITS = [/^(b|bytes)?$/, /^(kb?|kibibytes)$/, /^(mb?|mebibytes)$/, /^(gb?|gibibytes)$/, /^(tb?|tebibytes)$/];

/** A size as Flink reads it: digits, then a binary unit in either case. A bare number is in bytes. */
export function flinkSizeMb(text: string): number | undefined {
  const [, digits, unit = ""] = /^(\d+)\s*([a-z]*)$/.exec(text.trim().toLowerCase()) ?? [];
  const power = UNITS.findIndex((pattern) => pattern.test(unit));
  return digits === undefined || power < 0 ? undefined : (Number(digits) * 1024 ** power) / BYTES_PER_MB;
}

function mb(sizeMb: number): string {
  return `${Math.round(sizeMb)} MB`;
}

function shareOf(sizeMb: number, share: number): number {
  return Math.floor(sizeMb * BYTES_PER_MB * share) / BYTES_PER_MB;
}

/** A part that is a fraction of some whole, between a least and a greatest size. */
class Range {
  constructor(
    private readonly name: string,
    private readonly leastMb: number,
    private readonly mostMb: number,
    private readonly fraction: number,
  ) {
    if (leastMb > mostMb) throw new Refusal(`the least ${name}, ${mb(leastMb)}, is above the greatest, ${mb(mostMb)}`);
    if (!(fraction >= 0 && fraction < 1)) throw new Refusal(`the fraction for ${name} must be from 0 to under 1`);
  }

  within(wholeMb: number): number {
    return this.clamped(shareOf(wholeMb, Math.fround(this.fraction)));
  }

  beside(restMb: number): number {
    return this.clamped(shareOf(restMb, Math.fround(this.fraction) / (1 - Math.fround(this.fraction))));
  }

  /** For a part that is whatever the others leave. */
  admit(sizeMb: number): number {
    if (sizeMb === this.clamped(sizeMb)) return sizeMb;
    const bound = sizeMb < this.leastMb ? `at least ${mb(this.leastMb)}` : `at most ${mb(this.mostMb)}`;
    throw new Refusal(`the other sizes leave ${mb(sizeMb)} of ${this.name}, which must be ${bound}`);
  }

  private clamped(sizeMb: number): number {
    return Math.min(this.mostMb, Math.max(this.leastMb, sizeMb));
  }
}

function left(wholeMb: number, partsMb: number, whole: string): number {
  if (partsMb > wholeMb) throw new Refusal(`the parts of ${whole} need ${mb(partsMb)}, and it has ${mb(wholeMb)}`);
  return wholeMb - partsMb;
}

const TOTAL = "the total Flink memory";

/** `totalMb` is absent where the parts decide it. */
function jobManagerParts(settings: FlinkSettings, totalMb: number | undefined): Inner {
  const { "heap.size": heapMb, "off-heap.size": stated } = settings;
  const offHeapMb = stated ?? FLINK_DEFAULTS.jobmanager["off-heap.size"];
  const none = { networkMb: 0, managedMb: 0 };
  if (totalMb === undefined) return { ...none, heapMb: heapMb ?? 0, directMb: offHeapMb };
  if (heapMb === undefined) {
    if (totalMb <= offHeapMb) throw new Refusal(`off-heap memory takes all ${mb(totalMb)} of ${TOTAL}`);
    return { ...none, heapMb: totalMb - offHeapMb, directMb: offHeapMb };
  }
  if (stated !== undefined && heapMb + stated !== totalMb)
    throw new Refusal(`heap and off-heap memory add up to ${mb(heapMb + stated)}, and ${TOTAL} is ${mb(totalMb)}`);
  return { ...none, heapMb, directMb: left(totalMb, heapMb, TOTAL) };
}

function taskManagerParts(settings: FlinkSettings, totalMb: number | undefined): Inner {
  const all = { ...FLINK_DEFAULTS.taskmanager, ...settings };
  const managedMb =
    settings["managed.size"] ??
    new Range("managed memory", 0, Number.POSITIVE_INFINITY, all["managed.fraction"]).within(totalMb ?? 0);
  const network = new Range("network memory", all["network.min"], all["network.max"], all["network.fraction"]);
  const offHeapMb = all["framework.off-heap.size"] + all["task.off-heap.size"];
  const fixedMb = all["framework.heap.size"] + offHeapMb + managedMb;
  const parts = (taskHeapMb: number, networkMb: number): Inner => ({
    heapMb: all["framework.heap.size"] + taskHeapMb,
    directMb: offHeapMb + networkMb,
    networkMb,
    managedMb,
  });
  const taskHeapMb = settings["task.heap.size"];
  if (totalMb === undefined) return parts(taskHeapMb ?? 0, network.beside(fixedMb + (taskHeapMb ?? 0)));
  if (taskHeapMb !== undefined) return parts(taskHeapMb, network.admit(left(totalMb, fixedMb + taskHeapMb, TOTAL)));
  return parts(left(totalMb, fixedMb + network.within(totalMb), TOTAL), network.within(totalMb));
}

function derive(process: FlinkProcess, settings: FlinkSettings): FlinkMemory {
  const all = { ...JVM_DEFAULTS, ...settings };
  const { "process.size": processMb, "flink.size": flinkMb, "jvm-metaspace.size": metaspaceMb } = all;
  const [, , ...parts] = FLINK_SIZES[process];
  const partsOf = process === "jobmanager" ? jobManagerParts : taskManagerParts;
  const overhead = new Range(
    "JVM overhead",
    all["jvm-overhead.min"],
    all["jvm-overhead.max"],
    all["jvm-overhead.fraction"],
  );
  if (flinkMb === undefined && parts.some((option) => settings[option] === undefined)) {
    if (processMb === undefined)
      throw new Refusal(`${flinkKey(process, "process.size")} is not set, nor any other size`);
    const overheadMb = overhead.within(processMb);
    const inner = partsOf(settings, left(processMb, metaspaceMb + overheadMb, "the process"));
    return { ...inner, processMb, metaspaceMb, overheadMb };
  }
  const inner = partsOf(settings, flinkMb);
  const restMb = inner.heapMb + inner.directMb + inner.managedMb + metaspaceMb;
  const overheadMb =
    processMb === undefined ? overhead.beside(restMb) : overhead.admit(left(processMb, restMb, "the process"));
  return { ...inner, processMb: restMb + overheadMb, metaspaceMb, overheadMb };
}

/** Every part of a Flink process's memory, or why Flink would not start it. */
export function flinkMemory(process: FlinkProcess, settings: FlinkSettings): FlinkMemory | FlinkFault {
  try {
    return derive(process, settings);
  } catch (error) {
    if (error instanceof Refusal) return { fault: error.message };
    throw error;
  }
}
