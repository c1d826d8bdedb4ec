import { TLSSocket } from "node:tls";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { collectDefaultMetrics, Gauge, Registry } from "prom-client";
import { z } from "zod";
import { Unreachable } from "../../client/client.js";
import { hasCaller } from "../http/guard.js";
import type { RootService } from "../root-service.js";
import { countEvents, countMoves, countRequests, countSaves } from "./activity-metrics.js";
import { readFleetMetrics } from "./fleet-metrics.js";

/** Gauges named like counters, which Prometheus's linter refuses. Their sums are served under other names. */
const MISNAMED = ["handles", "requests", "resources"].map((what) => `nodejs_active_${what}_total`);

function setGauge(
  registry: Registry,
  name: string,
  help: string,
  value: number,
  labels: Record<string, string> = {},
): void {
  new Gauge({ name: `ballast_${name}`, help, labelNames: Object.keys(labels), registers: [registry] }).set(
    labels,
    value,
  );
}

function processMetrics(app: FastifyInstance, service: RootService, version: string): Registry {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 50 });
  for (const name of MISNAMED) registry.removeSingleMetric(name);
  setGauge(registry, "build_info", "The root service's version.", 1, { version });
  countSaves(registry, service);
  countEvents(registry, service);
  countMoves(registry, service);
  countRequests(registry, app);
  return registry;
}

/** No more than the health route and a TLS handshake tell anyone. */
function publicMetrics({ socket }: FastifyRequest, isLeading: boolean): Registry {
  const registry = new Registry();
  setGauge(
    registry,
    "root_leading",
    "1 on the root service that leads and can save, and otherwise 0.",
    Number(isLeading),
  );
  const lastDay = socket instanceof TLSSocket ? socket.getX509Certificate()?.validTo : undefined;
  if (lastDay) {
    const help = "When the certificate that this root service serves expires.";
    setGauge(registry, "certificate_expiry_timestamp_seconds", help, Date.parse(lastDay) / 1000);
  }
  return registry;
}

/** A standby cannot check stored tokens. It answers anyone, with the public metrics alone. */
export function addMetricsRoute(app: FastifyInstance, service: RootService, version: string): void {
  const own = processMetrics(app, service, version);
  let reading: Promise<Registry | undefined> | undefined;
  // Scrapes that overlap share one walk of the fleet.
  const readFleet = (): Promise<Registry | undefined> => {
    reading ??= readFleetMetrics(service, version)
      .catch((error) => (error instanceof Unreachable ? undefined : Promise.reject(error)))
      .finally(() => {
        reading = undefined;
      });
    return reading;
  };
  const schema = {
    operationId: "metrics",
    summary: "Metrics, in Prometheus's text format. A standby gives only its role and its certificate's expiry.",
    response: { 200: { content: { "text/plain": { schema: z.string() } } } },
  };
  app.get("/metrics", { schema, config: { needs: "read", openOnStandby: true } }, async (request, reply) => {
    const allowed = hasCaller(request) ? [own, await readFleet()] : [];
    const registries = [publicMetrics(request, service.isLeading), ...allowed].filter((one) => one !== undefined);
    const text = await Registry.merge(registries).metrics();
    return reply.type(own.contentType).send(text);
  });
}
