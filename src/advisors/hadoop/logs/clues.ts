import { FLINK, MAPREDUCE, MASTERS, narrowed, type Roles, SPARK, TEZ, WORKERS } from "./roles.js";

type Clue = readonly [sign: RegExp, roles: Roles];

const SPARK_DRIVERS: Roles = ["spark-driver", "spark-client"];

/** What one JVM was: main classes, ids, threads and frames. The first row that matches is the surest. */
const JVM_CLUES: readonly Clue[] = [
  [/executor driver\)|TID \d+, localhost\)/, ["spark-client"]],
  [/LocalJobRunner/, ["client"]],
  [/MapredLocalTask/, ["hive-server"]],
  [
    /ExecutorBackend|ExecutorLostFailure|Lost executor|Lost task \d|Executor\$TaskRunner|Executor task launch/,
    ["spark-executor"],
  ],
  [/YarnAllocator|Container marked as failed|Container from a bad node/, ["spark-executor"]],
  [/yarn\.ExecutorLauncher/, ["spark-am"]],
  [/deploy\.yarn\.ApplicationMaster|User class threw/, ["spark-driver"]],
  [/YarnTaskExecutorRunner|YarnTaskManager|Worker container_|Closing TaskExecutor connection/, ["flink-taskmanager"]],
  [/either job\(s\) require|either the job requires/, ["flink-taskmanager"]],
  [/Flink Master requires|Yarn\w+Cluster[eE]ntry[pP]oint|YarnApplicationMasterRunner/, ["flink-jobmanager"]],
  [
    /runtime\.taskmanager\.Task\b|TaskManager memory conf|TaskExecutorProcessUtils|taskmanager\.memory\./,
    ["flink-taskmanager"],
  ],
  [/JobManager memory conf|JobManagerProcessUtils|jobmanager\.memory\./, ["flink-jobmanager"]],
  [/AM Container for|RMAppManager\.(?:submit|validate)|Failed to submit application_/, MASTERS],
  [/DAGAppMaster|ROOT_INPUT_INIT_FAILURE|RootInputInitializer|HiveSplitGenerator/, ["tez-am"]],
  [
    /TezChild|TaskAttempt \d+ failed|TezTaskRunner|tez\.runtime\.|attempt_\d+_\d+_\d+_\d+_\d+_\d/,
    ["hive-tez", "tez-task"],
  ],
  [/(?:attempt|task)_\d+_\d+_m_|mapred\.MapTask/, ["map"]],
  [/(?:attempt|task)_\d+_\d+_r_|mapred\.ReduceTask|mapreduce\.task\.reduce\./, ["reduce"]],
  [/YarnChild/, ["map", "reduce"]],
  [/MRAppMaster|mapreduce\.v2\.app\./, ["am"]],
];

/** These run in many JVMs' stacks, or report on others, so they count only in the stack of the JVM that failed. */
const STACK_CLUES: readonly Clue[] = [
  [
    /dag-scheduler|task-result-getter|broadcast-exchange|BroadcastExchangeExec|py4j\.|deploy\.SparkSubmit/,
    SPARK_DRIVERS,
  ],
  [/Dataset\.collect|executeCollect|SparkContext\.<init>|spark\.scheduler\.(?:DAG|TaskSetManager)/, SPARK_DRIVERS],
  [/yarn\.server\.resourcemanager\./, ["resourcemanager"]],
  [/yarn\.server\.nodemanager\./, ["nodemanager"]],
  [/hdfs\.server\.namenode\./, ["namenode"]],
  [/hdfs\.server\.datanode\./, ["datanode"]],
  [/HiveServer2-|hive\.service\.|hive\.cli\.|hive\.ql\.Driver|HiveMetaStore\$/, ["hive-server"]],
  [/util\.RunJar|JobSubmitter|hive\.beeline/, ["client"]],
  [/org\.apache\.spark\./, SPARK],
  [/org\.apache\.flink\./, FLINK],
];

/** What kind of job it is, which holds for each of its containers wherever the log says so. */
export const JOB_CLUES: readonly Clue[] = [
  [
    /YarnClientSchedulerBackend|deploy-mode[ =]client|deployMode=client|yarn-client\b/,
    ["spark-am", "spark-executor", "spark-client"],
  ],
  [
    /YarnCluster(?:Scheduler|Application)|deploy-mode[ =]cluster|deployMode=cluster|yarn\.Client\.run\(/,
    ["spark-driver", "spark-executor"],
  ],
  [/Application report for|SparkContext|YarnAllocator|ExecutorBackend|Type\W{1,5}SPARK/, SPARK],
  [/ql\.exec\.tez\.|vertexName=(?:Map|Reducer) \d|Vertex=vertex_\w+ \[(?:Map|Reducer) \d/, ["tez-am", "hive-tez"]],
  [/TezClient|TezSession|DAGAppMaster|Type\W{1,5}TEZ/, TEZ],
  [
    /YarnClusterDescriptor|YarnTaskExecutorRunner|ActiveResourceManager|ClusterEntrypoint|Type\W{1,5}Apache Flink/,
    FLINK,
  ],
  [/mapreduce\.Job:|YARNRunner|MRAppMaster|Job = job_|Type\W{1,5}MAPREDUCE/, MAPREDUCE],
];

function byClues(roles: Roles, clues: readonly Clue[], text: string): Roles {
  return clues.reduce(
    (left, [sign, said]) => (left.length > 1 && sign.test(text) ? narrowed(left, said) : left),
    roles,
  );
}

/** By a command line, or a line that reports on a container. */
export function narrowedByText(roles: Roles, text: string): Roles {
  return byClues(byClues(roles, JVM_CLUES, text), JOB_CLUES, text);
}

/** By a message's own line, and then those above it, which may be about another job. */
export function narrowedByReport(roles: Roles, [own = "", ...above]: readonly string[]): Roles {
  return above.reduce((left, line) => byClues(left, JVM_CLUES, line), narrowedByText(roles, own));
}

export function narrowedByStack(roles: Roles, text: string): Roles {
  return byClues(byClues(byClues(roles, JVM_CLUES, text), STACK_CLUES, text), JOB_CLUES, text);
}

/** An attempt's first container is its AM. The AM has a later number only if a reservation took the first. */
export function rolesOfContainer(container: string | undefined): Roles | undefined {
  if (container === undefined) return undefined;
  return /_0*1$/.test(container) ? MASTERS : WORKERS;
}
