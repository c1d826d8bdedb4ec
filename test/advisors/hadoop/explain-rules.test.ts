import { expect, test } from "vitest";
import { explain, id } from "./explain-support.js";

const trace = (error: string, ...frames: string[]) =>
  `java.lang.OutOfMemoryError: ${error}\n${frames.map((frame) => `\tat org.apache.${frame}(A.java:1)\n`).join("")}`;
const heap = (...frames: string[]) => trace("Java heap space", ...frames);
const TASK = "hadoop.mapred.YarnChild.main";
const HIVE = ["hadoop.hive.ql.exec.tez.TezProcessor.run", "tez.runtime.task.TezTaskRunner2.run"];
const EXECUTOR = "spark.executor.Executor$TaskRunner.run";
const FLINK_TASK = "flink.runtime.taskmanager.Task.run";

test.each([
  [
    heap("hadoop.mapreduce.task.reduce.InMemoryMapOutput.<init>"),
    "shuffle-buffer-exhausted",
    /^Set mapreduce.reduce.shuffle.input.buffer.percent=0.4 (?!.*Xmx)/,
  ],
  [
    heap("tez.runtime.library.common.shuffle.orderedgrouped.MapOutput.createMemoryMapOutput"),
    "shuffle-buffer-exhausted",
    /tez.runtime.shuffle.fetch.buffer.percent/,
  ],
  [
    heap("hadoop.mapred.MapTask$MapOutputBuffer.init", TASK),
    "sort-buffer-too-large",
    /mapreduce.task.io.sort.mb.*mapreduce.map.java.opts/,
  ],
  [
    heap("hadoop.mapred.MapTask$MapOutputBuffer.init", "hadoop.mapred.LocalJobRunner$Job.run"),
    "sort-buffer-too-large",
    /HADOOP_CLIENT_OPTS/,
  ],
  [
    heap("tez.runtime.library.common.sort.impl.PipelinedSorter.<init>", ...HIVE),
    "sort-buffer-too-large",
    /tez.runtime.io.sort.mb.*hive.tez.java.opts/,
  ],
  [heap("hadoop.hive.ql.exec.tez.HashTableLoader.load", ...HIVE), "join-too-large", /noconditionaltask.size/],
  [heap("hadoop.mapred.ReduceTask.run", TASK), "heap-exhausted", /^Raise the -Xmx in mapreduce.reduce.java.opts/],
  [
    heap("hadoop.mapreduce.v2.app.job.impl.JobImpl.init"),
    "heap-exhausted",
    /^Raise the -Xmx in yarn.app.mapreduce.am.command-opts/,
  ],
  [
    heap("hadoop.hive.ql.exec.tez.HiveSplitGenerator.initialize"),
    "heap-exhausted",
    /^Raise the -Xmx in tez.am.launch.cmd-opts/,
  ],
  [`Lost task 1.0 in stage 2.0 (TID 3) (w1 executor 2): ${heap()}`, "heap-exhausted", /^Raise spark.executor.memory/],
  [
    `Lost task 1.0 in stage 2.0 (TID 3) (w1 executor driver): ${heap(EXECUTOR)}`,
    "heap-exhausted",
    /^Raise spark.driver.memory/,
  ],
  [heap("spark.sql.Dataset.collect"), "heap-exhausted", /^Raise spark.driver.memory/],
  [
    `Container: ${id(1)} on w1_8041\nINFO SparkContext: up\n${heap("spark.util.Utils.copy")}Container: ${id(2)} on w2_8041\n`,
    "heap-exhausted",
    /spark.driver.memory(?!.*executor)/s,
  ],
  [heap("hadoop.hdfs.server.namenode.FSImage.load"), "heap-exhausted", /NAMENODE_OPTS/],
  [
    `Error: failed\n\tat org.apache.hadoop.mapred.MapTask.run(A.java:1)\nCaused by: ${heap()}`,
    "heap-exhausted",
    /^Raise the -Xmx in mapreduce.map.java.opts/,
  ],
  [
    trace("Direct buffer memory", EXECUTOR),
    "direct-memory-exhausted",
    /MaxDirectMemorySize in spark.executor.extraJavaOptions, and spark.executor.memoryOverhead/,
  ],
  [
    trace("Cannot reserve 9 bytes of direct buffer memory", FLINK_TASK),
    "direct-memory-exhausted",
    /^Raise taskmanager.memory.task.off-heap.size/,
  ],
  [
    "io.netty.util.internal.OutOfDirectMemoryError: failed to allocate 16 byte(s) of direct memory",
    "direct-memory-exhausted",
    /MaxDirectMemorySize/,
  ],
  [trace("Metaspace", FLINK_TASK), "metaspace-exhausted", /taskmanager.memory.jvm-metaspace.size/],
  [trace("unable to create new native thread", EXECUTOR), "threads-exhausted", /ulimit -u/],
  [trace("Requested array size exceeds VM limit", EXECUTOR), "array-too-large", /Split/],
  [trace("Not enough memory to build and broadcast the table"), "join-too-large", /autoBroadcastJoinThreshold/],
  [
    "results of 9 tasks (1.2 GiB) is bigger than spark.driver.maxResultSize (1024.0 MiB)",
    "result-too-large",
    /maxResultSize/,
  ],
  [
    "Insufficient number of network buffers: required 9, but only 2 available",
    "network-buffers-exhausted",
    /network.min/,
  ],
  ["User's AM resource limit exceeded.", "am-limit", /user-limit-factor/],
  ["(Resource request: <memory:2048, vCores:1> exceeds maximum AM resource allowed).", "am-limit", /maxAMShare/],
  ["Skipping AM assignment as cluster resource is empty.", "no-nodes", /yarn node -list/],
  [
    "Application is Activated, waiting for resources. Queue's Absolute used capacity = 40.0 % ; Queue's Absolute max capacity = 40.0 % ;",
    "queue-full",
    /maximum-capacity/,
  ],
  ["Initial job has not accepted any resources; check your cluster UI", "no-executors", /spark.executor.memory/],
  ["NoResourceAvailableException: Could not acquire the minimum required resources.", "no-executors", /parallelism/],
  [
    "Queue root.a already has 50 applications, cannot accept submission of application",
    "queue-refused",
    /maximum-applications/,
  ],
  ["submitted by user a to unknown queue: etl", "queue-refused", /spark.yarn.queue/],
  [
    "The number of requested virtual cores per node 9 exceeds the maximum number of virtual cores 4",
    "request-refused",
    /^Set yarn.containers.vcores=4 in flink/,
  ],
  [
    "w1 doesn't satisfy minimum allocations, Sending SHUTDOWN signal to the NodeManager.",
    "node-below-minimum",
    /memory-mb.*minimum-allocation-mb/,
  ],
  [
    "w1 doesn't satisfy minimum allocations, Sending SHUTDOWN signal. Node capabilities are <memory:4096, vCores:1>; minimums are 1024mb and 2 vcores",
    "node-below-minimum",
    /^Set yarn.nodemanager.resource.cpu-vcores=2 in/,
  ],
  [
    "Invalid resource scheduler memory allocation configuration, yarn.scheduler.minimum-allocation-mb=1024, yarn.scheduler.maximum-allocation-mb=512, min",
    "bad-allocation-limits",
    /minimum-allocation-mb=512/,
  ],
  ["Illegal capacity of 1.1 for children of queue root", "bad-queues", /add up to 100/],
  ["Queue configuration missing child queue names for root", "bad-queues", /root.queues=default/],
  ["Directory /a error, used space above threshold of 90.0%, removing", "node-unhealthy", /max-disk-utilization/],
  ["The auxService:mapreduce_shuffle does not exist", "missing-shuffle-service", /Add mapreduce_shuffle/],
  [
    "attempt_17_0001_m_000001_0 failed\nInvalid maximum heap size: -Xmx1.5g",
    "bad-jvm-option",
    /mapreduce.map.java.opts/,
  ],
  ["Could not reserve enough space for 2097152KB object heap", "node-out-of-memory", /Lower the heap/],
  ["Executor memory 268435456 must be at least 471859200.", "spark-heap-too-small", /spark.executor.memory=1024m/],
  ['Invalid "mapreduce.task.io.sort.mb": 4096', "sort-buffer-too-large", /sort.mb=100/],
  ["kernel: Memory cgroup out of memory: Killed process 7 (java)", "cgroup-kill", /beside its heap/],
  [
    `Lost executor 3: Container from a bad node: ${id(4)} on host: w1. Exit status: 137.\nContainer exited with a non-zero exit code 137.`,
    "exit-137",
    /spark.executor.memoryOverhead/,
  ],
  [
    "AM Container for appattempt_17_0001_000002 exited with  exitCode: 13\nfinal status: FAILED",
    "exit-13",
    /local master/,
  ],
  [
    "Task Id : attempt_17_0001_m_000000_0, Status : FAILED\nError: GC overhead limit exceeded",
    "heap-exhausted",
    /^Raise the -Xmx in mapreduce.map/,
  ],
  [
    "Task ID:\n  task_17_0001_r_000001\n\nURL:\n  x\n-----\nDiagnostic Messages for this Task:\nError: Java heap space",
    "heap-exhausted",
    /^Raise the -Xmx in mapreduce.reduce/,
  ],
  [
    `Error: error in shuffle in fetcher#2\n\tat a.B.run(B.java:1)\nCaused by: ${heap()}`,
    "shuffle-buffer-exhausted",
    /buffer.percent/,
  ],
  [
    "FAILED: Execution Error, return code 3 from org.apache.hadoop.hive.ql.exec.mr.MapredLocalTask",
    "join-too-large",
    /auto.convert.join/,
  ],
  [
    "The required REDUCE capability is more than the supported. reduceResourceRequest: <memory:4096, vCores:1> maxContainerCapability:<memory:2048, vCores:4>",
    "request-refused",
    /^Set mapreduce.reduce.memory.mb=2048/,
  ],
  ["Requesting a new application from cluster with 0 NodeManagers", "no-nodes", /yarn node -list/],
  ["Unrecognized VM option 'UseConcMarkSweepGC'", "bad-jvm-option", /newer Java/],
  [
    "SparkException: Not enough memory to build and broadcast the table",
    "join-too-large",
    /autoBroadcastJoinThreshold/,
  ],
  ["Lost executor 1 on w1: Executor heartbeat timed out after 150000 ms", "executor-silent", /spark.executor.memory/],
  [
    "Illegal capacity of -1.0 for node-label=gpu in queue=root.a, valid",
    "bad-queues",
    /root.a.accessible-node-labels.gpu.capacity/,
  ],
  ["exit code 127", "exit-127", /JAVA_HOME/],
  ["INFO Client: final status: FAILED", "job-failed", /yarn logs/],
])("%j is %s", async (text, code, fix) => {
  expect(await explain(text)).toMatchObject([{ code, severity: "error", count: 1, fix: expect.stringMatching(fix) }]);
});

