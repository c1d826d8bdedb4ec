import { z } from "zod";
import { SERVER_STATUSES } from "../../model/cluster.js";
import type { Plan, PlanBasis } from "../../model/plan.js";
import { byField, CHOSEN_RESOURCES, type Chosen } from "../../model/resources.js";
import { parseDocument } from "./document.js";

const count = z.int().nonnegative();
const basisSize = z
  .object({ ...byField(() => count.optional()), milliCpu: count, memoryMb: count })
  .pick(Object.fromEntries(CHOSEN_RESOURCES.map(({ field }) => [field, true])) as Record<Chosen["field"], true>).shape;

const planBasisSchema = z.object(
  {
    zones: z.array(z.string()),
    servers: z.array(
      z.object({ address: z.string(), zone: z.string(), status: z.enum(SERVER_STATUSES), ...basisSize }),
    ),
    units: z.array(
      z.object({
        id: count,
        server: z.string(),
        migratingTo: z.string().optional(),
        pinned: z.boolean(),
        ...basisSize,
      }),
    ),
  },
  { error: ({ input }) => (input === undefined ? "is missing; save the plan with --out, not with --json" : undefined) },
) satisfies z.ZodType<PlanBasis>;

const moveSchema = z.object({
  unit: count,
  from: z.string(),
  to: z.string(),
  wave: z.int().positive(),
  reason: z.string(),
});

/** What `plan --out` saves. The file also has the loads and warnings of `--json`, which running it does not need. */
export const planFileSchema = z.object({
  version: z.literal(1),
  goal: z.enum(["balance", "drain", "room"]),
  status: z.enum(["done", "partial", "impossible"]),
  reason: z.string().optional(),
  lowerBound: count,
  moves: z.array(moveSchema),
  server: z.string().optional(),
  servers: z.array(z.string()).optional(),
  basis: planBasisSchema,
}) satisfies z.ZodType<Plan>;

export type PlanFile = z.output<typeof planFileSchema>;

export function parsePlanFile(name: string, text: string): Promise<PlanFile> {
  return parseDocument(name, text, planFileSchema);
}
