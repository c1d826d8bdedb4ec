import { firstBy, range, uniqueBy } from "remeda";
import { counted } from "../../../model/text.js";
import { fittingMb, opening } from "./check-asks.js";
import { amountOf, type GrantedJob, grantedJobs } from "./check-room.js";
import type { Container, Scene } from "./containers.js";
import type { Problem } from "./problem.js";
import { type Amount, times } from "./queues/amount.js";
import { type Queue, totalOf } from "./queues/queue.js";
import { QueueRoom } from "./queues/room.js";

/** A job in its queue. */
interface Run extends Scene, GrantedJob {
  readonly queue: Queue;
  readonly room: QueueRoom;
  /** The one that is hardest to place. */
  readonly task: Container;
  /** How many of those the job holds at once. */
  readonly held: ReturnType<QueueRoom["tasks"]>;
}

type Rule = (run: Run) => Problem | undefined;

function sized({ cluster }: Scene, { mb, vcores }: Amount): string {
  return `${Math.floor(mb)} MB${cluster.countsVcores ? ` and ${counted(Math.floor(vcores), "vcore")}` : ""}`;
}

/** Why the scheduler rejects a job as it is submitted. */
function rejection(first: Container): Problem[] {
  const { configuration, queue: asked, placement, name } = first;
  const { refusal, instead, queue } = placement;
  const common = { code: "queue-refuses", severity: "error" } as const;
  if (queue?.closed) {
    const message = `${queue.path} takes no job, as ${queue.closed.message}.`;
    return [{ ...common, ...queue.closed, subject: queue.path, message }];
  }
  if (refusal === undefined) return [];
  const message = `${opening(first)} goes to the queue ${asked.value} (${asked.source}), and ${refusal}, so the job is rejected.`;
  const changes = instead === undefined ? [] : [configuration.set(asked.key ?? "", instead)];
  const advice = instead === undefined ? `Name a leaf queue in ${asked.key}.` : "Or name another leaf queue there.";
  return [{ ...common, subject: name, at: asked.at, message, changes, advice }];
}

const tooSmall: Rule = (run) => {
  const { configuration, cluster, queue, room, master, task } = run;
  const fits = (amount: Amount): boolean => room.fitting(amount, amountOf(task), amountOf(master)) > 0;
  if (!queue.cap || fits(queue.most) || !fits(totalOf(configuration, cluster))) return undefined;
  const { key = "", at, source } = queue.cap;
  const needed = { mb: amountOf(master).mb + amountOf(task).mb, vcores: master.grantedVcores + task.grantedVcores };
  const growth = Math.max(needed.mb / queue.most.mb, cluster.countsVcores ? needed.vcores / queue.most.vcores : 0);
  const percent = Math.ceil(Number(configuration.text(key).value) * growth);
  const isKey = cluster.scheduler.value === "capacity";
  return {
    code: "queue-too-small",
    severity: "error",
    subject: master.name,
    at,
    message: `${queue.path} may hold ${sized(run, queue.most)} (${source}), and ${master.title} with ${task.title} needs ${sized(run, needed)}, so the job waits for ever.`,
    changes: isKey ? [configuration.set(key, percent > 0 && percent < 100 ? percent : 100)] : [],
    advice: isKey ? undefined : `Raise <${key}> to at least ${needed.mb} mb, ${needed.vcores} vcores.`,
  };
};

const noMasterStarts: Rule = (run) => {
  const { cluster, queue, room, master } = run;
  const { count, limitedBy } = room.jobs(amountOf(master));
  if (count > 0 || limitedBy !== "AM share") return undefined;
  const sizeMb =
    room.forMasters.vcores < master.grantedVcores ? undefined : fittingMb(cluster, master, room.forMasters.mb);
  const share = Math.max(amountOf(master).mb / queue.most.mb, master.grantedVcores / queue.most.vcores);
  return {
    code: "am-share",
    severity: "error",
    subject: master.name,
    at: queue.masterShare.at,
    message: `${opening(master)} is granted ${sized(run, amountOf(master))}, and maxAMShare lets AMs have ${sized(run, room.forMasters)} of the ${sized(run, queue.most)} in ${queue.path}, so the job stays in ACCEPTED.`,
    changes: sizeMb ? master.resize(sizeMb) : [],
    advice: `${sizeMb ? "Or set" : "Set"} the queue's <maxAMShare> to ${Math.ceil(100 * share) / 100} in the allocation file.`,
  };
};

