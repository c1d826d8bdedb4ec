import { Readable } from "node:stream";
import type { FastifyInstance } from "fastify";
import type { RootService } from "../root-service.js";

export function addBackupRoute(app: FastifyInstance, service: RootService): void {
  app.get("/v1/backup", { config: { needs: "admin" } }, async () => {
    const records = await service.read((state) => state.dump());
    return Readable.from(records.map((record) => `${JSON.stringify(record)}\n`));
  });
}
