import type { FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { collectDefaultMetrics, Registry } from "prom-client";
import type { RootService } from "../root-service.js";

/** Routes for monitoring, which do not answer in JSON. */
export async function addOperationRoutes(app: FastifyInstance, _service: RootService, _log: Logger): Promise<void> {
  const register = new Registry();
  collectDefaultMetrics({ register });
  app.get("/metrics", { config: { needs: "read" } }, (_, reply) => {
    reply.type(register.contentType);
    return register.metrics();
  });
}