/** Only where a second job would have room to run, so that a larger share is a gain. */
const oneMasterStarts: Rule = (run) => {
  const { configuration, cluster, queue, room, master, task } = run;
  const { masterShare } = queue;
  if (cluster.scheduler.value === "fair" || masterShare.assumed || room.jobs(amountOf(master)).count !== 1)
    return undefined;
  const jobsWith = (value: number): number =>
    new QueueRoom(configuration, cluster, { ...queue, masterShare: { ...masterShare, value } }).jobs(amountOf(master))
      .count;
  const wanted = range(1, 10)
    .map((tenths) => tenths / 10)
    .find((share) => jobsWith(share) >= 2);
  if (wanted === undefined || room.fitting(queue.most, amountOf(task), times(amountOf(master), jobsWith(wanted))) === 0)
    return undefined;
  return {
    code: "am-share",
    severity: "note",
    subject: master.name,
    gain: true,
    at: masterShare.at,
    message: `AMs may hold ${sized(run, room.forMasters)} of the ${sized(run, queue.most)} in ${queue.path}, and ${master.title} takes ${sized(run, amountOf(master))}, so a second job waits in ACCEPTED until the first ends.`,
    changes: [configuration.set(masterShare.key ?? "", wanted)],
  };
};

const userLimit: Rule = (run) => {
  const { configuration, queue, room, master, held } = run;
  const { userFactor, most, guaranteed, path } = queue;
  if (!userFactor || userFactor.assumed || held.limitedBy !== "user limit") return undefined;
  const factor = Math.ceil(
    Math.max(most.mb / guaranteed.mb, guaranteed.vcores ? most.vcores / guaranteed.vcores : 0) - 1e-6,
  );
  const limit = `One user may hold ${sized(run, room.forUser)} of the ${sized(run, most)} that ${path} may grow to, as its user-limit-factor is ${userFactor.value} (${userFactor.source})`;
  const common = { code: "user-limit", at: userFactor.at, changes: [configuration.set(userFactor.key ?? "", factor)] };
  if (held.count === 0) {
    const message = `${limit}. ${opening(master)} alone takes more, so the job gets no task and waits for ever.`;
    return { ...common, severity: "error", subject: master.name, message };
  }
  if (userFactor.value !== 1 || 2 * room.forUser.mb > most.mb) return undefined;
  const message = `${limit}. The rest stays idle even when no one else has work.`;
  return {
    ...common,
    severity: "note",
    subject: path,
    gain: true,
    message,
    advice: "Leave it if the queue is meant to hold users back.",
  };
};

const fewerExecutors: Rule = ({ queue, task, held }) => {
  const { count, configuration } = task;
  if (!count || count.assumed || held.count === 0 || count.value <= held.count) return undefined;
  const cause = held.limitedBy === "room" ? `${queue.path} has room for` : `the user limit of ${queue.path} allows`;
  return {
    code: "fewer-executors",
    severity: "warning",
    subject: task.name,
    at: count.at,
    message: `The job asks for ${count.value} executors (${count.source}), and ${cause} ${held.count} beside its AM. It runs with those, and keeps asking.`,
    changes: [configuration.set(count.key ?? "", held.count)],
    advice: "Or make each executor smaller.",
  };
};

/** Each needs the size of the whole cluster. */
const RULES = {
  starting: [tooSmall, noMasterStarts, userLimit],
  sharing: [oneMasterStarts, fewerExecutors],
} satisfies Record<string, Rule[]>;

function runsOf(scene: Scene): Run[] {
  const { configuration, cluster, queues } = scene;
  if (configuration.installation.nodes === undefined || queues === undefined) return [];
  return grantedJobs(scene).flatMap((job) => {
    const { queue } = job.master.placement;
    if (queue === undefined || queue.lacks || queue.closed) return [];
    const room = new QueueRoom(configuration, cluster, queue);
    const counts = job.tasks.map((task) => ({ task, held: room.tasks(amountOf(job.master), amountOf(task)) }));
    const hardest = firstBy(counts, ({ held }) => held.count, [({ task }) => amountOf(task).mb, "desc"]);
    return hardest ? [{ ...scene, ...job, queue, room, ...hardest }] : [];
  });
}

function distinct(problems: readonly Problem[]): Problem[] {
  return uniqueBy(problems, ({ code, subject }) => `${code} ${subject}`);
}

export function rejections({ workloads }: Scene): Problem[] {
  return distinct(workloads.flatMap(({ containers: [first] }) => (first ? rejection(first) : [])));
}

export function queueProblems(scene: Scene, stage: keyof typeof RULES): Problem[] {
  return distinct(runsOf(scene).flatMap((run) => RULES[stage].flatMap((rule) => rule(run) ?? [])));
}
