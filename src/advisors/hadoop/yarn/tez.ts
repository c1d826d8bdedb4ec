import type { Sourced } from "../../../warden/conf/finding.js";
import type { Configuration } from "./configuration.js";
import { DECIMAL, INTEGER } from "./formats.js";
import { MAPREDUCE_KEYS } from "./keys.js";
import { taskOptions } from "./mapreduce.js";
import type { Problem } from "./problem.js";
import { LEAST_JVM_CONTAINER_MB, optionsIn, type Request, statedHeap, withHeap } from "./request.js";

const HIVE_SIZE = "hive.tez.container.size";
const HIVE_OPTIONS = "hive.tez.java.opts";
const OBSOLETE_OPTIONS = "tez.am.java.opts";
const LARGE_CONTAINER_MB = 4096;
const DEFAULT_MB = 1024;

/** Tez adds an -Xmx only to options that hold neither that nor -Xms. */
function heapOf(
  configuration: Configuration,
  ask: Sourced<number>,
  options: readonly Sourced<string>[],
): Sourced<number> | undefined {
  if (options.some(({ value }) => /-Xm[xs]/.test(value))) return statedHeap(options);
  const stated = configuration.get("tez.container.max.java.heap.fraction", DECIMAL).value;
  const fraction = stated !== -1 ? stated : ask.value < LARGE_CONTAINER_MB ? 0.7 : 0.8;
  if (fraction <= 0 || fraction >= 1) return undefined;
  return {
    value: Math.trunc(ask.value * fraction),
    source: `${fraction} x ask`,
    assumed: ask.assumed || options.some(({ assumed }) => assumed),
  };
}

function tezRequest(configuration: Configuration, role: "am" | "task"): Request {
  const [sizeKey, optionsKey] = [`tez.${role}.resource.memory.mb`, `tez.${role}.launch.cmd-opts`];
  const ask = configuration.get(sizeKey, INTEGER);
  const own = optionsIn(configuration, optionsKey);
  const options = [optionsIn(configuration, `tez.${role}.launch.cluster-default.cmd-opts`), own];
  const bufferKeys = role === "am" ? [] : ["tez.runtime.io.sort.mb", "tez.runtime.unordered.output.buffer.size-mb"];
  return {
    name: `tez-${role}`,
    title: role === "am" ? "the Tez AM" : "a Tez task",
    framework: "tez",
    master: role === "am",
    queue: configuration.text("tez.queue.name"),
    ask,
    vcores: configuration.get(`tez.${role}.resource.cpu.vcores`, INTEGER),
    heap: heapOf(configuration, ask, options),
    options,
    buffers: bufferKeys.map((key) => configuration.get(key, INTEGER)),
    leastMb: LEAST_JVM_CONTAINER_MB,
    resize: (askMb) => [configuration.set(sizeKey, askMb)],
    setHeap: (heapMb) => [configuration.set(optionsKey, withHeap(own.value, heapMb))],
  };
}

/** Hive sizes its own Tez containers, and falls back on those of map tasks. */
function hiveRequest(configuration: Configuration, task: Request): Request {
  const stated = configuration.get(HIVE_SIZE, INTEGER);
  const ask = stated.value > 0 || stated.assumed ? stated : configuration.get(MAPREDUCE_KEYS.map.size, INTEGER);
  const sized = ask.value > 0 ? ask : { ...ask, value: DEFAULT_MB };
  const own = optionsIn(configuration, HIVE_OPTIONS);
  const options = stated.value > 0 && (own.value !== "" || own.assumed) ? own : taskOptions(configuration, "map");
  return {
    ...task,
    name: "hive-tez",
    title: "a Hive task on Tez",
    ask: sized,
    heap: heapOf(configuration, sized, [options]),
    options: [options],
    resize: (askMb) => [configuration.set(HIVE_SIZE, askMb)],
    setHeap: (heapMb) => [
      configuration.set(HIVE_SIZE, sized.value),
      configuration.set(HIVE_OPTIONS, withHeap(options.value, heapMb)),
    ],
  };
}

/** None unless Tez has settings here, or Hive uses it. */
export function tezRequests(configuration: Configuration): Request[] {
  const hive =
    configuration.text("hive.execution.engine").value.toLowerCase() === "tez" ||
    configuration.winner(HIVE_SIZE) !== undefined;
  if (!hive && !configuration.installation.settings.has("tez-site.xml")) return [];
  const task = tezRequest(configuration, "task");
  return [tezRequest(configuration, "am"), task, ...(hive ? [hiveRequest(configuration, task)] : [])];
}

export function ignoredTezKeys(configuration: Configuration): Problem[] {
  const problems: Problem[] = [];
  const obsolete = configuration.text(OBSOLETE_OPTIONS);
  const heap = statedHeap([obsolete]);
  if (heap !== undefined) {
    const sizeMb = configuration.get("tez.am.resource.memory.mb", INTEGER).value;
    const over = heap.value >= sizeMb;
    const danger = over ? `, and is above the AM's container of ${sizeMb} MB for any old Tez that does read it` : "";
    const message = `${OBSOLETE_OPTIONS} has given way to tez.am.launch.cmd-opts. Its heap of ${heap.value} MB has no effect${danger}.`;
    const changes = configuration.unset(OBSOLETE_OPTIONS);
    problems.push({
      code: "ignored-key",
      severity: over ? "warning" : "note",
      subject: OBSOLETE_OPTIONS,
      at: heap.at,
      message,
      changes,
    });
  }
  const hiveOptions = configuration.text(HIVE_OPTIONS);
  const hiveSize = configuration.get(HIVE_SIZE, INTEGER);
  if (statedHeap([hiveOptions]) && hiveSize.value <= 0 && !hiveSize.assumed) {
    const message = `${HIVE_OPTIONS} counts only when ${HIVE_SIZE} is set; without it Hive takes the map tasks' size and options.`;
    const changes = [configuration.set(HIVE_SIZE, Math.ceil((statedHeap([hiveOptions])?.value ?? 0) / 0.8))];
    problems.push({
      code: "ignored-key",
      severity: "warning",
      subject: HIVE_OPTIONS,
      at: hiveOptions.at,
      message,
      changes,
    });
  }
  return problems;
}
