// Schemas of the model's types that cross the wire whole.
import { z } from "zod";
import { type Owner, SERVER_STATUSES } from "../model/cluster.js";
import { CAPACITY_RULES, type CapacityRule, type Refusal } from "../model/refusal.js";

export const count = z.int().nonnegative();
export const texts = z.record(z.string(), z.string());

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
