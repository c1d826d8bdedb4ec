import {
  formatCpu,
  formatSize,
  parseMilliCpu,
  parsePositiveMilliCpu,
  parsePositiveSizeMb,
  parseSizeMb,
} from "./quantities.js";

/** How an amount is read, shown and written to a file. It is kept as a whole number: thousandths of a core, or MiB. */
const CORES = {
  measure: "cores",
  parse: parseMilliCpu,
  parsePositive: parsePositiveMilliCpu,
  format: formatCpu,
  write: (milliCpu: number): number => milliCpu / 1000,
} as const;
const SIZE = {
  measure: "size",
  parse: parseSizeMb,
  parsePositive: parsePositiveSizeMb,
  format: formatSize,
  write: formatSize,
} as const;

/**
 * Every resource, under the key that files, flags and refusals know it by. Its kind is one of these:
 * - `weighed`: it must be given, and it counts in a server's load.
 * - `ceiling`: it is `cpu` unless given, and never less.
 * - `optional`: unless given, a unit takes none of it and a server has no limit.
 * - `measured`: the same, but it changes by itself, so it is neither asked about nor part of a plan's basis.
 */
export const RESOURCES = {
  cpu: {
    ...CORES,
    field: "milliCpu",
    kind: "weighed",
    label: "CPU",
    about: "The cores that it reserves, to a thousandth: OceanBase's MIN_CPU.",
  },
  maxCpu: {
    ...CORES,
    field: "maxMilliCpu",
    kind: "ceiling",
    label: "max CPU",
    about: "The most cores that it may use: OceanBase's MAX_CPU. Default: cpu.",
  },
  memory: {
    ...SIZE,
    field: "memoryMb",
    kind: "weighed",
    label: "memory",
    about: "The memory that it reserves, like 512M or 1.5G.",
  },
  logDisk: {
    ...SIZE,
    field: "logDiskMb",
    kind: "optional",
    label: "log disk",
    about: "The log disk that it takes. Default: 0.",
  },
  dataDisk: {
    ...SIZE,
    field: "dataDiskMb",
    kind: "measured",
    label: "data disk",
    about: "The data disk that it takes. Default: 0. Once a live unit's data is larger, the measured size counts.",
  },
} as const;

export type ResourceKey = keyof typeof RESOURCES;
export type Resource = { [Key in ResourceKey]: (typeof RESOURCES)[Key] & { readonly key: Key } }[ResourceKey];
type Weighed = Extract<Resource, { kind: "weighed" }>;
/** Those that an operator chooses. */
export type Chosen = Exclude<Resource, { kind: "measured" }>;

/** What a unit reserves, or a server offers. */
export type Resources = { readonly [Each in Resource as Each["field"]]: number };
/** The part that makes a server's load. */
export type Load = Pick<Resources, Weighed["field"]>;
/** Amounts that someone has named. */
export type SizeChange = { readonly [Key in ResourceKey]?: number | undefined };
type Written<Among extends Resource> = { readonly [Each in Among as Each["key"]]: ReturnType<Each["write"]> };
/** As in a file: cores as numbers, and sizes as text. */
export type WrittenSize<Among extends Resource = Resource> = Written<Weighed> &
  Partial<Written<Exclude<Among, Weighed>>>;

export const ALL_RESOURCES = Object.entries(RESOURCES).map(([key, row]) => ({ key, ...row })) as readonly Resource[];
export const CHOSEN_RESOURCES = ALL_RESOURCES.filter((resource) => resource.kind !== "measured");

export function byField<Value>(of: (resource: Resource) => Value): Record<keyof Resources, Value> {
  const values = {} as Record<keyof Resources, Value>;
  for (const resource of ALL_RESOURCES) values[resource.field] = of(resource);
  return values;
}

export function byKey<Among extends Resource, Value>(
  resources: readonly Among[],
  of: (resource: Among) => Value,
): Record<Among["key"], Value> {
  return Object.fromEntries(resources.map((resource) => [resource.key, of(resource)])) as Record<Among["key"], Value>;
}

export const NO_RESOURCES: Resources = byField(() => 0);
const UNLIMITED: Resources = byField(() => Number.POSITIVE_INFINITY);

export function addResources(a: Resources, b: Resources, sign: 1 | -1 = 1): Resources {
  return byField(({ field }) => a[field] + sign * b[field]);
}

/** What these take together, on top of `base`. */
export function totalSize(holders: readonly { readonly size: Resources }[], base: Resources = NO_RESOURCES): Resources {
  return byField(({ field }) => {
    let total = base[field];
    for (const { size } of holders) total += size[field];
    return total;
  });
}

export function addLoad(a: Load, b: Load, sign: 1 | -1 = 1): Load {
  return { milliCpu: a.milliCpu + sign * b.milliCpu, memoryMb: a.memoryMb + sign * b.memoryMb };
}

/** What `after` needs beyond `before`. Room that shrinking would free is not counted on. */
export function growthFrom(before: Resources, after: Resources): Resources {
  return byField(({ field }) => Math.max(0, after[field] - before[field]));
}

/** As ALTER RESOURCE UNIT does, this changes only what is named. */
export function resized(size: Resources, change: SizeChange): Resources {
  const least = change.cpu ?? size.milliCpu;
  return byField(({ key, field, kind }) => change[key] ?? Math.max(size[field], kind === "ceiling" ? least : 0));
}

/** What a server offers that declares only CPU and memory, under `resource_hard_limit`. */
export function capacityOf({ milliCpu, memoryMb }: Load, hardLimitPercent: number): Resources {
  return { ...UNLIMITED, milliCpu, maxMilliCpu: Math.floor((milliCpu * hardLimitPercent) / 100), memoryMb };
}

/** Leaves out what a reader would fill in from `defaults`, which are a unit's unless given. */
export function writtenSize(
  size: Resources,
  defaults: Resources = resized(NO_RESOURCES, { cpu: size.milliCpu }),
): WrittenSize {
  const written: Record<string, string | number> = {};
  for (const { key, field, kind, write } of ALL_RESOURCES) {
    if (kind === "weighed" || size[field] !== defaults[field]) written[key] = write(size[field]);
  }
  return written as WrittenSize;
}

export function formatResources(size: Load): string {
  return `${formatCpu(size.milliCpu)} CPU / ${formatSize(size.memoryMb)}`;
}
