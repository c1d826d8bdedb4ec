// Each reader holds only its place in the stored history, so a slow one costs no memory and delays nobody.
import { finished, Readable } from "node:stream";
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Logger } from "pino";
import { z } from "zod";
import { Unreachable } from "../../client/client.js";
import { InputError } from "../../model/errors.js";
import { errorView } from "../../protocol/api/views.js";
import { parseRequest } from "../../protocol/files/document.js";
import { gatekeeperOf } from "../access/gatekeeper.js";
import { EVENTS_KEPT, type RootState } from "../core/state/state.js";
import { httpErrorOf } from "../http/errors.js";
import { callerOf } from "../http/guard.js";
import type { RootService } from "../root-service.js";
import { eventFilter, eventView, lastEventId } from "../views/events.js";

export const EVENT_STREAM_PATH = "/v1/events/stream";
const MAX_STREAMS = 256;
/** Ids looked at in one turn of the event loop. */
const PAGE_IDS = 200;
/** A quiet stream notices an expired token or a lost lead within this. */
const RECHECK_MS = 1000;
const KEEP_ALIVE_MS = 15_000;
/** A reader that takes nothing for this long is cut off. */
const STALL_MS = 60_000;
const RECONNECT_MS = 1000;
const SEVERITIES = ["info", "warning", "alert"] as const;

const id = z
  .string()
  .regex(/^\d{1,15}$/, "must be a whole number")
  .transform(Number);
const querySchema = z.strictObject({
  after: id.optional().describe("Starts after this event; 0 is the start of history. Default: from now on."),
  kind: z.string().optional().describe("One kind, or several with commas."),
  severity: z.enum(SEVERITIES).optional().describe("This severity or a graver one."),
  tenant: z.string().optional(),
  server: z.string().optional(),
  unit: id.optional(),
  task: id.optional(),
});
type Query = z.output<typeof querySchema>;

interface Message {
  readonly id?: string;
  readonly event?: string;
  readonly data: object;
  readonly retry?: number;
}

interface Page {
  readonly messages: Message[];
  /** The last id looked at, whether or not it passed the filters. */
  readonly position: number;
}

function gap(reason: "dropped" | "unknown", after: number, position: number): Page {
  return {
    messages: [{ event: "gap", id: String(position), data: { reason, after, resumesAfter: position } }],
    position,
  };
}

function pageAfter(state: RootState, after: number, query: Query): Page {
  const lastId = lastEventId(state);
  // The reader has seen another history: another cluster's, or this one's before a restore.
  if (after > lastId) return gap("unknown", after, lastId);
  let position = Math.max(after, lastId - EVENTS_KEPT);
  while (position < lastId && !state.events.find(position + 1)) position += 1;
  if (position > after) return gap("dropped", after, position);
  const passes = eventFilter(query);
  const severities = SEVERITIES.slice(SEVERITIES.indexOf(query.severity ?? "info"));
  const messages: Message[] = [];
  for (; position < after + PAGE_IDS; position += 1) {
    const event = state.events.find(position + 1);
    if (!event) break;
    if (passes(event) && severities.includes(event.severity))
      messages.push({ id: String(event.id), data: eventView(event) });
  }
  return { messages, position };
}

/** It carries an id, so that a client which has been sent no event, or none lately, still resumes in the right place. */
function positionMessage(position: number): Message {
  return { event: "position", id: String(position), data: { after: position }, retry: RECONNECT_MS };
}

/** JSON has no line breaks, so each field is one line. */
function wireText({ id, event, data, retry }: Message): string {
  const fields = Object.entries({ id, event, data: JSON.stringify(data), retry });
  return `${fields.flatMap(([name, value]) => (value === undefined ? [] : `${name}: ${value}\n`)).join("")}\n`;
}

/** Ends when the reader leaves, or with an `end` message when the stream may not go on. */
async function* follow(
  service: RootService,
  reply: FastifyReply,
  query: Query,
  start: number,
  log: Logger,
): AsyncGenerator<string> {
  let position = start;
  let toldAt = performance.now();
  yield wireText(positionMessage(position));
  try {
    while (!reply.raw.destroyed) {
      const page = await service.readWhen(
        (state) => pageAfter(state, position, query),
        (next) => next.position !== position,
        RECHECK_MS,
      );
      gatekeeperOf(service).recheck(callerOf(reply.request));
      ({ position } = page);
      if (page.messages.length === 0 && performance.now() - toldAt < KEEP_ALIVE_MS) continue;
      yield (page.messages.length > 0 ? page.messages : [positionMessage(position)]).map(wireText).join("");
      toldAt = performance.now();
    }
  } catch (error) {
    if (reply.raw.destroyed) return;
    const { code: reason, message } = httpErrorOf(error as FastifyError).error;
    if (reason === "internal") log.error({ err: error }, "an event stream failed");
    yield wireText({ event: "end", data: { reason, message } });
  }
}

/** A client that reconnects repeats its first URL, so the header outranks `after`. */
function queryOf({ query, headers }: FastifyRequest): Query {
  const resumed = id.optional().safeParse(headers["last-event-id"] || undefined);
  if (!resumed.success) throw new InputError("Last-Event-ID: must be a whole number");
  const asked = parseRequest(query, querySchema);
  return { ...asked, after: resumed.data ?? asked.after };
}

const SCHEMA = {
  operationId: "streamEvents",
  summary: "Events as they happen, as server-sent events. Resumes from Last-Event-ID or `after`.",
  description:
    "An unnamed message is an event, as in GET /v1/events. `position` { after } opens the stream and keeps it alive. " +
    "`gap` { reason, after, resumesAfter } says that events were missed. `end` { reason, message } comes before the server closes.",
  querystring: querySchema,
  headers: z.looseObject({ "last-event-id": z.string().optional() }),
  response: { 200: { content: { "text/event-stream": { schema: z.string() } } }, default: errorView },
};

export function addEventStream(app: FastifyInstance, service: RootService, log: Logger): void {
  let streams = 0;
  const options = { schema: SCHEMA, config: { needs: "read" }, exposeHeadRoute: false } as const;
  app.get(EVENT_STREAM_PATH, options, async (request, reply) => {
    const query = queryOf(request);
    const lastId = await service.read(lastEventId);
    if (streams >= MAX_STREAMS) throw new Unreachable(`${MAX_STREAMS} event streams are open, which is the limit`);
    streams += 1;
    finished(reply.raw, () => {
      streams -= 1;
    });
    reply.raw.setTimeout(STALL_MS, () => reply.raw.destroy());
    // The last header keeps nginx from holding events back.
    reply.headers({ "content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no" });
    return reply.send(Readable.from(follow(service, reply, query, query.after ?? lastId, log), { objectMode: false }));
  });
}
