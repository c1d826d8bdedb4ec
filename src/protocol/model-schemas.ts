// Schemas of the model's types that cross the wire whole.
import { z } from "zod";
import type { NodeBudget, SystemServiceStatus } from "../model/budget.js";
import { type Owner, SERVER_STATUSES } from "../model/cluster.js";
import { CAPACITY_RULES, type CapacityRule, type Refusal } from "../model/refusal.js";
import type { CopyProgress, TrashEntry } from "../model/reports.js";
import { APARTNESS, type Ending, type Enforcement, type MemoryKill } from "../model/workload.js";

export function list<Item extends z.ZodType>(item: Item): z.ZodReadonly<z.ZodArray<Item>> {
  return z.array(item).readonly();
}

export const resourcesSchema = z.object({
  milliCpu: z.number(),
  maxMilliCpu: z.number(),
  memoryMb: z.number(),
  logDiskMb: z.number(),
  dataDiskMb: z.number(),
});

const failedRuleSchema = z.union([
  z.object({ rule: z.enum(Object.keys(CAPACITY_RULES) as CapacityRule[]), needed: z.number(), free: z.number() }),
  z.object({ rule: z.literal("oneUnitPerServer"), owner: z.string() as z.ZodType<Owner> }),
  z.object({ rule: z.literal("status"), status: z.enum(SERVER_STATUSES) }),
  z.object({ rule: z.literal("runsOn"), runsOn: list(z.string()) }),
]);

export const refusalSchema: z.ZodType<Refusal> = z.object({
  zone: z.string(),
  size: resourcesSchema,
  servers: list(z.object({ server: z.string(), failed: list(failedRuleSchema) })),
  largest: list(z.object({ server: z.string(), milliCpu: z.number(), memoryMb: z.number() })),
  scattered: z.boolean(),
});

export const memoryKillSchema: z.ZodType<MemoryKill> = z.looseObject({
  by: z.enum(["polling", "cgroup"]),
  limitMb: z.number(),
  peakMb: z.number(),
  sharedMb: z.number().optional(),
  samples: list(z.object({ at: z.number(), usedMb: z.number() })),
  processes: list(
    z.looseObject({
      pid: z.number(),
      parentPid: z.number(),
      command: z.string(),
      residentMb: z.number(),
      proportionalMb: z.number().optional(),
    }),
  ),
  logTail: z.string(),
  enoughMb: z.number().optional(),
});

export const endingSchema: z.ZodType<Ending> = z.object({
  cause: z.enum(["exit", "signal", "memory", "launch", "lost"]),
  exitStatus: z.number(),
  at: z.number(),
  reason: z.string(),
  peakMb: z.number().optional(),
  kill: memoryKillSchema.optional(),
  forced: z.boolean().optional(),
});

export const enforcementSchema: z.ZodType<Enforcement> = z.object({
  mode: z.enum(["cgroup", "polling"]),
  apart: z.enum(APARTNESS).optional(),
  caveats: list(z.string()),
});

export const budgetSchema: z.ZodType<NodeBudget> = z.looseObject({
  physicalMb: z.number(),
  services: list(
    z.looseObject({
      name: z.string(),
      percent: z.number().optional(),
      minMb: z.number().optional(),
      maxMb: z.number().optional(),
      critical: z.boolean().optional(),
      memoryMb: z.number(),
      rule: z.string() as z.ZodType<NodeBudget["services"][number]["rule"]>,
    }),
  ),
  servicesMb: z.number(),
  marginMb: z.number(),
  marginRule: z.enum(["none", "fixed", "quarter"]),
  availableMb: z.number(),
});

export const systemServiceSchema: z.ZodType<SystemServiceStatus> = z.object({
  name: z.string(),
  state: z.enum(["unmanaged", "waiting", "starting", "running", "restarting", "alarm", "stopping", "stopped"]),
  detail: z.string().optional(),
  pid: z.number().optional(),
});

export const trashEntrySchema = z.object({
  id: z.string(),
  unitId: z.number(),
  tenant: z.string(),
  reason: z.string(),
  trashedAt: z.number(),
  sizeBytes: z.number().nonnegative().optional(),
  dataId: z.string().optional(),
  migrationId: z.number().optional().describe("The move whose source copy it is."),
  deleting: z.boolean().optional(),
  failure: z.string().optional().describe("Why deleting it has not worked."),
}) satisfies z.ZodType<TrashEntry>;

export const copyProgressSchema = z.object({
  round: z.number(),
  doneBytes: z.number(),
  totalBytes: z.number(),
  sentBytes: z.number(),
  bytesPerSecond: z.number(),
}) satisfies z.ZodType<CopyProgress>;
