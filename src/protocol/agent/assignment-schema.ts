// An agent hands its orders back to a root service that is recovering, which builds records from them.
import { z } from "zod";
import type { Memo } from "../../model/memo.js";
import type { Assignment } from "../../model/orders.js";
import { NAME_PATTERN } from "../../model/tenant.js";
import { list, resourcesSchema } from "../model-schemas.js";

const count = z.int().nonnegative();
const words = list(z.string());
const texts = z.record(z.string(), z.string());
const env = { env: texts, envReferences: z.literal(true).optional() };
const stop = z.object({ signal: z.string(), timeoutMs: z.number() });
const cpu = z.object({ milliCpu: count, maxMilliCpu: count });
const grant = {
  unitId: count,
  tenant: z.string(),
  identity: count.default(0),
  unitIndex: count,
  memoryMb: count,
  heapMb: count,
  cpu,
};
const named = { id: count, name: z.string(), modifiedAt: z.number() };

const service = z.object({
  command: words,
  memoryMb: count.optional(),
  keepData: z.boolean(),
  ...env,
  user: z.string().optional(),
  init: words.optional(),
  ready: words.optional(),
  readyTimeoutMs: z.number(),
  stop,
  ports: words,
});

const hostOrder = z.object({
  ...grant,
  intent: z.enum(["run", "stop", "handOver", "receive"]),
  generation: count,
  revision: count,
  service,
  dataId: z.string(),
  ifNoData: z.enum(["create", "alarm", "ignore"]),
  restore: z.string().optional(),
  move: z
    .object({ migrationId: count, secret: z.string(), to: z.string(), copiesData: z.boolean(), dataMb: z.number() })
    .optional(),
});

const discardOrder = z.object({
  intent: z.literal("discard"),
  unitId: count,
  generation: count,
  stop,
  toTrash: z.boolean(),
  reason: z.string(),
  tenant: z.string().optional(),
  migrationId: count.optional(),
});

const taskOrder = z.object({
  ...grant,
  taskId: count,
  command: words,
  ...env,
  user: z.string().optional(),
  besideService: z.boolean(),
  hasInput: z.boolean(),
  attached: z.boolean().optional(),
  fromTenant: z.boolean().optional(),
  stop: stop.optional(),
});

const tenantMemo = z.object({
  ...named,
  name: z.string().regex(NAME_PATTERN),
  serviceId: count.optional(),
  user: z.string().optional(),
  parameters: texts,
  pinned: z.boolean(),
  runsOn: words.optional(),
  restarts: count,
});

const unitMemo = z.object({
  id: count,
  createdAt: z.number(),
  generation: count,
  home: z.string(),
  index: count,
  created: z.boolean(),
  stopped: z.boolean(),
  pinned: z.boolean(),
  gatewayPort: count.optional(),
  serviceId: count.optional(),
  restarts: count.optional(),
  pool: z.object(named),
  config: z.object({ ...named, size: resourcesSchema, implicit: z.boolean() }),
  tenant: tenantMemo.optional(),
});

const memo: z.ZodType<Memo> = z.object({
  reign: z.string(),
  saves: count,
  counters: z.record(z.string(), count),
  parameters: texts,
  server: z.object({ id: count, drained: z.boolean(), maintenance: z.boolean() }),
  units: list(unitMemo),
  leftovers: list(z.object({ unitId: count, tenant: z.string(), size: resourcesSchema })),
});

export const assignmentSchema: z.ZodType<Assignment> = z.object({
  units: list(z.discriminatedUnion("intent", [hostOrder, discardOrder])),
  tasks: list(taskOrder),
  reserved: z.object({ milliCpu: z.number(), memoryMb: z.number() }),
  leaseMs: z.number(),
  trashRetentionMs: z.number(),
  trash: z.object({ spare: words, doomed: words }).optional(),
  bandwidthMbPerSecond: z.number(),
  memo,
});
