import { roleOf } from "./workload-ids.js";

/**
 * Keeps a task's record while the orders on disk are out of date. After a restart, nothing else would show a root
 * service whose store was restored that the task has already run.
 */
export class Forgetting {
  private held: string[] | undefined;

  constructor(private readonly removeRecord: (workloadId: string) => void) {}

  forget(workloadId: string): void {
    if (this.held && roleOf(workloadId)?.kind === "task") this.held.push(workloadId);
    else this.removeRecord(workloadId);
  }

  saveFailed(): void {
    this.held ??= [];
  }

  saved(): void {
    for (const workloadId of this.held ?? []) this.removeRecord(workloadId);
    this.held = undefined;
  }
}
