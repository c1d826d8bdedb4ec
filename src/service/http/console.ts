import { fileURLToPath } from "node:url";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance } from "fastify";

const BUILT_CONSOLE = fileURLToPath(new URL("../../../dist/console", import.meta.url));

/** The console's own files. They hold no data, so they need no token. */
export async function addConsole(app: FastifyInstance): Promise<void> {
  await app.register(fastifyStatic, { root: BUILT_CONSOLE, wildcard: false });
}
