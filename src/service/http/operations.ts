import { fastifySSE } from "@fastify/sse";
import type { FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { addEventStream } from "../monitoring/event-stream.js";
import { addMetricsRoute } from "../monitoring/metrics.js";
import { logEvents } from "../monitoring/saved-events.js";
import type { RootService } from "../root-service.js";

/** What monitoring reads: routes that do not answer in JSON, and the events in the log. */
export async function addOperationRoutes(
  app: FastifyInstance,
  service: RootService,
  log: Logger,
  version: string,
): Promise<void> {
  await app.register(fastifySSE);
  addMetricsRoute(app, service, version);
  addEventStream(app, service, log);
  logEvents(service, log);
}
