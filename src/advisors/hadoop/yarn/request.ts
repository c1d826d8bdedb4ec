import { jvmSizeMb, maxHeapMbOf } from "../../../memory/jvm.js";
import { type Change, placeholderIn, type Sourced } from "../../../warden/conf/finding.js";
import { UNKNOWN } from "../shell.js";
import type { Configuration, Text } from "./configuration.js";
import { advisedHeapMb, type Problem } from "./problem.js";
import { REFERENCE } from "./references.js";

/** What a framework asks YARN for, for one kind of container, and how to change it. */
export interface Request {
  readonly name: string;
  /** For sentences: `the MapReduce AM`. */
  readonly title: string;
  readonly framework: "mapreduce" | "spark" | "tez" | "flink";
  /** The application master, which runs beside the framework's tasks. */
  readonly master: boolean;
  readonly queue: Sourced<string>;
  readonly ask: Sourced<number>;
  readonly vcores: Sourced<number>;
  /** Nothing where the JVM picks its own. */
  readonly heap?: Sourced<number>;
  /** The keys with JVM options, in the order of the command line. */
  readonly options: readonly Sourced<string>[];
  /** Arrays that are allocated in the heap. */
  readonly buffers: readonly Sourced<number>[];
  /** The least ask that it can run with. */
  readonly leastMb: number;
  /** How many the job asks for, where that is fixed. */
  readonly count?: Sourced<number>;
  /** Set where the container exists only in a mode that the files do not choose. */
  readonly onlyIf?: string;
  /** What a reader should know before acting on a finding about it. */
  readonly caveat?: string;
  resize(askMb: number): Change[];
  setHeap(heapMb: number): Change[];
}

export const LEAST_JVM_CONTAINER_MB = 128;

/** The JVM refuses a maximum heap of about this or less. */
const LEAST_HEAP_MB = 2;
const HEAP_OPTION = /^(-Xmx|-XX:MaxHeapSize=)/i;

function wordsOf(text: string): string[] {
  return text.split(/\s+/).filter((word) => word !== "");
}

/** The part of a word that may stand for a heap's size, and that something else has yet to fill in. */
function openPartOf(word: string): string | undefined {
  const size = /^-(?:Xm[xs]|XX:MaxHeapSize=)(.*)$/.exec(word)?.[1];
  // A tag that stands alone here is one that YARN or Ambari fills.
  if (size === undefined && /^(-|\{\{)/.test(word)) return undefined;
  const text = size ?? word;
  return REFERENCE.exec(text)?.[0] ?? (/[$`]/.test(text) ? UNKNOWN : placeholderIn(text));
}

/** A key with JVM options. */
export function optionsIn(configuration: Configuration, key: string): Text {
  const text = configuration.text(key);
  const [open] = wordsOf(text.value).flatMap((word) => openPartOf(word) ?? []);
  return open === undefined ? text : configuration.unreadable(key, open);
}

/** The last of these keys that sets a heap decides it. */
export function statedHeap(options: readonly Sourced<string>[]): Sourced<number> | undefined {
  const heaps = options.flatMap((text) => {
    const heapMb = maxHeapMbOf(wordsOf(text.value).filter((word) => HEAP_OPTION.test(word)));
    return heapMb === undefined ? [] : [{ ...text, value: heapMb }];
  });
  return heaps.at(-1);
}

function initialHeapMb(word: string): number | undefined {
  return word.startsWith("-Xms") ? jvmSizeMb(word.slice(4)) : undefined;
}

/** The same options with this heap, and no initial heap above it. */
export function withHeap(options: string, heapMb: number): string {
  const kept = wordsOf(options).filter((word) => !HEAP_OPTION.test(word));
  return [
    ...kept.map((word) => ((initialHeapMb(word) ?? 0) > heapMb ? `-Xms${heapMb}m` : word)),
    `-Xmx${heapMb}m`,
  ].join(" ");
}

function faultOf(word: string, heapMb: number | undefined): string | undefined {
  const [, flag = "", size = ""] = /^-(xm[xs])(.*)$/i.exec(word) ?? [];
  if (flag === "") return undefined;
  const sizeMb = jvmSizeMb(size);
  if (!/^Xm[xs]$/.test(flag)) return "is in the wrong letter case";
  if (sizeMb === undefined) return "is not a whole number with k, m or g";
  if (flag === "Xmx" && sizeMb < LEAST_HEAP_MB) return "is far too small, as a size with no unit is in bytes";
  return flag === "Xms" && heapMb !== undefined && sizeMb > heapMb
    ? `is above the maximum heap of ${heapMb} MB`
    : undefined;
}

/** Options that stop the JVM before it starts. */
export function optionProblems(configuration: Configuration, request: Request): Problem[] {
  return request.options.flatMap(({ key = "", value, at }): Problem[] => {
    const words = wordsOf(value);
    const bad = words.filter((word) => faultOf(word, request.heap?.value) !== undefined);
    const [word] = bad;
    if (word === undefined) return [];
    const kept = words.filter((other) => !bad.includes(other)).join(" ");
    const mended =
      request.framework !== "spark" && bad.some((other) => HEAP_OPTION.test(other))
        ? withHeap(kept, advisedHeapMb(request.ask.value))
        : kept;
    const message = `${word} in ${key} ${faultOf(word, request.heap?.value)}, so the JVM of ${request.title} will not start.`;
    const changes = mended === "" ? configuration.unset(key) : [configuration.set(key, mended)];
    return [{ code: "bad-jvm-option", severity: "error", subject: request.name, at, message, changes }];
  });
}
