import { unique } from "remeda";
import { FLINK_DEFAULTS, type FlinkProcess, flinkKey, flinkMemory } from "../../yarn/flink.js";
import { advisedHeapMb } from "../../yarn/problem.js";
import { DEFAULT_OVERHEAD, largestHeapMb } from "../../yarn/spark.js";
import type { FlinkSizes } from "../dump.js";
import { type OptionsKeys, ROLE_KEYS, type Role, type Roles } from "../roles.js";
import { type Need, type Remedy, type Scene, sentences } from "../rule.js";

/** A container that used more physical memory than it was granted. */
export interface Overrun {
  readonly usedMb: number;
  readonly limitMb: number;
  readonly heapMb?: number;
  /** The least that was in use beside the heap. */
  readonly outsideMb: number;
  readonly flink: FlinkSizes;
}

export const GROWTH = 1.25;
const SIZE_STEP_MB = 512;
const OVERHEAD_STEP_MB = 128;
/** By default YARN rounds an ask up to a multiple of this, so the ask may have been that much below the limit. */
const ROUNDING_MB = 1024;
const TIGHT_HEAP_SHARE = 0.85;
const GREATEST_SORT_SHARE = 0.6;
const MAX_LISTED_KEYS = 6;

export function ceilTo(value: number, step: number): number {
  return Math.ceil(value / step) * step;
}

export function heapCrowds({ heapMb = 0, limitMb }: Overrun): boolean {
  return heapMb > TIGHT_HEAP_SHARE * limitMb;
}

/** It holds a full heap and all that was seen beside it, with a margin. */
function largerMb(overrun: Overrun): number {
  const { usedMb, limitMb, heapMb, outsideMb } = overrun;
  const fullMb = heapMb === undefined ? 0 : heapMb + outsideMb;
  return ceilTo(
    Math.max(GROWTH * Math.max(usedMb, limitMb), fullMb * (heapCrowds(overrun) ? GROWTH : 1)),
    SIZE_STEP_MB,
  );
}

/** A smaller heap must still hold the task's sort buffer. */
export function sortNeeds({ sort }: OptionsKeys, heapMb: number): Need[] {
  return sort === undefined ? [] : [{ key: sort, atMost: Math.floor(GREATEST_SORT_SHARE * heapMb) }];
}

function optionsRemedy(keys: OptionsKeys, overrun: Overrun): Remedy {
  const { size, options } = keys;
  const { heapMb, limitMb, outsideMb } = overrun;
  const askMb = largerMb(overrun);
  if (heapMb === undefined) {
    return {
      // A heap that is derived from the size would grow with it.
      settings: [
        [size, askMb],
        [options, `-Xmx${advisedHeapMb(limitMb)}m`],
      ],
      words: "If its -Xmx is lower already, leave it.",
      askMb,
      unknown: ["the heap's size"],
    };
  }
  const smallerMb = advisedHeapMb(limitMb);
  // Hive reads its options only where its own size is set.
  const hiveSize = size.startsWith("hive.") ? [[size, limitMb] as const] : [];
  if (heapCrowds(overrun) && smallerMb + outsideMb <= limitMb) {
    return {
      settings: [...hiveSize, [options, `-Xmx${smallerMb}m`]],
      words: `If it needs its present heap, raise ${size} to ${askMb} instead.`,
      needs: sortNeeds(keys, smallerMb),
    };
  }
  return {
    settings: [
      [size, askMb],
      [options, `-Xmx${heapMb}m`],
    ],
    askMb,
  };
}

