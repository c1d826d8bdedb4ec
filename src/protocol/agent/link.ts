// The WebSocket that an agent opens to the root service. Each message is one JSON object.
import { z } from "zod";
import { LOG_STREAMS } from "../../model/workload.js";
import { gatewayRouteView } from "../api/views.js";
import { repositorySchema } from "../files/protection-keys.js";
import { count, list } from "../model-schemas.js";
import { memoSchema } from "./memo.js";
import { assignmentSchema, ordersSchema } from "./orders.js";
import { senderSchema, statusSchema } from "./reports.js";

/** Each end gives its version in the handshake. It rises with any change to these messages. */
export const LINK_HEADER = "ballast-link";
export const LINK_VERSION = "2";
/** An agent gives the digest of the units that it was last sent, so that a new leader need not send a whole fleet theirs again. */
export const HELD_HEADER = "ballast-held";
export const MAX_LINK_MESSAGE_BYTES = 64 * 1024 * 1024;
export const MAX_LOG_CHUNK_BYTES = 1024 * 1024;

const readLog = z.object({
  type: z.literal("readLog"),
  log: z.string(),
  stream: z.enum(LOG_STREAMS),
  /** True for a reader that must get every byte. */
  hold: z.boolean(),
  offset: z.int(),
});

const inputChunk = z.object({ taskId: count, offset: count, base64: z.string(), last: z.boolean() });
export type InputChunk = z.infer<typeof inputChunk>;
const writeInput = inputChunk.extend({ type: z.literal("writeInput") });

/** Its answer is JSON: the snapshots that Ballast has made there, or null if there is no repository. */
const listSnapshots = z.object({ type: z.literal("listSnapshots"), access: repositorySchema });
export const LISTING_TIMEOUT_MS = 25_000;

/** What the root service passes on from a client. The agent's answer has the same `id`. */
export type Errand = z.infer<typeof readLog | typeof writeInput | typeof listSnapshots>;

/** Most of an assignment's size. Tasks, parameters and leaders come and go without changing it. */
const unitsPart = z.object({ orders: assignmentSchema.shape.units, memos: memoSchema.shape.units });
export type UnitsPart = z.infer<typeof unitsPart>;
const restOfAssignment = assignmentSchema.omit({ units: true }).extend({ memo: memoSchema.omit({ units: true }) });

export const rootMessageSchema = z.compile(
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("orders"), orders: ordersSchema }),
    z.object({
      type: z.literal("assignment"),
      head: ordersSchema,
      rest: restOfAssignment,
      digest: z.string(),
      /** Left out when the agent holds the units of this digest. */
      units: unitsPart.optional(),
    }),
    z.object({ type: z.literal("refused"), code: z.string(), message: z.string() }),
    z.object({ type: z.literal("roots"), urls: list(z.string()) }),
    /** For the agent's own gateway: all the routes that have a binding, or with `closed` only what has changed. */
    z.object({ type: z.literal("routes"), routes: list(gatewayRouteView), closed: list(count).optional() }),
    readLog.extend({ id: count }),
    writeInput.extend({ id: count }),
    listSnapshots.extend({ id: count }),
  ]),
);
export type RootMessage = z.infer<typeof rootMessageSchema>;

export const agentMessageSchema = z.compile(
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("status"), status: statusSchema }),
    z.object({ type: z.literal("answer"), id: count, offset: count, base64: z.string(), error: z.string().optional() }),
  ]),
);
export type AgentMessage = z.infer<typeof agentMessageSchema>;

/** All that is read of an agent of another version. */
export const heartbeatSchema = z.object({ status: senderSchema });
