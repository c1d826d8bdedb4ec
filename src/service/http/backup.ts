import type { FastifyInstance } from "fastify";
import { BACKUP_PATH } from "../../protocol/backup-path.js";
import { packBackup } from "../../store/backup-file.js";
import type { RootService } from "../root-service.js";

export function addBackupRoute(app: FastifyInstance, service: RootService): void {
  const schema = {
    operationId: "backup",
    summary: "Every stored record at one moment, as `ballast restore` reads it.",
  };
  app.get(BACKUP_PATH, { schema, config: { needs: "admin" } }, async (_, reply) => {
    const backup = await service.read((state) => ({
      clusterId: state.cluster.get("cluster").id,
      takenAt: Date.now(),
      records: state.dump(),
    }));
    return reply.type("application/gzip").send(packBackup(backup));
  });
}
