import { expect, test } from "vitest";
import { KEY, SCHEDULER_CLASSES } from "../../../src/advisors/hadoop/yarn/keys.js";
import { check, checkFolder, folderWith, queues, site, valuesOf } from "./support.js";

const AM = "yarn.app.mapreduce.am.resource.mb";
const OPTIONS = "mapreduce.map.java.opts";
const OFF_HEAP = "spark.memory.offHeap.enabled";

test.each([
  [{ "spark.executor.memory": "449m" }, "heap-below-floor", { "spark.executor.memory": "640m" }],
  [{ "spark.driver.memory": "256m" }, "heap-below-floor", { "spark.driver.memory": "512m" }],
  [{ "spark.executor.memory": 1664 }, "bad-value", { "spark.executor.memory": "1664m" }],
  [{ "spark.driver.memory": "2gb" }, "bad-jvm-option", { "spark.driver.memory": "2048m" }],
  [{ "spark.executor.memoryOverhead": "" }, "bad-value", { "spark.executor.memoryOverhead": undefined }],
  [
    { "spark.executor.extraJavaOptions": "-Da=b -Xmx2g" },
    "job-refused",
    { "spark.executor.extraJavaOptions": "-Da=b" },
  ],
  [{ [OFF_HEAP]: true }, "job-refused", { [OFF_HEAP]: "false" }],
  [{ [OFF_HEAP]: "no" }, "bad-value", { [OFF_HEAP]: "false" }],
  [{ "spark.task.cpus": 2 }, "job-refused", { "spark.task.cpus": "1" }],
  [{ "spark.submit.deployMode": "Client" }, "bad-value", { "spark.submit.deployMode": "client" }],
  [{ [AM]: " 2048 " }, "bad-value", { [AM]: "2048" }],
  [
    { "mapreduce.map.resource.memory": 2048, "mapreduce.map.resource.memory-mb": 2048 },
    "job-refused",
    { "mapreduce.map.resource.memory": undefined },
  ],
  [{ [KEY.minimumVcores]: 0 }, "bad-allocation-limits", { [KEY.minimumVcores]: "1" }],
  [{ [KEY.nodeVcores]: 0 }, "node-below-minimum", { [KEY.nodeVcores]: "8" }],
])("%j does not start", (settings, code, values) => {
  expect(check(settings).errors.map((error) => [error.code, valuesOf(error)])).toMatchObject([[code, values]]);
});

test("spark-env.sh sizes the executors, and its line takes the fix", () => {
  const files = { "yarn-site.xml": site({ [KEY.maximum]: 2048 }), "spark-env.sh": "\nexport SPARK_EXECUTOR_MEMORY=2g" };
  expect(checkFolder(folderWith(files)).errors).toMatchObject([
    { code: "above-maximum", changes: [{ line: 2, key: "SPARK_EXECUTOR_MEMORY", value: "1664m" }] },
  ]);
});

test.each([
  [{ [OPTIONS]: "\n-Xmx2000m\n-Da=b\n" }, { askedMb: 1024, heapMb: 2000 }],
  [
    { [OPTIONS]: " ", "mapred.child.java.opts": "-Xmx2000m" },
    { askedMb: 1024, heapMb: 820 },
  ],
  [{ "mapreduce.map.resource.vcores": 3 }, { vcores: 3 }],
  [{ "yarn.resource-types.memory-mb.minimum-allocation": 2048 }, { grantedMb: 2048 }],
])("Hadoop 3 makes of %j a map task with %j", (settings, figures) => {
  expect(check(settings).container("map")).toMatchObject(figures);
});

test.each([
  "#HEAP#M",
  "@heap@m",
  "__HEAP__m",
  "%HEAP%",
  "&lt;heap size>",
  "{heap}m",
  "%(heap)sm",
  "HEAP_SIZEm",
  "{{ heap }}m",
])("-Xmx%s is a placeholder, and no fix touches it", (size) => {
  const { errors, findings, unknown } = check({ [OPTIONS]: `-Xmx${size.replace(" s", "_s")}`, [KEY.sort]: 100 });
  expect([errors.map(({ code }) => code), unknown]).toEqual([["unfilled-template"], [`the value of ${OPTIONS}`]]);
  expect(findings.flatMap(({ changes }) => changes).filter(({ key }) => key === OPTIONS)).toEqual([]);
});

test.each([
  [{}, undefined],
  [{ [KEY.node]: 2560 }, "the number of nodes"],
  [{ [KEY.sort]: 400 }, "the Hadoop version"],
  [{ [KEY.maximum]: "${elsewhere}" }, `the value of ${KEY.maximum}`],
  [{ [OPTIONS]: "-Xmx$HEAP" }, `the value of ${OPTIONS}`],
  [{ [OPTIONS]: "-Dhdp.version=${hdp.version} -Xmx800m" }, undefined],
  [{ [KEY.maximum]: 65536, "mapreduce.map.memory.mb": 16384 }, KEY.node],
  [{ "yarn.nodemanager.resource.detect-hardware-capabilities": true }, "--memory"],
  [{ "mapreduce.job.queuename": "etl" }, "the queue etl"],
  [{ ...queues({ etl: { capacity: 100 } }), "yarn.scheduler.capacity.queue-mappings": "g:etl:etl" }, "which queue"],
  [
    { [KEY.scheduler]: SCHEDULER_CLASSES.fair, "yarn.scheduler.fair.allocation.file": "/etc/pools.xml" },
    "allocation file",
  ],
])("with %j, what could turn a yes into a no is %s", (settings, lacking) => {
  const { errors, unknown } = check(settings);
  expect([errors, unknown]).toEqual([[], lacking ? [expect.stringContaining(lacking)] : []]);
});
