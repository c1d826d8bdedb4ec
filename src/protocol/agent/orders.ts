// What the root service tells an agent. Absence is no order: a unit that is not listed is left as it is.

import { z } from "zod";
import { keepSchema, repositorySchema } from "../files/protection-keys.js";
import { serviceSchema, stopRule } from "../files/settings.js";
import { count, list, texts } from "../model-schemas.js";
import { memoSchema } from "./memo.js";

const words = list(z.string());

const cpuShare = z.object({ milliCpu: count, maxMilliCpu: count });
export type CpuShare = z.infer<typeof cpuShare>;

const grant = z.object({
  unitId: count,
  tenant: z.string(),
  /** The same on every server, and no other tenant's. A tenant that names no user gets its user id from it. */
  identity: count,
  unitIndex: count,
  memoryMb: count,
  heapMb: count,
  cpu: cpuShare,
  /** For the unit's data and its tasks' scratch folders together. */
  maxDiskMb: count.optional(),
  /** Its secret variables, unless the root service cannot open them. */
  secrets: texts.optional(),
  /** The port that each of its references to a tenant stands for. */
  addresses: z.record(z.string(), count).optional(),
});

const moveOrder = z.object({
  migrationId: count,
  secret: z.string(),
  to: z.string(),
  copiesData: z.boolean(),
  dataMb: z.number(),
  /** The move is called off if its last round would take longer. */
  budgetMs: z.number().optional(),
});
export type MoveOrder = z.infer<typeof moveOrder>;

/** Both ends of a standby get it. */
const standbyOrder = z.object({
  id: count,
  secret: z.string(),
  server: z.string(),
  everyMs: count,
  dataMb: z.number(),
  /** The folder that a move left there is to become the standby, and holds this instant. */
  inheritedAt: z.number().optional(),
});
export type StandbyOrder = z.infer<typeof standbyOrder>;

const snapshotOrder = z.object({
  /** It is carried out once for each. */
  request: z.string(),
  access: repositorySchema,
  keep: keepSchema.optional(),
  /** False once the repository has been seen, so that a disk which is not mounted gets no new one. */
  mayInit: z.boolean(),
  onlyPrunes: z.boolean(),
});
export type SnapshotOrder = z.infer<typeof snapshotOrder>;

/** Downloads a snapshot into the trash, as this entry. */
const fetchOrder = z.object({ entry: z.string(), snapshot: z.hex(), sizeBytes: count, access: repositorySchema });
export type FetchOrder = z.infer<typeof fetchOrder>;

const hostOrder = grant.extend({
  /**
   * `run`: keep the service running; with `move`, also copy its data ahead. `stop`: keep it stopped.
   * `handOver`: stop it without force if it has data to move, then send the rest. `receive`: be a move's destination.
   * `standBy`: hold a standby, through which a move to this server comes too.
   */
  intent: z.enum(["run", "stop", "handOver", "receive", "standBy"]),
  /** Rises with every change to the unit's orders. A report counts only for the generation that it names. */
  generation: count,
  /** Rises when the service must start afresh. */
  revision: count,
  /** Its live keys may change within one revision. */
  service: serviceSchema,
  /** The service starts only on a folder that is stamped with this. */
  dataId: z.string(),
  /** What to do without such a folder: make it, report the data as missing, or nothing. */
  ifNoData: z.enum(["create", "alarm", "ignore"]),
  /** A trash entry that is to replace the unit's data. */
  restore: z.string().optional(),
  move: moveOrder.optional(),
  /** It has standbys or snapshots, so its folder is watched for having been emptied or replaced. */
  isProtected: z.boolean().optional(),
  standby: standbyOrder.optional(),
  /** A new release is on trial until it has stayed well for this long. */
  settleMs: count.optional(),
  /** It may be restarted while it is unhealthy. */
  mayCure: z.boolean().optional(),
  /** The standby that may become the unit's own folder. */
  promoted: count.optional(),
  snapshot: snapshotOrder.optional(),
  fetch: fetchOrder.optional(),
});
export type HostOrder = z.infer<typeof hostOrder>;

