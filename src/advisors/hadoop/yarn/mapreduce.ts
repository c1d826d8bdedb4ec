import { jvmSizeMb } from "../../../memory/jvm.js";
import { type Change, placeOf, type Sourced } from "../../../warden/conf/finding.js";
import type { Configuration, Text } from "./configuration.js";
import { DECIMAL, type Format, INTEGER, JOB_COUNT, JOB_RESOURCE } from "./formats.js";
import { KEY, MAPREDUCE_KEYS } from "./keys.js";
import type { Problem } from "./problem.js";
import { LEAST_JVM_CONTAINER_MB, optionsIn, type Request, statedHeap, withHeap } from "./request.js";

const UNDERIVED_MB = 1024;
const DEFAULT_RATIO = 0.8;
const RESOURCE_PREFIXES = {
  am: "yarn.app.mapreduce.am.resource",
  map: "mapreduce.map.resource",
  reduce: "mapreduce.reduce.resource",
};

/** Hadoop 3's resource keys, which beat the older ones. */
function typed(configuration: Configuration, prefix: string): Partial<Record<"ask" | "vcores", Sourced<number>>> {
  if (configuration.installation.version.major === 2) return {};
  const [ask, other] = ["memory-mb", "memory"].map((name) => configuration.optional(`${prefix}.${name}`, JOB_RESOURCE));
  return { ask: ask ?? other, vcores: configuration.optional(`${prefix}.vcores`, JOB_COUNT) };
}

function common(
  configuration: Configuration,
  ask: Sourced<number>,
): Pick<Request, "framework" | "queue" | "ask" | "leastMb" | "resize"> {
  return {
    framework: "mapreduce",
    queue: configuration.text("mapreduce.job.queuename"),
    ask,
    leastMb: LEAST_JVM_CONTAINER_MB,
    resize: (askMb) => [configuration.set(ask.key ?? "", askMb)],
  };
}

function masterRequest(configuration: Configuration): Request {
  const keys = MAPREDUCE_KEYS.am;
  const own = optionsIn(configuration, keys.options);
  const options = [optionsIn(configuration, "yarn.app.mapreduce.am.admin-command-opts"), own];
  const { ask, vcores } = typed(configuration, RESOURCE_PREFIXES.am);
  // The older keys have the resource keys' prefix, so Hadoop 3 holds them to the same pattern.
  const format: Format<number> = configuration.installation.version.major === 2 ? INTEGER : JOB_COUNT;
  const size = configuration.get(keys.size, ask ? JOB_RESOURCE : format);
  const olderVcores = configuration.get(`${RESOURCE_PREFIXES.am}.cpu-vcores`, format);
  return {
    ...common(configuration, ask ?? size),
    name: "am",
    title: "the MapReduce AM",
    master: true,
    vcores: vcores ?? olderVcores,
    heap: statedHeap(options),
    options,
    buffers: [],
    setHeap: (heapMb) => [configuration.set(keys.options, withHeap(own.value, heapMb))],
  };
}

/** A task's own options, or the older key for all tasks where it has none. */
export function taskOptions(configuration: Configuration, task: "map" | "reduce"): Text {
  const own = optionsIn(configuration, MAPREDUCE_KEYS[task].options);
  return own.value === "" && !own.at && !own.assumed ? optionsIn(configuration, "mapred.child.java.opts") : own;
}

/** The heap from which Hadoop 3 derives a container. It sees an -Xmx only if no other option is on another line. */
function visibleHeapMb(options: readonly Text[]): number | undefined {
  const text = options.map(({ untrimmed, value }) => untrimmed ?? value).join(" ");
  const [first, last] = [text.indexOf("\n"), text.lastIndexOf("\n")];
  const match = [...text.matchAll(/(?<!\S)-Xmx(\d+[gGmMkK]?)(?!\S)/g)].findLast(
    ({ index, 0: word }) => first < 0 || (first >= index - 1 && last <= index + word.length),
  );
  return match && jvmSizeMb(match[1] ?? "");
}

/** Hadoop 3 derives whichever of the container and the heap is left out, in 32-bit floats. */
function derive(
  configuration: Configuration,
  written: Sourced<number>,
  options: readonly Text[],
): { size: Sourced<number>; heap?: Sourced<number> } {
  const ratio = configuration.get("mapreduce.job.heap.memory-mb.ratio", DECIMAL);
  const stated = statedHeap(options);
  const visibleMb = ratio.value > 0 ? visibleHeapMb(options) : undefined;
  const assumed = written.assumed || (written.value <= 0 && options.some((text) => text.assumed));
  const derived = visibleMb && {
    value: Math.ceil(Math.fround(visibleMb / Math.fround(ratio.value))),
    at: stated?.at,
    source: `heap / ${ratio.value}`,
  };
  const size = written.value > 0 ? written : { ...written, value: UNDERIVED_MB, ...(derived || {}), assumed };
  if (options.some(({ value }) => value.includes("-Xmx"))) return { size, heap: stated };
  const share = ratio.value < 0 || ratio.value > 1 ? DEFAULT_RATIO : ratio.value;
  const value = Math.ceil(Math.fround(size.value * Math.fround(share)));
  return { size, heap: { value, source: `${share} x ask`, assumed: size.assumed } };
}

function taskRequest(configuration: Configuration, task: "map" | "reduce"): Request {
  const keys = MAPREDUCE_KEYS[task];
  const own = taskOptions(configuration, task);
  const options = [optionsIn(configuration, `mapreduce.admin.${task}.child.java.opts`), own];
  const written = configuration.get(keys.size, INTEGER);
  const older = configuration.installation.version.major === 2;
  const { size, heap } = older ? { size: written, heap: statedHeap(options) } : derive(configuration, written, options);
  const { ask, vcores } = typed(configuration, RESOURCE_PREFIXES[task]);
  const olderVcores = configuration.get(`mapreduce.${task}.cpu.vcores`, INTEGER);
  const base = common(configuration, ask ?? size);
  // A container that follows the heap would shrink with it.
  const pinned = (): Change[] => (written.value > 0 || ask ? [] : base.resize(size.value));
  return {
    ...base,
    name: task,
    title: `a ${task} task`,
    master: false,
    vcores: vcores ?? olderVcores,
    heap: heap && { ...heap, assumed: heap.assumed || own.assumed },
    options,
    buffers: task === "map" ? [configuration.get(KEY.sort, INTEGER)] : [],
    setHeap: (heapMb) => [...pinned(), configuration.set(keys.options, withHeap(own.value, heapMb))],
  };
}

export function mapReduceRequests(configuration: Configuration): Request[] {
  return [masterRequest(configuration), taskRequest(configuration, "map"), taskRequest(configuration, "reduce")];
}

export function mapReduceProblems(configuration: Configuration): Problem[] {
  if (configuration.installation.version.major === 2) return [];
  return Object.values(RESOURCE_PREFIXES).flatMap((prefix): Problem[] => {
    const second = configuration.winner(`${prefix}.memory-mb`) && configuration.winner(`${prefix}.memory`);
    if (second === undefined) return [];
    const message = `${prefix}.memory and ${prefix}.memory-mb are both set, and MapReduce refuses a job that has both.`;
    const changes = configuration.unset(second.key);
    return [{ code: "job-refused", severity: "error", subject: prefix, at: placeOf(second), message, changes }];
  });
}
