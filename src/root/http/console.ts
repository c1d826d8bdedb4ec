import { fileURLToPath } from "node:url";
import helmet from "@fastify/helmet";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance } from "fastify";

const BUILT_CONSOLE = fileURLToPath(new URL("../../../dist/console", import.meta.url));

/** Nothing loads or runs but the console's own files, and no other page may frame it. */
const POLICY = {
  "default-src": ["'none'"],
  "script-src": ["'self'"],
  "style-src": ["'self'"],
  "font-src": ["'self'"],
  "img-src": ["'self'"],
  "connect-src": ["'self'"],
  "base-uri": ["'none'"],
  "form-action": ["'none'"],
  "frame-ancestors": ["'none'"],
};

/** The console's own files. They hold no data, so they need no token. */
export async function addConsole(app: FastifyInstance): Promise<void> {
  await app.register(async (files) => {
    await files.register(helmet, {
      contentSecurityPolicy: { useDefaults: false, directives: POLICY },
      xFrameOptions: { action: "deny" },
      // It would bind every port of the host to HTTPS, and tenants' services listen there too.
      strictTransportSecurity: false,
    });
    await files.register(fastifyStatic, { root: BUILT_CONSOLE, wildcard: false });
  });
}