/** Stop whatever runs, and take the unit's folder away. */
const discardOrder = z.object({
  intent: z.literal("discard"),
  unitId: count,
  generation: count,
  stop: stopRule.kept,
  toTrash: z.boolean(),
  reason: z.string(),
  tenant: z.string().optional(),
  /** The move whose source copy it is. */
  migrationId: count.optional(),
  isSpareStandby: z.boolean().optional(),
});
export type DiscardOrder = z.infer<typeof discardOrder>;

export const unitOrderSchema = z.discriminatedUnion("intent", [hostOrder, discardOrder]);
export type UnitOrder = z.infer<typeof unitOrderSchema>;

const taskOrder = grant.extend({
  taskId: count,
  command: words,
  env: texts,
  user: z.string().optional(),
  files: texts.optional(),
  /** For a task of a job. */
  attempt: z.object({ index: count, number: count }).optional(),
  /** True when it gets the service's HOST, PORT, DATA_DIR and environment. */
  besideService: z.boolean(),
  /** True when it starts only once its standard input has arrived. */
  hasInput: z.boolean(),
  /** True when it waits for a reader of its output, so that none is dropped. */
  attached: z.boolean().optional(),
  /** True when a tenant token sent it, so that it runs only where it is kept apart. */
  fromTenant: z.boolean().optional(),
  /** Present once it is to end: the signal first, then force. */
  stop: stopRule.kept.optional(),
});
export type TaskOrder = z.infer<typeof taskOrder>;

/** Entries of this server's trash, by id. */
const trashOrders = z.object({
  /** These may go before their time, when their room is needed. */
  spare: words,
  /** These are to go now. */
  doomed: words,
});
export type TrashOrders = z.infer<typeof trashOrders>;

export const assignmentSchema = z.object({
  units: list(unitOrderSchema),
  tasks: list(taskOrder),
  /** All that is reserved here, which lets an agent see that a smaller capacity would strand units. */
  reserved: z.object({ milliCpu: z.number(), memoryMb: z.number() }),
  leaseMs: z.number(),
  trashRetentionMs: z.number(),
  trash: trashOrders.optional(),
  bandwidthMbPerSecond: z.number(),
  /** The ids of shipped files that this server is to keep, besides those that its orders name. */
  files: words.optional(),
  memo: memoSchema,
});
export type Assignment = z.infer<typeof assignmentSchema>;

export const statusIdSchema = z.object({
  /** Rises with each start of the agent. */
  incarnation: count,
  sequence: count,
});
export type StatusId = z.infer<typeof statusIdSchema>;

export function isLater(a: StatusId, b: StatusId): boolean {
  return a.incarnation === b.incarnation ? a.sequence > b.sequence : a.incarnation > b.incarnation;
}

export const ordersSchema = z.object({
  clusterId: z.string(),
  /** Rises with each start of a root service. An agent ignores anything older than it has seen. */
  epoch: count,
  /** Rises within an epoch whenever this server's `assignment` changes. */
  version: count,
  /** The agent's latest status, all of which is now durable. */
  answers: statusIdSchema,
  /** In a large fleet, a status need carry measurements only this often. */
  measureEveryMs: count.optional(),
  /** Left out when the agent already has this version. */
  assignment: assignmentSchema.optional(),
  /** From a root service that doubts its store. It orders and answers nothing, and may ask for the orders held. */
  recovering: z.enum(["tell", "wait"]).optional(),
});
export type Orders = z.infer<typeof ordersSchema>;

/** The log that a unit's service, a task or a system service writes to. */
export function logName(
  of: { readonly unitId: number } | { readonly taskId: number } | { readonly service: string },
): string {
  if ("taskId" in of) return `task-${of.taskId}`;
  return "unitId" in of ? `unit-${of.unitId}` : `system-${of.service}`;
}

export function unitOfLog(log: string): number | undefined {
  const digits = /^unit-(\d+)$/.exec(log)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** Five heartbeats fit in a lease, so that one or two may be late. */
export function heartbeatMs(leaseMs: number): number {
  return Math.min(leaseMs / 5, 10_000);
}
