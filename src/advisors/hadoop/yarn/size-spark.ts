import { firstBy } from "remeda";
import { floorTo } from "./problem.js";
import { DEFAULT_OVERHEAD, largestHeapMb } from "./spark.js";

/** Executors of more cores contend for HDFS and their collector; those of fewer share less of what they cache. */
const EXECUTOR_CORES = [5, 4, 3];
/** The least multiple of every step that holds Spark's floor with its overhead. */
const LEAST_MB = 1024;
const USUAL_DRIVER_MB = 2048;
/** From here on a JVM's pointers double in size. */
const LARGEST_HEAP_MB = 32_000;

export interface SparkProposal {
  readonly parts: readonly { name: string; sizeMb: number; heapMb: number; cores: number }[];
  readonly settings: Readonly<Record<string, string>>;
}

function heapIn(sizeMb: number): number {
  return largestHeapMb(sizeMb, DEFAULT_OVERHEAD);
}

/** Executors that fill a node beside one driver, so that a job runs on a single node too. Nothing if none fits. */
export function proposeSpark(
  nodeMb: number,
  stepMb: number,
  cores: number,
  countsVcores: boolean,
): SparkProposal | undefined {
  const driverMb = nodeMb >= 4 * USUAL_DRIVER_MB ? USUAL_DRIVER_MB : LEAST_MB;
  const roomMb = nodeMb - driverMb;
  if (roomMb < LEAST_MB) return undefined;
  // Each task gets about a gigabyte or more, even if cores then stay idle.
  const usable = Math.min(countsVcores ? cores - 1 : cores, Math.floor(roomMb / LEAST_MB));
  const layouts = (sizes: readonly number[]): { own: number; count: number; sizeMb: number }[] =>
    sizes.flatMap((own) => {
      const count = Math.floor(usable / own);
      return count === 0 ? [] : [{ own, count, sizeMb: floorTo(roomMb / count, stepMb) }];
    });
  const [usual, small] = [layouts(EXECUTOR_CORES), layouts([2, 1])];
  const compact = ({ sizeMb }: { sizeMb: number }): boolean => heapIn(sizeMb) <= LARGEST_HEAP_MB;
  const choices = [usual.filter(compact), small.filter(compact), usual, small].find(({ length }) => length > 0) ?? [];
  const executor = firstBy(choices, [({ own, count }) => own * count, "desc"]);
  if (executor === undefined) return undefined;
  const parts = [
    { role: "yarn.am", name: "spark-am", sizeMb: LEAST_MB, cores: 1 },
    { role: "driver", name: "spark-driver", sizeMb: driverMb, cores: 1 },
    { role: "executor", name: "spark-executor", sizeMb: executor.sizeMb, cores: executor.own },
  ].map((part) => ({ ...part, heapMb: heapIn(part.sizeMb) }));
  // The overhead is stated, because a vendor's larger factor would push the ask over its step.
  const sizes = parts.flatMap(({ role, sizeMb, heapMb }) => [
    [`spark.${role}.memory`, `${heapMb}m`],
    [`spark.${role}.memoryOverhead`, `${sizeMb - heapMb}m`],
  ]);
  const settings = {
    "spark.master": "yarn",
    ...Object.fromEntries(sizes),
    "spark.executor.cores": String(executor.own),
  };
  return { parts, settings };
}
