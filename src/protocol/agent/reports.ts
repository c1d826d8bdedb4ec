// What an agent tells the root service: on every change, and as a heartbeat.

import { z } from "zod";
import { parseAddress } from "../../model/address.js";
import { budgetSchema, systemServiceSchema } from "../../model/budget.js";
import { endingSchema } from "../../model/ending.js";
import { enforcementSchema } from "../../model/enforcement.js";
import { COPY_METHODS } from "../../model/migration.js";
import { NAME_PATTERN, NAME_RULE } from "../../model/tenant.js";
import { parsedWith } from "../files/file-schema.js";
import { count, list } from "../model-schemas.js";
import { provenanceSchema } from "./memo.js";
import { assignmentSchema, statusIdSchema } from "./orders.js";

const nodeReport = z.object({
  zone: z.string().regex(NAME_PATTERN, NAME_RULE),
  labels: list(z.string()),
  milliCpu: z.int().positive(),
  memoryMb: count,
  /** Absent when the capacity was given by hand. */
  budget: budgetSchema.optional(),
  systemServices: list(systemServiceSchema),
  enforcement: enforcementSchema,
  version: z.string(),
  hasRestic: z.boolean().optional(),
  /** The ids of the shipped files that it has whole, and why it lacks one that it should have. */
  files: list(z.string()).optional(),
  filesFault: z.string().optional(),
  gatewayFault: z.string().optional(),
});
export type NodeReport = z.infer<typeof nodeReport>;

const serviceHealth = z.object({
  /**
   * `failing`: waiting to try again. `unreachable`: it runs, and listens, but not on HOST:PORT.
   * `gone`: discarded, with nothing left running.
   */
  state: z.enum([
    "creating",
    "starting",
    "running",
    "failing",
    "unreachable",
    "stopping",
    "stopped",
    "dataMissing",
    "gone",
  ]),
  detail: z.string().optional(),
  pid: count.optional(),
  /** By name; the main one is `main`. */
  ports: z.record(z.string(), count).optional(),
  /** Absent without a health check, and until that has passed or failed. */
  healthy: z.boolean().optional(),
  /** True once a release on trial has stayed well for long enough. */
  settled: z.boolean().optional(),
  /** Why it last ended, while it keeps ending soon after it is ready. */
  crashLoop: z.string().optional(),
  /** Starts in a row that never became ready, or never settled. */
  failedStarts: count,
  /** True while it runs with a new `ready` command that has yet to pass. `detail` says if that fails. */
  rechecking: z.boolean().optional(),
  restarts: count,
});
export type ServiceHealth = z.infer<typeof serviceHealth>;
export type ServiceState = ServiceHealth["state"];

/** `handedOver`: the tree is dead and all is sent. `sealed`: the copy is verified and synced. */
const moveStep = z.enum(["working", "prepared", "caughtUp", "handedOver", "sealed", "failed"]);

/** What the live rounds of a copy have shown. */
const forecast = z.object({ lastRoundMs: count, method: z.enum(COPY_METHODS) });
export type Forecast = z.infer<typeof forecast>;

/** How long the service last took to stop when asked, and to be ready after a start that followed no failure. */
const timings = z.object({ stopMs: count.optional(), startMs: count.optional() });
export type Timings = z.infer<typeof timings>;

export const snapshotFactsSchema = z.object({
  id: z.hex(),
  tenant: z.string(),
  unit: z.number().describe("The unit that it was taken of, which may be another cluster's."),
  unitIndex: z.number(),
  takenAt: z.number().describe("The instant that it holds."),
  sizeBytes: z.number().describe("Of its files, before restic has compressed them."),
});
export type SnapshotFacts = z.infer<typeof snapshotFactsSchema>;

const snapshotOutcome = z.object({
  taken: z.string().optional(),
  problem: z.string().optional(),
  pruneProblem: z.string().optional(),
  /** It is put off by another's lock, which is usual in a shared repository. */
  isPruneLockedOut: z.boolean().optional(),
  /** The lock that a dead restic had left, and that was removed. */
  staleLock: z.string().optional(),
  /** What the repository now holds for the tenant's unit of this index. */
  listed: list(snapshotFactsSchema).optional(),
});
export type SnapshotOutcome = z.infer<typeof snapshotOutcome>;

const unitReport = z.object({
  unitId: count,
  generation: count,
  health: serviceHealth,
  /** True when the folder with the ordered stamp is whole. */
  hasData: z.boolean(),
  /** The trash entry whose restoring was last dealt with. */
  restored: z.string().optional(),
  move: z.object({ step: moveStep, error: z.string().optional(), forecast: forecast.optional() }).optional(),
  timings: timings.optional(),
  /** What has become of a protected unit's folder, like "has been emptied". */
  damage: z.string().optional(),
  /** From a home: why its last refresh failed. From a standby: the instant that it holds, and why it takes no more. */
  standby: z.object({ id: count, takenAt: z.number().optional(), problem: z.string().optional() }).optional(),
  snapshot: snapshotOutcome.extend({ request: z.string() }).optional(),
  fetched: z.object({ entry: z.string(), error: z.string().optional() }).optional(),
});
export type UnitReport = z.infer<typeof unitReport>;