function sparkRemedy(overhead: string, overrun: Overrun, heapMb: number | undefined): Remedy {
  const { limitMb } = overrun;
  const totalMb = largerMb(overrun);
  const words = sentences(
    "A larger heap would not help.",
    !overhead.includes(".yarn.") && `Before Spark 2.3 the key is ${overhead.replace("spark.", "spark.yarn.")}.`,
  );
  if (heapMb !== undefined && heapMb < limitMb)
    return {
      settings: [[overhead, totalMb - heapMb]],
      words,
      askMb: totalMb,
      unknown: overhead.includes("executor") ? ["whether off-heap or Python memory adds to the ask"] : [],
    };
  // The overhead must be enough for the smallest heap that is rounded up to this limit, and the maximum for the largest.
  const overheadMb = ceilTo(
    totalMb - Math.max(0, largestHeapMb(limitMb - ROUNDING_MB, DEFAULT_OVERHEAD)),
    OVERHEAD_STEP_MB,
  );
  return {
    settings: [[overhead, overheadMb]],
    words: `That takes the overhead to be the default; if it is set, add ${totalMb - limitMb + ROUNDING_MB} to it. ${words}`,
    askMb: Math.max(0, largestHeapMb(limitMb, DEFAULT_OVERHEAD)) + overheadMb,
    unknown: [`whether ${overhead} is set already`],
  };
}

/** All the growth goes to the overhead: Flink would share out a larger process among parts that then fill it again. */
function flinkRemedy(process: FlinkProcess, overrun: Overrun): Remedy {
  const { usedMb, limitMb, flink } = overrun;
  if (flink.byCutoff)
    return { words: "This Flink is older than 1.10: raise containerized.heap-cutoff-ratio, by default 0.25." };
  const askMb = ceilTo(GROWTH * Math.max(usedMb, limitMb), SIZE_STEP_MB);
  const usual = flinkMemory(process, { "process.size": limitMb });
  const usualMb = "fault" in usual ? FLINK_DEFAULTS[process]["jvm-overhead.min"] : usual.overheadMb;
  const leastMb = Math.floor((flink.overheadMb ?? usualMb) + askMb - limitMb);
  const [size, least, most] = (["process.size", "jvm-overhead.min", "jvm-overhead.max"] as const).map((option) =>
    flinkKey(process, option),
  ) as [string, string, string];
  // A TaskManager's direct memory follows from what the overhead leaves, so it shows whether that is the default.
  const confirmed = process === "taskmanager" && "directMb" in usual && Math.floor(usual.directMb) === flink.directMb;
  const known = flink.overheadMb !== undefined || confirmed;
  return {
    // Where Flink's total is set too, the overhead is all that is left, including what YARN's rounding had added.
    settings: [
      [size, `${askMb}m`],
      [least, `${leastMb}m`],
      [most, `${leastMb + ROUNDING_MB}m`],
    ],
    words: sentences(
      "A larger process alone would not help, as Flink shares it out.",
      !known && `That takes the overhead to be the default; if it is set, add ${askMb - limitMb}m to it.`,
    ),
    askMb,
    unknown: known ? [] : [`whether ${least} or its fraction is set already`],
  };
}

export function overrunRemedy(role: Role, overrun: Overrun, scene: Scene): Remedy | undefined {
  const keys = ROLE_KEYS[role];
  if (keys.style === "options") return optionsRemedy(keys, overrun);
  if (keys.style === "flink") return flinkRemedy(keys.process, overrun);
  if (keys.style === "outside") return undefined;
  const loggedMb = role === "spark-executor" ? scene.sparkExecutorHeapMb : scene.sparkMasterHeapMb;
  return sparkRemedy(keys.overhead, overrun, overrun.heapMb ?? loggedMb);
}

/** Names the key that gives a container more room beside its heap, where the log has no figures to size it by. */
export function roomWords(roles: Roles): string | undefined {
  const keys = unique(
    roles.flatMap((role) => {
      const keys = ROLE_KEYS[role];
      if (keys.style === "flink")
        return `${flinkKey(keys.process, "jvm-overhead.min")} (with its .max and the process's size)`;
      return keys.style === "spark" ? keys.overhead : keys.style === "options" ? keys.size : [];
    }),
  );
  if (keys.length === 0 || keys.length > MAX_LISTED_KEYS) return undefined;
  return `For more room beside the heap, raise ${keys.join(" or ")}${keys.length > 1 ? ", whichever ran there" : ""}.`;
}
