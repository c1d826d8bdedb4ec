import fc from "fast-check";
import { expect, test } from "vitest";
import { explain, id, valuesOf } from "./explain-support.js";

const row = (pid: number, name: string, residentMb: number, command: string) =>
  `\t|- ${pid} 100 100 100 (${name}) 50 9 3000000000 ${residentMb * 256} ${command}\n`;

function kill({
  number = 2,
  wording = "is running beyond physical memory limits",
  usage = "1.1 GB of 1 GB physical memory used; 2.0 GB of 2.1 GB virtual memory used",
  rows = "",
} = {}) {
  const dump = rows && `Dump of the process-tree for ${id(number)} :\n\t|- PID PPID PGRPID SESSID CMD_NAME\n${rows}`;
  return `Container [pid=100,containerID=${id(number)}] ${wording}. Current usage: ${usage}. Killing container.\n${dump}\nContainer killed on request. Exit code is 143\nContainer exited with a non-zero exit code 143\n`;
}

const reducer = (heap: string) =>
  row(100, "bash", 2, "/bin/bash -c java") +
  row(
    101,
    "java",
    1100,
    `/usr/bin/java -Xmx${heap} org.apache.hadoop.mapred.YarnChild 10.0.0.1 4000 attempt_17_0001_r_000000_0 2`,
  );

test.each([
  kill({
    wording: "is running beyond virtual memory limits",
    usage: "220.5 MB of 1 GB physical memory used; 2.8 GB of 2.1 GB virtual memory used",
  }),
  kill({
    wording: "is running 751619276B beyond the 'VIRTUAL' memory limit",
    usage: "220.5 MB of 1 GB physical memory used;\n2.8 GB of 2.1 GB virtual\nmemory used",
  }),
  "220.5 MB of 1 GB physical memory used; 2.8 GB of 2.1 GB virtual memory used",
  "2.8 GB of 2.1 GB virtual memory used",
])("the virtual check is not called a lack of memory: %j", async (text) => {
  const findings = await explain(text);
  expect(findings).toMatchObject([{ code: "virtual-memory-kill", grantedMb: 1024, count: 1 }]);
  expect(findings[0].message).toMatch(/not for a lack of memory.*grant was 1024 MB at ratio 2.1/);
  expect(valuesOf(findings[0])).toEqual({ "yarn.nodemanager.vmem-check-enabled": "false" });
});

test("the grant and the ratio are read back from any virtual kill", async () => {
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 16 }),
    fc.constantFrom(1, 2.1, 4),
    async (gigabytes, ratio) => {
      const usage = `100 MB of ${gigabytes} GB physical memory used; 99 GB of ${(gigabytes * ratio).toFixed(1)} GB virtual memory used`;
      const [finding] = await explain(kill({ wording: "is running beyond virtual memory limits", usage }));
      expect(finding.message).toContain(`grant was ${gigabytes * 1024} MB at ratio ${ratio}.`);
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 20 });
});

test.each([
  ["a heap that fills the container", reducer("1000m"), "java", { "mapreduce.reduce.java.opts": "-Xmx820m" }],
  [
    "native memory",
    reducer("700m"),
    "java",
    { "mapreduce.reduce.memory.mb": "1536", "mapreduce.reduce.java.opts": "-Xmx700m" },
  ],
  [
    "Python beside an executor",
    row(101, "java", 300, "java -Xmx640m org.apache.spark.executor.CoarseGrainedExecutorBackend") +
      row(102, "python3", 820, "python3 -m pyspark.daemon"),
    "python3",
    { "spark.executor.memoryOverhead": "896" },
  ],
])("a physical kill by %s names the process and its keys", async (_, rows, name, values) => {
  const wording = "is running 107374182B beyond the 'PHYSICAL' memory limit";
  for (const text of [
    kill({ rows }),
    kill({ rows, wording }).replaceAll("\n", "\r\n12:00 INFO - "),
    JSON.stringify(kill({ rows })),
  ]) {
    const findings = await explain(text);
    expect(findings).toMatchObject([{ code: "physical-memory-kill", process: { name }, container: id(2) }]);
    expect(valuesOf(findings[0])).toEqual(values);
  }
});

test("Spark's own wording is understood", async () => {
  const [finding] = await explain(
    "Container killed by YARN for exceeding memory limits. 5.6 GB of 5.5 GB physical memory used. Consider boosting",
  );
  expect(Object.keys(valuesOf(finding))).toEqual(["spark.executor.memoryOverhead"]);
});