const taskReport = z.object({
  taskId: count,
  pid: count.optional(),
  ending: endingSchema.optional(),
  /** True when it ended before any order to stop it had arrived. */
  beforeStop: z.boolean().optional(),
  /** True when it outlasted its stop's timeout. */
  overdue: z.boolean().optional(),
});
export type TaskReport = z.infer<typeof taskReport>;

/** Something for the event history. The key lets the root service record it once. */
const notice = z.object({
  key: z.string(),
  kind: z.enum([
    "service_failed",
    "service_unreachable",
    "service_unhealthy",
    "disk_warning",
    "disk_limit",
    "forced_kill",
    "memory_kill",
    "memory_warning",
    "flush_failed",
    "restore_failed",
    "stamp_rebuilt",
  ]),
  unitId: count,
  taskId: count.optional(),
  message: z.string(),
  ending: endingSchema.optional(),
});
export type Notice = z.infer<typeof notice>;

export const trashEntrySchema = z.object({
  id: z.string(),
  unitId: z.number(),
  tenant: z.string(),
  reason: z.string(),
  trashedAt: z.number(),
  /** Absent until it has been measured. */
  sizeBytes: z.number().nonnegative().optional(),
  dataId: z.string().optional(),
  migrationId: z.number().optional().describe("The move whose source copy it is."),
  isSpareStandby: z.boolean().optional().describe("It was a standby, and left while its unit's data was well."),
  deleting: z.boolean().optional(),
  failure: z.string().optional().describe("Why deleting it has not worked."),
});
export type TrashEntry = z.infer<typeof trashEntrySchema>;

const agentReport = z.object({
  node: nodeReport,
  units: list(unitReport),
  /** It leaves out units that are as this root service last heard. */
  isPartial: z.boolean().optional(),
  tasks: list(taskReport),
  notices: list(notice),
  trash: list(trashEntrySchema),
});
export type AgentReport = z.infer<typeof agentReport>;

export const transferProgressSchema = z.object({
  round: z.number(),
  doneBytes: z.number(),
  totalBytes: z.number(),
  sentBytes: z.number(),
  bytesPerSecond: z.number(),
  /** In this round. */
  secondsLeft: z.number().optional(),
});
export type TransferProgress = z.infer<typeof transferProgressSchema>;

/** Of one workload. `milliCpu` is over the last few seconds. */
const memoryUse = z.object({ usedMb: z.number(), peakMb: z.number(), milliCpu: count.optional() });
export type MemoryUse = z.infer<typeof memoryUse>;

const unitUsage = z.object({
  memory: memoryUse.optional(),
  /** Of all its workloads: over the last few seconds, and in all since its agent started. */
  milliCpu: count.optional(),
  cpuMs: count.optional(),
  /** The thousandths of the last few seconds in which its `maxCpu` held it back. */
  throttled: count.optional(),
  dataMb: count.optional(),
  /** The kernel holds its data folder to its `maxDisk`. */
  hasQuota: z.boolean().optional(),
  /** Its tasks' scratch folders. */
  scratchMb: count.optional(),
  logMb: count.optional(),
  /** A guess at the last round of a move, from the files that have changed lately. */
  lastRoundMs: count.optional(),
  transfer: transferProgressSchema.optional(),
});
export type UnitUsage = z.infer<typeof unitUsage>;

/** Measurements. The root service keeps only the latest, in memory. */
const agentUsage = z.object({
  freeDiskMb: count,
  diskMb: count.optional(),
  units: z.record(z.string(), unitUsage),
  tasks: z.record(z.string(), memoryUse),
  systemMb: z.record(z.string(), z.number()),
});
export type AgentUsage = z.infer<typeof agentUsage>;

/** Every release says this much in the same way, so that a root service can tell who waits for an upgrade. */
export const senderSchema = z.object({
  address: parsedWith(parseAddress),
  /** The random stamp of the agent's data folder. */
  folderId: z.string(),
  clusterId: z.string().optional(),
});
export type Sender = z.infer<typeof senderSchema>;

export const statusSchema = senderSchema.extend({
  ...statusIdSchema.shape,
  /** The newest orders that it has. */
  seen: provenanceSchema.partial().extend({ epoch: count, version: count }).optional(),
  /** Those orders themselves, when a recovering root service has asked for them. */
  held: assignmentSchema.optional(),
  /** Repeated in each status until one is answered. */
  report: agentReport.optional(),
  usage: agentUsage.optional(),
});
export type AgentStatus = z.infer<typeof statusSchema>;
