import { shortPlaceText } from "../../../warden/conf/finding.js";
import { sparkProblems } from "./check-spark.js";
import type { Configuration } from "./configuration.js";
import { flinkProblems, flinkRequests } from "./flink-requests.js";
import { FLINK_FILE, SPARK_FILE, SPARK_SCRIPT } from "./keys.js";
import { mapReduceProblems, mapReduceRequests } from "./mapreduce.js";
import type { Problem } from "./problem.js";
import type { Request } from "./request.js";
import { sparkRequests } from "./spark.js";
import { ignoredTezKeys, tezRequests } from "./tez.js";

/** One kind of job: what it asks YARN for, and what its framework finds wrong before it asks. */
export interface Workload {
  readonly configuration: Configuration;
  readonly requests: readonly Request[];
  readonly problems: readonly Problem[];
}

interface Framework {
  /** The settings of each of its kinds of job; none where the input says nothing of it. */
  views(configuration: Configuration): Configuration[];
  requests(configuration: Configuration): Request[];
  problems(configuration: Configuration): Problem[];
}

/** MapReduce comes with Hadoop. It is left out only where the input is about other jobs, and holds no site file. */
function mapReduceViews(configuration: Configuration): Configuration[] {
  const { settings, homes, jobs } = configuration.installation;
  const isWhole = (name: string): boolean =>
    homes.has(name) && settings.has(name) && homes.get(name)?.platform !== "EMR";
  const others = jobs.size > 0 || settings.has(FLINK_FILE) || settings.has(SPARK_FILE);
  const used =
    !others || settings.has("mapred-site.xml") || ["yarn-site.xml", "core-site.xml", SPARK_FILE].some(isWhole);
  return used ? [configuration] : [];
}

/** Each command, or without any, a job that gives no option. */
function sparkViews(configuration: Configuration): Configuration[] {
  const { settings, jobs } = configuration.installation;
  if (jobs.size > 0) return [...jobs.keys()].map((job) => configuration.forJob(job));
  return settings.has(SPARK_FILE) || settings.get(SPARK_SCRIPT)?.length ? [configuration] : [];
}

const FRAMEWORKS: readonly Framework[] = [
  { views: mapReduceViews, requests: mapReduceRequests, problems: mapReduceProblems },
  { views: sparkViews, requests: sparkRequests, problems: sparkProblems },
  { views: (configuration) => [configuration], requests: tezRequests, problems: ignoredTezKeys },
  {
    views: (configuration) => (configuration.installation.settings.has(FLINK_FILE) ? [configuration] : []),
    requests: flinkRequests,
    problems: flinkProblems,
  },
];

/** A command that itself names another master asks YARN for nothing. */
function elsewhere(configuration: Configuration): Problem | undefined {
  const { job } = configuration;
  const { value, at, assumed } = configuration.text("spark.master");
  if (job === undefined || assumed || value.startsWith("yarn") || !configuration.winner("spark.master", [job]))
    return undefined;
  const message = `The job goes to ${value.split(/[:[]/, 1)[0]} and not to YARN, so its containers are not checked.`;
  return {
    code: "not-read",
    severity: "note",
    subject: job,
    at,
    message,
    advice: "Try it on YARN with --set spark.master=yarn.",
  };
}

/** Where there are several commands, a container's name says whose it is. */
function named({ installation, job = "" }: Configuration, request: Request): Request {
  const command = installation.jobs.get(job);
  if (command === undefined || installation.jobs.size === 1) return request;
  const place = job.slice(job.indexOf(shortPlaceText(command)));
  return { ...request, name: `${request.name} (${place})`, title: `${request.title} of ${place}` };
}

export function readWorkloads(whole: Configuration): Workload[] {
  return FRAMEWORKS.flatMap(({ views, requests, problems }) =>
    views(whole).map((configuration) => {
      const note = elsewhere(configuration);
      const own = note ? [] : requests(configuration).map((request) => named(configuration, request));
      return { configuration, requests: own, problems: [...problems(configuration), ...(note ? [note] : [])] };
    }),
  );
}
