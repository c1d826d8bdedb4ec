import type { Row } from "../rule.js";

const code = "queue-refused";

export const QUEUE_REFUSALS: readonly Row[] = [
  {
    sign: /already has \d{1,9} applications/,
    figures: /^already has (?<count>\d+) applications(?<user> from user \S+)?,? cannot accept/,
    advice: ({ count, user }) => ({
      code,
      message: `The queue refused a job, as it holds its limit of ${count} running and waiting applications${user ? " for one user" : ""}.`,
      words:
        count === "0"
          ? "A queue's limit follows its capacity, so give it a capacity above 0, or its own maximum-applications, in capacity-scheduler.xml."
          : `Submit fewer at once, or raise yarn.scheduler.capacity.maximum-applications${user ? " or the queue's user-limit-factor" : ""}.`,
    }),
  },
  {
    sign: /is STOPPED\. Cannot accept/,
    advice: {
      code,
      message: "The queue refused a job, as it or a queue above it is stopped.",
      words: "Set yarn.scheduler.capacity.<queue>.state=RUNNING, and run `yarn rmadmin -refreshQueues`.",
    },
  },
  {
    sign: /to (?:unknown|non-leaf) queue/,
    figures: /^to (?<kind>\S+) queue ?: ?(?<queue>[\w.-]{0,100}\w)/,
    advice: ({ kind, queue }) => ({
      code,
      message: `The job was sent to the queue ${queue}, which ${kind === "unknown" ? "does not exist" : "has queues below it and takes no job itself"}.`,
      words:
        "Name one of the leaves that `mapred queue -list` shows, in mapreduce.job.queuename, spark.yarn.queue, tez.queue.name or Flink's yarn.application.queue.",
    }),
  },
  {
    sign: /cannot submit applications to queue|does not have permission to submit application_/,
    advice: {
      code,
      message: "The queue refused a job, as its user may not submit there.",
      words:
        "Use another queue, or add the user to its acl_submit_applications (aclSubmitApps under the Fair scheduler).",
    },
  },
];
