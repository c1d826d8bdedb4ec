export const BACKUP_PATH = "/v1/backup";
