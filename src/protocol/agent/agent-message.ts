import { z } from "zod";
import { parseAddress } from "../../model/address.js";
import { MOVE_STEPS, NOTICE_KINDS, SERVICE_STATES } from "../../model/reports.js";
import { NAME_PATTERN, NAME_RULE } from "../../model/tenant.js";
import { parsedWith } from "../files/file-schema.js";
import {
  budgetSchema,
  copyProgressSchema,
  endingSchema,
  enforcementSchema,
  list,
  systemServiceSchema,
  trashEntrySchema,
} from "../model-schemas.js";
import { assignmentSchema } from "./assignment-schema.js";
import type { AgentMessage } from "./link.js";

const count = z.int().nonnegative();
const memoryUse = z.object({ usedMb: z.number(), peakMb: z.number() });

const node = z.object({
  zone: z.string().regex(NAME_PATTERN, NAME_RULE),
  labels: list(z.string()),
  milliCpu: z.int().positive(),
  memoryMb: count,
  budget: budgetSchema.optional(),
  systemServices: list(systemServiceSchema),
  enforcement: enforcementSchema,
  version: z.string(),
});

const unit = z.object({
  unitId: count,
  generation: count,
  health: z.object({
    state: z.enum(SERVICE_STATES),
    detail: z.string().optional(),
    pid: count.optional(),
    ports: z.record(z.string(), count).optional(),
    failedStarts: count,
    restarts: count,
  }),
  hasData: z.boolean(),
  restored: z.string().optional(),
  move: z.object({ step: z.enum(MOVE_STEPS), error: z.string().optional() }).optional(),
});

const task = z.object({
  taskId: count,
  pid: count.optional(),
  ending: endingSchema.optional(),
  beforeStop: z.boolean().optional(),
  overdue: z.boolean().optional(),
});

const notice = z.object({
  key: z.string(),
  kind: z.enum(NOTICE_KINDS),
  unitId: count,
  taskId: count.optional(),
  message: z.string(),
  ending: endingSchema.optional(),
});

const report = z.object({
  node,
  units: list(unit),
  tasks: list(task),
  notices: list(notice),
  trash: list(trashEntrySchema),
});

const usage = z.object({
  freeDiskMb: count,
  units: z.record(
    z.string(),
    z.object({ memory: memoryUse.optional(), dataMb: count.optional(), copy: copyProgressSchema.optional() }),
  ),
  tasks: z.record(z.string(), memoryUse),
  systemMb: z.record(z.string(), z.number()),
});

const status = z.object({
  address: parsedWith(parseAddress),
  folderId: z.string(),
  clusterId: z.string().optional(),
  incarnation: count,
  sequence: count,
  seen: z.object({ epoch: count, version: count, reign: z.string().optional(), saves: count.optional() }).optional(),
  held: assignmentSchema.optional(),
  report: report.optional(),
  usage: usage.optional(),
});

export const agentMessageSchema: z.ZodType<AgentMessage> = z.compile(
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("status"), status }),
    z.object({ type: z.literal("answer"), id: count, offset: count, base64: z.string(), error: z.string().optional() }),
  ]),
);
