import { BYTES_PER_MB } from "../../../../model/quantities.js";
import {
  FLINK_DEFAULTS,
  type FlinkOption,
  type FlinkProcess,
  type FlinkSettings,
  flinkKey,
  flinkMemory,
} from "../../yarn/flink.js";
import { FLINK, ROLE_KEYS } from "../roles.js";
import type { Advice, Figures, Remedy, Row, Settings } from "../rule.js";
import { ceilTo } from "./overrun.js";

/** The sizes in the configuration that Flink ships, and the heaps that they give. */
const SHIPPED_MB = { jobmanager: 1600, taskmanager: 1728 };
const USUAL_TASK_HEAP_MB = 384;
const USUAL_HEAP_MB = 512;
const STEP_MB = 64;

/** Flink writes `1.750gb (1879048192 bytes)`, or `0 bytes`. */
const size = (name: string): string => String.raw`(?:[\d.,]+[kmgt]b \()?(?<${name}>\d{1,19}) bytes\)?`;
const part = (label: string, name: string): string => String.raw`${label} \(${size(name)}\)`;
const RANGE = new RegExp(
  String.raw`^[^(]{1,40}\(${size("left")}\) is not in configured [\w ]+ range \[${size("least")}, ${size("most")}`,
);
const FIXED = `^Sum of configured ${part("Framework Heap Memory", "heap")}, ${part("Framework Off-Heap Memory", "offHeap")}`;

function mbOf(figures: Figures, name: string): number {
  return Number(figures[name]) / BYTES_PER_MB;
}

function shown(figures: Figures, name: string): string {
  return `${Math.round(mbOf(figures, name))} MB`;
}

/** An option without a size is to be removed. */
function settingsOf(process: FlinkProcess, sizes: Partial<Record<FlinkOption, number | undefined>>): Settings {
  return Object.entries(sizes).map(([option, mb]) => [
    flinkKey(process, option as FlinkOption),
    mb === undefined ? mb : `${mb}m`,
  ]);
}

export function otherSizes(process: FlinkProcess): string {
  return `whether any other ${process}.memory size is set`;
}

/** The smallest process that leaves this much heap, and the settings that make it the only total. */
function grown(process: FlinkProcess, known: FlinkSettings, heapMb: number, pinned: FlinkSettings = {}): Remedy {
  let askMb = SHIPPED_MB[process];
  for (; askMb < 2 ** 50; askMb = ceilTo(askMb * 1.02, STEP_MB)) {
    const memory = flinkMemory(process, { ...known, ...pinned, "process.size": askMb });
    if ("heapMb" in memory && memory.heapMb >= heapMb - 1) break;
  }
  return {
    settings: settingsOf(process, { "process.size": askMb, ...pinned, "flink.size": undefined }),
    words: "That takes the sizes that the message leaves out to be the defaults.",
    unknown: [otherSizes(process)],
    askMb,
  };
}

function refused(why: string, remedy: (process: FlinkProcess) => Remedy): Advice {
  return {
    code: "flink-memory-refused",
    message: `Flink does not start: ${why}.`,
    byRole: (role) => {
      const keys = ROLE_KEYS[role];
      return keys.style === "flink" ? remedy(keys.process) : undefined;
    },
  };
}

function overheadAdvice(figures: Figures): Advice {
  const leftMb = mbOf(figures, "left");
  const range = `${shown(figures, "least")} to ${shown(figures, "most")}`;
  return refused(
    `the process's size and Flink's own are both set, and leave ${shown(figures, "left")} of JVM overhead, outside its range of ${range}`,
    (process) =>
      leftMb > mbOf(figures, "most")
        ? {
            settings: settingsOf(process, { "jvm-overhead.max": Math.ceil(leftMb) }),
            words: `Or set one total only: remove ${flinkKey(process, "process.size")}, or else ${flinkKey(process, "flink.size")} and the heap's size.`,
          }
        : {
            settings: settingsOf(process, { "process.size": undefined }),
            words: "Flink then adds the overhead to its own size.",
            unknown: ["whether YARN grants the larger container"],
          },
  );
}

function networkAdvice(figures: Figures): Advice {
  const leftMb = mbOf(figures, "left");
  const tooMuch = leftMb > mbOf(figures, "most");
  return refused(
    `a total and the task heap are both set, and leave ${shown(figures, "left")} of network memory, which is too ${tooMuch ? "much" : "little"}`,
    (process) => ({
      settings: settingsOf(process, { "task.heap.size": undefined }),
      words: "The task heap then gets what the other parts leave.",
    }),
  );
}

function partsAdvice(figures: Figures): Advice {
  const [totalMb, managedMb, networkMb] = ["total", "managed", "network"].map((name) => mbOf(figures, name)) as [
    number,
    number,
    number,
  ];
  const known = {
    "framework.heap.size": mbOf(figures, "heap"),
    "framework.off-heap.size": mbOf(figures, "offHeap"),
    "task.off-heap.size": mbOf(figures, "taskOffHeap"),
  };
  const defaults = FLINK_DEFAULTS.taskmanager;
  const near = (oneMb: number, otherMb: number): boolean => Math.abs(oneMb - otherMb) < 0.01;
  const usualNetworkMb = Math.max(defaults["network.min"], defaults["network.fraction"] * totalMb);
  // A part that is not the default may be a size or a fraction. Once it is pinned, that makes no difference.
  const pinned = {
    ...(near(managedMb, defaults["managed.fraction"] * totalMb) ? {} : { "managed.size": Math.ceil(managedMb) }),
    ...(near(networkMb, usualNetworkMb)
      ? {}
      : { "network.min": Math.ceil(networkMb), "network.max": Math.ceil(networkMb) }),
  };
  return refused(
    `a TaskManager's parts do not fit in its total Flink memory of ${shown(figures, "total")}`,
    (process) => grown(process, known, known["framework.heap.size"] + USUAL_TASK_HEAP_MB, pinned),
  );
}