test.each([
  `java -XX:OnOutOfMemoryError='kill %p' -XX:+HeapDumpOnOutOfMemoryError -XX:+ExitOnOutOfMemoryError`,
  `${"The build goes on. ".repeat(10)}\nProcess finished with exit code 1`,
  `Completed container ${id(2)} (state: COMPLETE, exit status: 0)`,
  "Application report for application_17_0001 (state: ACCEPTED)\nApplication is Activated, waiting for resources\nApplication report for application_17_0001 (state: RUNNING)",
  "AM container is launched, waiting for AM container to Register with RM\nApplication report for application_17_0001 (state: RUNNING)",
  "INFO RMContainerAllocator: mapResourceRequest:<memory:1024, vCores:1>",
  "INFO RMCommunicator: maxContainerCapability: <memory:8192, vCores:4>",
])("%j is nothing", async (text) => {
  expect(await explain(text)).toEqual([]);
});

test("a wait is an error only for the job that never went on", async () => {
  const report = (number: number, state: string) =>
    `Application report for application_17_000${number} (state: ${state})\n`;
  const wait = (number: number) => `${report(number, "ACCEPTED")}\tdiagnostics: User's AM resource limit exceeded.\n`;
  const findings = await explain(wait(1) + wait(2) + wait(2) + report(1, "RUNNING"));
  expect(findings).toMatchObject([
    { severity: "error", count: 1, at: { line: 4 } },
    { severity: "note", count: 1, at: { line: 2 } },
  ]);
  expect(await explain("Initial job has not accepted any resources\nRegistered executor 1")).toMatchObject([
    { severity: "note" },
  ]);
});

test("one ending is one count, and a different code beside it is another", async () => {
  const text = `AM Container for appattempt_17_0001_000001 exited with exitCode: 13\nContainer id: ${id(1)}\nExit code: 13\nContainer exited with a non-zero exit code 13\nContainer exited with a non-zero exit code 127`;
  expect((await explain(text)).map(({ code, count }) => [code, count])).toEqual([
    ["exit-127", 1],
    ["exit-13", 1],
  ]);
});

test("an exit code gives way to its cause, and to YARN's own status", async () => {
  const summary = async (text: string) => (await explain(text)).map(({ severity, code }) => `${severity} ${code}`);
  expect(
    await summary("Container exited with a non-zero exit code 1.\nToo small maximum heap\nfinal status: FAILED"),
  ).toEqual(["error bad-jvm-option", "note exit-1"]);
  expect(
    await summary("Container killed by the ApplicationMaster.\nContainer killed on request. Exit code is 143"),
  ).toEqual(["note exit-minus-105"]);
  expect(await summary(`${id(2)}. Exit status: -100. Diagnostics: Container released on a *lost* node`)).toEqual([
    "warning exit-minus-100",
  ]);
});