test.each([
  [
    "requested memory > max configured, requestedMemory=4096, maxMemory=3072",
    { "yarn.scheduler.maximum-allocation-mb": "4096" },
  ],
  ["requestedVirtualCores=8, maxVirtualCores=4", { "yarn.scheduler.maximum-allocation-vcores": "8" }],
  [
    "Requested resource=<memory:1536, vCores:1>, maximum allowed allocation=<memory:1285, vCores:4>, which might be less than configured maximum allocation=<memory:8192, vCores:4>",
    { "yarn.nodemanager.resource.memory-mb": "1536" },
  ],
  [
    "REDUCE capability required is more than the supported max container capability in the cluster. reduceResourceRequest: <memory:8192, vCores:1> maxContainerCapability:<memory:4096, vCores:4>",
    { "mapreduce.reduce.memory.mb": "4096", "mapreduce.reduce.java.opts": "-Xmx3277m" },
  ],
  [
    "MAP capability required is more than the supported max. mapResourceReqt: 2048 maxContainerCapability:1024",
    { "mapreduce.map.memory.mb": "1024", "mapreduce.map.java.opts": "-Xmx820m" },
  ],
  [
    "Required executor memory (1024+384 MB) is above the max threshold (1024 MB) of this cluster!",
    { "spark.executor.memory": "640m" },
  ],
  [
    "Required executor memory (4096 MB), offHeap memory (0) MB, overhead (409 MB), and PySpark memory (0 MB) is above the max threshold (2048 MB)",
    { "spark.executor.memory": "1664m" },
  ],
])("the refusal %j is explained", async (text, values) => {
  const findings = await explain(text);
  expect([findings.map(({ code }) => code), valuesOf(findings[0])]).toEqual([["request-refused"], values]);
});

test("exit code 143 alone is no memory kill, and routine usage lines are nothing at all", async () => {
  expect(await explain("Container killed on request. Exit code is 143\n")).toMatchObject([
    { code: "exit-143", severity: "note" },
  ]);
  expect(
    await explain(
      `Memory usage of ProcessTree 7 for container-id ${id(2)}: 90 MB of 1 GB physical memory used; 2.8 GB of 2.1 GB virtual memory used\n`,
    ),
  ).toEqual([]);
});

test("a container counts once, however often it is reported", async () => {
  const status = (number: number) => `Container ${id(number)} completed, exitCode: -104\n`;
  const text =
    status(2) +
    kill() +
    kill({ rows: reducer("1000m") }) +
    kill({ number: 3, rows: reducer("1000m") }) +
    "\n".repeat(50) +
    `Exit code from ${id(3)} exit code 143`;
  expect(await explain(text)).toMatchObject([{ code: "physical-memory-kill", count: 2 }]);
});

test("where the chunks are cut changes nothing", async () => {
  const filler = "2024-01-01 INFO nothing to see here\n".repeat(8000);
  const text = [2, 3, 4, 5].map((number) => filler + kill({ number, rows: reducer("1000m") })).join("");
  const whole = await explain(text);
  expect(whole).toMatchObject([{ count: 4, at: { line: 8001 } }]);
  const property = fc.asyncProperty(fc.integer({ min: 500, max: 500_000 }), async (size) => {
    const chunks = Array.from({ length: Math.ceil(text.length / size) }, (_, at) =>
      text.slice(at * size, (at + 1) * size),
    );
    expect(await explain(...chunks)).toEqual(whole);
  });
  await fc.assert(property, { seed: 5, numRuns: 15 });
});

const ending = (number: number) => kill({ number, usage: "2.0 GB of 2 GB physical memory used" });
const rolesOf = (finding) => finding.alternatives?.map(({ role }) => role) ?? [finding.role];
const APPLICATION = "application_1700000000000_0001";

test.each([
  ["the first container", ending(1), ["am", "spark-driver", "spark-am", "tez-am", "flink-jobmanager"]],
  ["a later one", ending(2), ["map", "reduce", "spark-executor", "hive-tez", "tez-task", "flink-taskmanager"]],
  [
    "an AM with a later number",
    `AM Container for appattempt_1700000000000_0001_000001 exited with  exitCode: -104\nFor more, see the page.\nDiagnostics: ${ending(2)}INFO mapreduce.Job: Counters: 0`,
    ["am"],
  ],
  ["a MapReduce client's log", `INFO mapreduce.Job: Running job: job_1700000000000_0001\n\n\n\n\n${ending(1)}`, ["am"]],
  ["a task's id above", `Task Id : attempt_1700000000000_0001_r_000001_0, Status : FAILED\n${ending(5)}`, ["reduce"]],
  [
    "Spark's client",
    `Application report for ${APPLICATION} (state: FAILED)\n${ending(1)}`,
    ["spark-driver", "spark-am"],
  ],
  ["a stack below", `${ending(1)}\n\tat org.apache.spark.deploy.yarn.Client.run(Client.scala:1)`, ["spark-driver"]],
  ["client mode", `${ending(1)}ERROR YarnClientSchedulerBackend: YARN application has exited`, ["spark-am"]],
  ["a Tez session", `TezSession has already shutdown. ${ending(1)}`, ["tez-am"]],
  [
    "Hive's vertex",
    `Vertex failed, vertexName=Reducer 2, diagnostics=[TaskAttempt 0 failed, info=[${ending(4)}`,
    ["hive-tez"],
  ],
  [
    "a Tez vertex of another program",
    `Vertex failed, vertexName=scope-7, diagnostics=[TaskAttempt 0 failed, info=[${ending(4)}`,
    ["hive-tez", "tez-task"],
  ],
  ["Flink's client", `INFO YarnClusterDescriptor - Deploying\n\n\n\n\n${ending(1)}`, ["flink-jobmanager"]],
  ["Flink's JobManager", `Worker ${id(3)} is terminated. Diagnostics: ${ending(3)}`, ["flink-taskmanager"]],
])("what died is told by %s", async (_, text, roles) => {
  const findings = await explain(text);
  expect(findings.map(rolesOf)).toEqual([roles]);
  expect([findings[0].changes !== undefined, findings[0].unknown.includes("what ran there")]).toEqual([
    roles.length === 1,
    roles.length > 1,
  ]);
});

