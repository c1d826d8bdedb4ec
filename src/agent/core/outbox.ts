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

/**
 * Numbers the agent's statuses, and repeats the report in each until the root service has answered one of them. A unit
 * is left out once that root service has answered for it as it is now.
 */
export class Outbox {
  private sequence = 0;
  private pending: Pending[] = [];
  private lastReport = "";
  private lastUnits = new Set<string>();
  private readonly unansweredUnits = new Set<number>();
  private wasPartial = false;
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
    if (sequence >= (this.unansweredSince ?? Number.POSITIVE_INFINITY)) {
      this.unansweredSince = undefined;
      this.unansweredUnits.clear();
      if (!this.wasPartial) this.reportedTo = epoch;
    }
    // A new root service may have been waiting for what the last one was told.
    if (this.unansweredSince === undefined && epoch > (this.reportedTo ?? 0)) this.repeatReport();
    this.drop(({ since }) => since <= sequence);
  }

  repeatReport(): void {
    this.lastReport = "";
    this.lastUnits.clear();
  }

  /** The next status's part, or nothing if there is no news and no heartbeat is due. */
  take(report: AgentReport, heartbeatDue: boolean): { sequence: number; report: AgentReport | undefined } | undefined {
    const text = JSON.stringify(report);
    if (text === this.lastReport && !heartbeatDue) return undefined;
    this.sequence += 1;
    if (text !== this.lastReport) this.noteNews(report, text);
    if (this.unansweredSince === undefined) return { sequence: this.sequence, report: undefined };
    const units = report.units.filter(({ unitId }) => this.unansweredUnits.has(unitId));
    return { sequence: this.sequence, report: this.wasPartial ? { ...report, units, isPartial: true } : report };
  }

  private noteNews({ units }: AgentReport, text: string): void {
    const before = this.lastUnits;
    [this.unansweredSince, this.lastReport, this.lastUnits] = [this.sequence, text, new Set()];
    for (const unit of units) {
      const unitText = JSON.stringify(unit);
      this.lastUnits.add(unitText);
      if (!before.has(unitText)) this.unansweredUnits.add(unit.unitId);
    }
    this.wasPartial = units.some(({ unitId }) => !this.unansweredUnits.has(unitId));
  }

  private drop(isDone: (pending: Pending) => boolean): void {
    for (const { workloadId } of this.pending.filter(isDone)) if (workloadId !== undefined) this.forget(workloadId);
    this.pending = this.pending.filter((pending) => !isDone(pending));
  }
}
