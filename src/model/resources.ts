import { formatCpu, formatSize } from "./quantities.js";

/** What a unit reserves, or a server offers. `milliCpu` is OceanBase's MIN_CPU, and `maxMilliCpu` its MAX_CPU. */
export interface Resources {
  readonly milliCpu: number;
  readonly maxMilliCpu: number;
  readonly memoryMb: number;
  readonly logDiskMb: number;
  readonly dataDiskMb: number;
}

export const NO_RESOURCES: Resources = { milliCpu: 0, maxMilliCpu: 0, memoryMb: 0, logDiskMb: 0, dataDiskMb: 0 };

export function addResources(a: Resources, b: Resources, sign: 1 | -1 = 1): Resources {
  return {
    milliCpu: a.milliCpu + sign * b.milliCpu,
    maxMilliCpu: a.maxMilliCpu + sign * b.maxMilliCpu,
    memoryMb: a.memoryMb + sign * b.memoryMb,
    logDiskMb: a.logDiskMb + sign * b.logDiskMb,
    dataDiskMb: a.dataDiskMb + sign * b.dataDiskMb,
  };
}

/** What `after` needs beyond `before`. Room that shrinking would free is not counted on. */
export function growthFrom(before: Resources, after: Resources): Resources {
  const growth = { ...addResources(after, before, -1) };
  for (const field of Object.keys(growth) as (keyof Resources)[]) growth[field] = Math.max(0, growth[field]);
  return growth;
}

export function formatResources(size: Pick<Resources, "milliCpu" | "memoryMb">): string {
  return `${formatCpu(size.milliCpu)} CPU / ${formatSize(size.memoryMb)}`;
}