function taskHeapAdvice(figures: Figures): Advice {
  const managedMb = Math.ceil(mbOf(figures, "managed"));
  const memory = flinkMemory("taskmanager", {
    "framework.heap.size": mbOf(figures, "heap"),
    "framework.off-heap.size": mbOf(figures, "offHeap"),
    "task.heap.size": mbOf(figures, "taskHeap"),
    "task.off-heap.size": mbOf(figures, "taskOffHeap"),
    "managed.size": managedMb,
  });
  return refused(
    `a task heap of ${shown(figures, "taskHeap")} and the other parts do not fit in the total Flink memory of ${shown(figures, "total")}`,
    (process) => ({
      settings: settingsOf(process, { "managed.size": managedMb, "process.size": undefined, "flink.size": undefined }),
      words: "Flink then adds the totals up from the parts.",
      askMb: "processMb" in memory ? Math.ceil(memory.processMb) : undefined,
    }),
  );
}

const TOTAL = `exceed configured ${part("Total Flink Memory", "total")}`;
const [TASK_MANAGER, JOB_MANAGER] = [["flink-taskmanager"], ["flink-jobmanager"]] as const;

export const FLINK_SETTINGS: readonly Row[] = [
  { sign: /Derived JVM Overhead size \(/, figures: RANGE, among: FLINK, advice: overheadAdvice },
  { sign: /Derived Network Memory size \(/, figures: RANGE, among: TASK_MANAGER, advice: networkAdvice },
  {
    sign: /Sum of configured Framework Heap/,
    figures: new RegExp(
      `${FIXED}, ${part("Task Off-Heap Memory", "taskOffHeap")}, ${part("Managed Memory", "managed")} and ${part("Network Memory", "network")} ${TOTAL}`,
    ),
    among: TASK_MANAGER,
    advice: partsAdvice,
  },
  {
    sign: /Sum of configured Framework Heap/,
    figures: new RegExp(
      `${FIXED}, ${part("Task Heap Memory", "taskHeap")}, ${part("Task Off-Heap Memory", "taskOffHeap")} and ${part("Managed Memory", "managed")} ${TOTAL}`,
    ),
    among: TASK_MANAGER,
    advice: taskHeapAdvice,
  },
  {
    sign: /Sum of configured JVM Metaspace/,
    figures: new RegExp(
      `${part("Metaspace", "metaspace")} and ${part("JVM Overhead", "overhead")} exceed configured ${part("Total Process Memory", "total")}`,
    ),
    among: FLINK,
    advice: (figures) => {
      const overheadMb = mbOf(figures, "overhead");
      const known = {
        "jvm-metaspace.size": mbOf(figures, "metaspace"),
        "jvm-overhead.min": overheadMb,
        "jvm-overhead.max": Math.max(1024, overheadMb),
      };
      return refused(
        `the JVM's metaspace and overhead alone pass the process's size of ${shown(figures, "total")} (a size without a unit is in bytes)`,
        (process) => grown(process, known, USUAL_HEAP_MB),
      );
    },
  },
  {
    sign: /is less than the configured Off-heap Memory/,
    figures: new RegExp(part("Off-heap Memory", "offHeap")),
    among: JOB_MANAGER,
    advice: (figures) =>
      refused(`the JobManager's ${shown(figures, "offHeap")} of off-heap memory leave it no heap`, (process) =>
        grown(process, { "off-heap.size": mbOf(figures, "offHeap") }, USUAL_HEAP_MB),
      ),
  },
  {
    sign: /Sum of the configured JVM Heap Memory|The configured JVM Heap Memory \(/,
    among: JOB_MANAGER,
    advice: refused("the JobManager's heap and its total Flink memory are both set, and disagree", (process) => ({
      settings: settingsOf(process, { "flink.size": undefined, "process.size": undefined }),
      words: "Flink then adds the totals up from the heap.",
      unknown: ["whether YARN grants the container that results"],
    })),
  },
  {
    sign: /Either required fine-grained memory/,
    among: FLINK,
    advice: refused("no size is set for one of its processes", (process) => ({
      settings: settingsOf(process, { "process.size": SHIPPED_MB[process] }),
      words: "If it is set, Flink did not find its configuration: check FLINK_CONF_DIR.",
      unknown: [otherSizes(process)],
      askMb: SHIPPED_MB[process],
    })),
  },
  {
    sign: /Manager memory configuration failed/,
    among: FLINK,
    advice: {
      code: "flink-memory-refused",
      vague: "drop",
      message: "Flink does not start, as its memory settings disagree.",
      words: "Run `ballast yarn check` on Flink's configuration. It is simplest to set the process's size alone.",
    },
  },
];
