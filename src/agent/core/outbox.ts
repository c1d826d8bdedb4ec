import { firstBy, groupBy } from "remeda";
import type { AgentReport, Notice } from "../../protocol/agent/reports.js";

/** While the root service is away, a crash loop must not grow the report without end. */
const MAX_NOTICES = 200;

interface Pending {
  readonly notice: Notice;
  readonly workloadId: string | undefined;
  /** The first status that carries it. */
  readonly since: number;
}

/** Numbers the agent's statuses, and repeats the report in each until the root service has answered one of them. */
export class Outbox {
  private sequence = 0;
  private pending: Pending[] = [];
  private lastReport = "";
  private unansweredSince: number | undefined;
  /** The epoch of the root service that has the latest report. */
  private reportedTo: number | undefined;

  /** `forget` is called for each workload whose notice is no longer needed. */
  constructor(private readonly forget: (workloadId: string) => void) {}

  get nextSequence(): number {
    return this.sequence + 1;
  }

  get notices(): Notice[] {
    return this.pending.map(({ notice }) => notice);
  }

  add(notice: Notice, workloadId: string | undefined): void {
    this.pending.push({ notice, workloadId, since: this.nextSequence });
    if (this.pending.length <= MAX_NOTICES) return;
    // The oldest of whatever repeats most, so that one crash loop pushes out nothing else.
    const repeats = Object.values(groupBy(this.pending, ({ notice }) => `${notice.unitId} ${notice.kind}`));
    const oldest = firstBy(repeats, [({ length }) => length, "desc"])?.[0];
    this.drop((pending) => pending === oldest);
  }

  answered(sequence: number, epoch: number): void {
    if (sequence >= (this.unansweredSince ?? Number.POSITIVE_INFINITY))
      [this.unansweredSince, this.reportedTo] = [undefined, epoch];
    // A new root service may have been waiting for what the last one was told.
    else if (this.unansweredSince === undefined && epoch > (this.reportedTo ?? 0)) this.repeatReport();
    this.drop(({ since }) => since <= sequence);
  }

  repeatReport(): void {
    this.lastReport = "";
  }

  /** The next status's part, or nothing if there is no news and no heartbeat is due. */
  take(report: AgentReport, heartbeatDue: boolean): { sequence: number; report: AgentReport | undefined } | undefined {
    const text = JSON.stringify(report);
    if (text === this.lastReport && !heartbeatDue) return undefined;
    this.sequence += 1;
    if (text !== this.lastReport) this.unansweredSince = this.sequence;
    this.lastReport = text;
    return { sequence: this.sequence, report: this.unansweredSince === undefined ? undefined : report };
  }

  private drop(isDone: (pending: Pending) => boolean): void {
    for (const { workloadId } of this.pending.filter(isDone)) if (workloadId !== undefined) this.forget(workloadId);
    this.pending = this.pending.filter((pending) => !isDone(pending));
  }
}
