/** Runs many jobs, each at its own pace, on one timer. A job never overlaps itself. */
export class Poller<Job> {
  /** Infinity while the job runs. */
  private readonly dueAt = new Map<Job, number>();
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Number.POSITIVE_INFINITY;
  private readonly running = new Set<Job>();

  /** `run` gives the most milliseconds that may pass before it runs again, and never rejects. */
  constructor(
    private readonly beforeRound: () => void,
    private readonly run: (job: Job) => Promise<number>,
  ) {}

  /** Adds the job if it is new, and runs it as soon as can be. */
  wake(job: Job): void {
    this.schedule(job, 0);
  }

  remove(job: Job): void {
    this.dueAt.delete(job);
  }

  close(): void {
    this.dueAt.clear();
    clearTimeout(this.timer);
  }

  private schedule(job: Job, dueAt: number): void {
    this.dueAt.set(job, dueAt);
    if (!this.running.has(job)) this.arm(dueAt);
  }

  private arm(dueAt: number): void {
    if (dueAt >= this.timerAt) return;
    clearTimeout(this.timer);
    this.timerAt = dueAt;
    this.timer = setTimeout(() => this.round(), Math.max(0, Math.ceil(dueAt - performance.now())));
  }

  private round(): void {
    const now = Math.max(this.timerAt, performance.now());
    this.timerAt = Number.POSITIVE_INFINITY;
    this.beforeRound();
    for (const [job, dueAt] of this.dueAt) {
      if (this.running.has(job)) continue;
      if (dueAt <= now) void this.runOnce(job, now);
      else this.arm(dueAt);
    }
  }

  private async runOnce(job: Job, now: number): Promise<void> {
    this.running.add(job);
    this.dueAt.set(job, Number.POSITIVE_INFINITY);
    const delayMs = await this.run(job);
    this.running.delete(job);
    const wokenAt = this.dueAt.get(job);
    if (wokenAt === undefined) return;
    // Waking the process costs more than a poll, so jobs of a like pace are brought forward onto a common grid.
    const gridMs = 2 ** Math.floor(Math.log2(Math.max(1, delayMs / 2)));
    this.schedule(job, Math.min(wokenAt, Math.floor((now + delayMs) / gridMs) * gridMs));
  }
}