test("what a log says of one application is not held against another", async () => {
  const other = "Application report for application_1700000000000_0002 (state: RUNNING)\nINFO SparkContext: done\n";
  const [unknown] = await explain(other + ending(2));
  const [known] = await explain(`${other + ending(2)}INFO mapreduce.Job: Job job_1700000000000_0001 failed`);
  expect([rolesOf(unknown).length, rolesOf(known)]).toEqual([6, ["map", "reduce"]]);
});

test("sizes that the log gives elsewhere are used: Spark's heap, and the maximum", async () => {
  const [finding] = await explain(
    "Verifying our application has not requested more than the maximum memory capability of the cluster (2048 MB per container)\n" +
      "Will request 2 executor container(s), each with 1 core(s) and 1408 MB memory (including 384 MB of overhead)\n" +
      "Container killed by YARN for exceeding memory limits. 2.0 GB of 2 GB physical memory used.",
  );
  expect(valuesOf(finding)).toEqual({
    "spark.executor.memoryOverhead": "1536",
    "yarn.scheduler.maximum-allocation-mb": "2560",
  });
  expect(finding.needs).toEqual([{ key: "yarn.nodemanager.resource.memory-mb", atLeast: 2560 }]);
});

test("a Flink kill gives all the growth to the overhead", async () => {
  const command = "java -Xmx1664299798 -XX:MaxDirectMemorySize=493921243 org.apache.flink.yarn.YarnTaskExecutorRunner";
  const [finding] = await explain(
    kill({ usage: "4.0 GB of 4 GB physical memory used", rows: row(101, "java", 4100, command) }),
  );
  expect(valuesOf(finding)).toMatchObject({
    "taskmanager.memory.process.size": "5120m",
    "taskmanager.memory.jvm-overhead.min": "1433m",
  });
  expect(finding.unknown).toHaveLength(1);
});

test.each([
  ["(8192), overhead (3072 MB), and PySpark memory (0 MB)", 9216, { "spark.executor.memory": "6144m" }],
  [
    "(8192 MB), offHeap memory (1024) MB, overhead (819 MB), and PySpark memory (512 MB)",
    8192,
    { "spark.executor.memory": "5837m" },
  ],
  ["(10240+1024 MB)", 8192, { "spark.executor.memory": "7168m" }],
  ["(1024+384 MB)", 850, { "yarn.scheduler.maximum-allocation-mb": "1408" }],
])("every part of Spark's sum %s counts against %i", async (sum, maximum, values) => {
  const findings = await explain(
    `Required executor memory ${sum} is above the max threshold (${maximum} MB) of this cluster!`,
  );
  expect(findings.map(valuesOf)).toEqual([values]);
});

test.each([
  "Requested resource=&lt;memory:4096, vCores:1&gt;, maximum allowed allocation=&lt;memory:2048, vCores:4&gt;",
  "Requested resource=\\u003cmemory:4096, vCores:1\\u003e, maximum allowed allocation=\\u003cmemory:2048, vCores:4\\u003e",
  "Requested\r\nresource=<memory:4096,\r\n  vCores:1>, maximum allowed allocation=<memory:2048, vCores:4>",
])("a message that was escaped or wrapped reads the same: %j", async (text) => {
  expect((await explain(text)).map(valuesOf)).toEqual([{ "yarn.scheduler.maximum-allocation-mb": "4096" }]);
});

test("a dump that is cut after the shell still gives the heap, and blames no process", async () => {
  const [finding] = await explain(kill({ rows: row(100, "bash", 2, "/bin/bash -c java -Xmx700m MRAppMaster") }));
  expect([finding.process, valuesOf(finding)["yarn.app.mapreduce.am.command-opts"]]).toEqual([undefined, "-Xmx700m"]);
});

test("a Flink older than its memory model gets the key that it has", async () => {
  const command = "java -Xms700m -Xmx700m -XX:MaxDirectMemorySize=324m org.apache.flink.yarn.YarnTaskExecutorRunner";
  const [finding] = await explain(kill({ rows: row(101, "java", 1100, command) }));
  expect([finding.changes, finding.fix]).toEqual([undefined, expect.stringContaining("heap-cutoff-ratio")]);
});
