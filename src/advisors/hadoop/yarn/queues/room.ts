import { firstBy } from "remeda";
import type { Cluster } from "../cluster.js";
import type { Configuration } from "../configuration.js";
import { type Amount, lesser, times } from "./amount.js";
import { type Queue, totalOf } from "./queue.js";

export interface JobCount {
  readonly count: number;
  readonly limitedBy: "AM share" | "user limit" | "job limit" | "room";
}

/** What one queue lets run, on a cluster where no other has work. */
export class QueueRoom {
  constructor(
    private readonly configuration: Configuration,
    private readonly cluster: Cluster,
    private readonly queue: Queue,
  ) {}

  /** What all AMs together may hold. */
  get forMasters(): Amount {
    const { most, masterShare } = this.queue;
    return masterShare.value < 0 ? most : this.roundedUp(times(most, Math.fround(masterShare.value)));
  }

  /** What one user may hold, and still be given one more container. */
  get forUser(): Amount {
    const { guaranteed, most, userFactor } = this.queue;
    if (!userFactor || userFactor.value < 0 || guaranteed.mb === 0) return most;
    const { minimum, minimumVcores } = this.cluster;
    const base = {
      mb: Math.max(guaranteed.mb, minimum.value),
      vcores: Math.max(guaranteed.vcores, minimumVcores.value),
    };
    return lesser(most, this.roundedUp(times(base, userFactor.value)));
  }

  /** How many of `unit` fit in `room` beside `taken`. */
  fitting(room: Amount, unit: Amount, taken: Amount = { mb: 0, vcores: 0 }): number {
    const count = (figure: keyof Amount): number =>
      room[figure] < taken[figure]
        ? 0
        : unit[figure] === 0
          ? Number.POSITIVE_INFINITY
          : Math.floor((room[figure] - taken[figure]) / unit[figure] + 1e-6);
    return Math.min(count("mb"), this.countsVcores ? count("vcores") : Number.POSITIVE_INFINITY);
  }

  /** Jobs with this AM that run at once. Capacity always lets the first start, and so did Fair in Hadoop 2. */
  jobs(master: Amount): JobCount {
    const firstStarts =
      this.cluster.scheduler.value === "capacity" || this.configuration.installation.version.major === 2;
    return this.least([
      {
        limitedBy: "room",
        count: Math.min(this.fitting(this.queue.most, master), this.nodes * this.fitting(this.node, master)),
      },
      { limitedBy: "AM share", count: Math.max(firstStarts ? 1 : 0, this.fitting(this.forMasters, master)) },
      { limitedBy: "job limit", count: this.queue.mostJobs?.value ?? Number.POSITIVE_INFINITY },
    ]);
  }

  /** The same, where one user starts them all. Under Capacity, a user's share for AMs is of the guaranteed size. */
  jobsOfUser(master: Amount): JobCount {
    const { guaranteed, masterShare, userFactor, mostJobsOfUser } = this.queue;
    const share = userFactor && Math.fround(masterShare.value) * (userFactor.value < 0 ? 1 : userFactor.value);
    const byShare =
      share === undefined ? Number.POSITIVE_INFINITY : this.fitting(this.roundedUp(times(guaranteed, share)), master);
    return this.least([
      this.jobs(master),
      {
        limitedBy: "user limit",
        count: Math.min(Math.max(1, byShare), mostJobsOfUser?.value ?? Number.POSITIVE_INFINITY),
      },
    ]);
  }

  /** Tasks that one job holds at once beside its AM. */
  tasks(master: Amount, task: Amount): JobCount {
    const onNodes = (this.nodes - 1) * this.fitting(this.node, task) + this.fitting(this.node, task, master);
    return this.least([
      { limitedBy: "room", count: Math.min(this.fitting(this.queue.most, task, master), onNodes) },
      { limitedBy: "user limit", count: this.withinUserLimit(master, task) },
    ]);
  }

  /** The limit is held against what a user has before each container, by the larger of its two parts of the cluster. */
  private withinUserLimit(master: Amount, task: Amount): number {
    const total = totalOf(this.configuration, this.cluster);
    const { mb, vcores } = this.forUser;
    const limit = times(total, Math.max(mb / total.mb, this.countsVcores ? vcores / total.vcores : 0) + 1e-9);
    return this.fitting(limit, master) === 0 ? 0 : this.fitting(limit, task, master) + 1;
  }

  private get countsVcores(): boolean {
    return this.cluster.countsVcores && !this.cluster.nodeVcores.assumed;
  }

  private get nodes(): number {
    return this.configuration.installation.nodes?.value ?? 1;
  }

  private get node(): Amount {
    return { mb: this.cluster.node.value, vcores: this.cluster.nodeVcores.value };
  }

  private least(counts: readonly [JobCount, ...JobCount[]]): JobCount {
    return firstBy(counts, ({ count }) => count);
  }

  /** Capacity rounds its limits up to the minimum allocation. */
  private roundedUp({ mb, vcores }: Amount): Amount {
    const { scheduler, minimum, minimumVcores } = this.cluster;
    const up = (figure: number, step: number): number =>
      scheduler.value === "fair" ? figure : Math.ceil(figure / step) * step;
    return { mb: up(Math.round(mb), minimum.value), vcores: up(Math.ceil(Math.fround(vcores)), minimumVcores.value) };
  }
}
