// Schemas of the model's types that cross the wire whole.

import { z } from "zod";
import { type Owner, SERVER_STATUSES } from "../model/cluster.js";
import type { Refusal } from "../model/refusal.js";
import { ALL_RESOURCES, byField } from "../model/resources.js";

export const count = z.int().nonnegative();
export const texts = z.record(z.string(), z.string());

export function list<Item extends z.ZodType>(item: Item): z.ZodReadonly<z.ZodArray<Item>> {
  return z.array(item).readonly();
}

export const resourcesSchema = z.object(byField(() => z.number()));

const failedRuleSchema = z.union([
  z.object({ rule: z.enum(ALL_RESOURCES.map(({ key }) => key)), needed: z.number(), free: z.number() }),
  z.object({ rule: z.literal("oneUnitPerServer"), owner: z.string() as z.ZodType<Owner> }),
  z.object({ rule: z.literal("apart"), group: z.string() }),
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
