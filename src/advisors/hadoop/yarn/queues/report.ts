import { amountOf, grantedJobs } from "../check-room.js";
import type { Scene } from "../containers.js";
import { type JobCount, QueueRoom } from "./room.js";

/** What one kind of job can do in one queue, while no other queue has work. */
export interface QueueReport {
  readonly queue: string;
  /** The name of the job's AM among the containers. */
  readonly master: string;
  readonly guaranteedMb: number;
  readonly mostMb: number;
  readonly oneUserMb: number;
  readonly jobs: JobCount;
  readonly jobsOfOneUser: JobCount;
  /** Of the job's first kind of task. */
  readonly tasksOfOneJob: JobCount | null;
}

/** Each job in its own queue, then the first job in every other. None without the number of nodes. */
export function queueReports(scene: Scene): QueueReport[] {
  const { configuration, cluster, queues } = scene;
  const { nodes, seesCluster } = configuration.installation;
  const jobs = grantedJobs(scene);
  const [first] = jobs;
  if (!nodes || !seesCluster || !queues || !first || cluster.step.value <= 0) return [];
  const placed = jobs.flatMap((job) =>
    job.master.placement.queue ? [{ ...job, queue: job.master.placement.queue }] : [],
  );
  const others = queues.all.filter((queue) => queue.leaf && !placed.some((job) => job.queue === queue));
  return [...placed, ...others.map((queue) => ({ ...first, queue }))]
    .filter(({ queue }) => !queue.lacks && !queue.closed)
    .map(({ master, tasks: [task], queue }) => {
      const room = new QueueRoom(configuration, cluster, queue);
      return {
        queue: queue.path,
        master: master.name,
        guaranteedMb: Math.round(queue.guaranteed.mb),
        mostMb: Math.round(queue.most.mb),
        oneUserMb: Math.round(room.forUser.mb),
        jobs: room.jobs(amountOf(master)),
        jobsOfOneUser: room.jobsOfUser(amountOf(master)),
        tasksOfOneJob: task ? room.tasks(amountOf(master), amountOf(task)) : null,
      };
    });
}
