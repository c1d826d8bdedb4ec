import type { Change, Sourced } from "../finding.js";
import type { Configuration } from "./configuration.js";
import { DECIMAL, INTEGER, RESOURCE } from "./formats.js";
import { currentName, KEY, MAPREDUCE_KEYS } from "./keys.js";
import { LEAST_JVM_CONTAINER_MB, type Request, statedHeap, withHeap } from "./request.js";

const UNDERIVED_MB = 1024;
const DEFAULT_RATIO = 0.8;

/** Hadoop 3's resource keys beat the older one. */
function typedAsk(configuration: Configuration, prefix: string): Sourced<number> | undefined {
  if (configuration.installation.version.major === 2) return undefined;
  return (
    configuration.optional(`${prefix}.memory-mb`, RESOURCE) ?? configuration.optional(`${prefix}.memory`, RESOURCE)
  );
}

function common(
  configuration: Configuration,
  ask: Sourced<number>,
): Pick<Request, "framework" | "queue" | "ask" | "leastMb" | "resize"> {
  return {
    framework: "mapreduce",
    queue: configuration.text("mapreduce.job.queuename").value,
    ask,
    leastMb: LEAST_JVM_CONTAINER_MB,
    resize: (askMb) => [configuration.set(currentName(ask.key ?? ""), askMb)],
  };
}

function masterRequest(configuration: Configuration): Request {
  const keys = MAPREDUCE_KEYS.am;
  const own = configuration.text(keys.options);
  const options = [configuration.text("yarn.app.mapreduce.am.admin-command-opts"), own];
  const ask = typedAsk(configuration, "yarn.app.mapreduce.am.resource") ?? configuration.get(keys.size, INTEGER);
  return {
    ...common(configuration, ask),
    name: "am",
    title: "the MapReduce AM",
    master: true,
    vcores: configuration.get("yarn.app.mapreduce.am.resource.cpu-vcores", INTEGER),
    heap: statedHeap(options),
    options,
    buffers: [],
    setHeap: (heapMb) => [configuration.set(keys.options, withHeap(own.value, heapMb))],
  };
}

/** A task's own options, or the older key for all tasks where it has none. */
export function taskOptions(configuration: Configuration, task: "map" | "reduce"): Sourced<string> {
  const own = configuration.text(MAPREDUCE_KEYS[task].options);
  return own.value === "" && !own.assumed ? configuration.text("mapred.child.java.opts") : own;
}

/** Hadoop 3 derives whichever of the container and the heap is left out, in 32-bit floats. */
function derive(
  configuration: Configuration,
  size: Sourced<number>,
  stated: Sourced<number> | undefined,
): { size: Sourced<number>; heap: Sourced<number> } {
  const ratio = configuration.get("mapreduce.job.heap.memory-mb.ratio", DECIMAL).value;
  if (stated && size.value <= 0 && ratio > 0) {
    const value = Math.ceil(Math.fround(stated.value / Math.fround(ratio)));
    return { size: { ...size, value, at: stated.at, source: `heap / ${ratio}` }, heap: stated };
  }
  const sized = size.value > 0 ? size : { ...size, value: UNDERIVED_MB };
  const share = ratio < 0 || ratio > 1 ? DEFAULT_RATIO : ratio;
  const value = Math.ceil(Math.fround(sized.value * Math.fround(share)));
  return { size: sized, heap: stated ?? { value, source: `${share} x ask`, assumed: size.assumed } };
}

function taskRequest(configuration: Configuration, task: "map" | "reduce"): Request {
  const keys = MAPREDUCE_KEYS[task];
  const own = taskOptions(configuration, task);
  const options = [configuration.text(`mapreduce.admin.${task}.child.java.opts`), own];
  const written = configuration.get(keys.size, INTEGER);
  const older = configuration.installation.version.major === 2;
  const { size, heap } = older
    ? { size: written, heap: statedHeap(options) }
    : derive(configuration, written, statedHeap(options));
  const typed = typedAsk(configuration, `mapreduce.${task}.resource`);
  const base = common(configuration, typed ?? size);
  // A container that follows the heap would shrink with it.
  const pinned = (): Change[] => (written.value > 0 || typed ? [] : base.resize(size.value));
  return {
    ...base,
    name: task,
    title: `a ${task} task`,
    master: false,
    vcores: configuration.get(`mapreduce.${task}.cpu.vcores`, INTEGER),
    heap: heap && { ...heap, assumed: heap.assumed || own.assumed },
    options,
    buffers: task === "map" ? [configuration.get(KEY.sort, INTEGER)] : [],
    setHeap: (heapMb) => [...pinned(), configuration.set(keys.options, withHeap(own.value, heapMb))],
  };
}

export function mapReduceRequests(configuration: Configuration): Request[] {
  return [masterRequest(configuration), taskRequest(configuration, "map"), taskRequest(configuration, "reduce")];
}
