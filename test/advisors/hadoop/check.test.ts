import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { KEY, SCHEDULER_CLASSES } from "../../../src/advisors/hadoop/yarn/keys.js";
import { check, checkFolder, folderWith, queues, site, valuesOf } from "./support.js";

const FAIR = { [KEY.scheduler]: SCHEDULER_CLASSES.fair };
const sizes = (report) =>
  report.containers.map(({ name, askedMb, grantedMb, heapMb }) => [name, askedMb, grantedMb, heapMb]);
const forAll = (...args) => fc.assert(fc.property(...args), { seed: 2, numRuns: 20 });

describe("stock configurations", () => {
  test.each([
    ["2.7", [1024, 1024, 200], [1024, 1024, 200]],
    ["3.3.6", [1024, 1024, 820], [1024, 1024, 820]],
    ["mapr", [1024, 1024, 900], [3072, 3072, 2560]],
  ])("%s has its own defaults, and no error", (hadoop, map, reduce) => {
    const report = check({}, { hadoop });
    expect(sizes(report)).toEqual([
      ["am", 1536, 2048, 1024],
      ["map", ...map],
      ["reduce", ...reduce],
    ]);
    expect(report.errors).toEqual([]);
  });

  test("Spark's and Tez's defaults draw no warning about their heaps", () => {
    const report = check({ "spark.executor.memory": "6g", "tez.queue.name": "default" });
    expect(report.findings.filter(({ code }) => code.startsWith("heap"))).toEqual([]);
  });
});

describe("an ask that no node can hold", () => {
  test("a node of 1285 MB cannot start the default AM", () => {
    const { errors, container } = check({ [KEY.node]: 1285 });
    expect(errors).toMatchObject([
      { code: "no-node-fits", message: expect.stringMatching(/1536 MB.*more than any node.*cannot start/) },
    ]);
    expect(container("am")).toMatchObject({ grantedMb: null, perNode: 0 });
  });

  test("any container is refused exactly when its ask passes the node or the maximum", () => {
    const keys = {
      am: "yarn.app.mapreduce.am.resource.mb",
      reduce: "mapreduce.reduce.memory.mb",
      "tez-task": "tez.task.resource.memory.mb",
    };
    const size = fc.integer({ min: 2048, max: 9000 });
    forAll(
      fc.constantFrom(...Object.keys(keys)),
      size,
      size,
      fc.constantFrom(0, 1),
      (name, nodeMb, maximumMb, overMb) => {
        const report = check({
          [KEY.node]: nodeMb,
          [KEY.maximum]: maximumMb,
          [keys[name]]: Math.min(nodeMb, maximumMb) + overMb,
        });
        expect(report.errors.filter(({ code }) => ["no-node-fits", "above-maximum"].includes(code))).toHaveLength(
          overMb,
        );
        expect(report.container(name).grantedMb).toBe(overMb ? null : Math.min(nodeMb, maximumMb));
      },
    );
  });

  test("a client's folder, which says nothing of the nodes, draws only a warning", () => {
    expect(check({ [KEY.maximum]: 65536, "mapreduce.map.memory.mb": 16384 }).finding("no-node-fits").severity).toBe(
      "warning",
    );
  });

  test("a queue's own maximum counts, under either scheduler", () => {
    const job = { "mapreduce.job.queuename": "etl", "mapreduce.map.memory.mb": 4096 };
    const tree = queues({ a: { capacity: 100, "maximum-allocation-mb": 2048 }, "a.etl": { capacity: 100 } });
    expect(check({ ...job, ...tree }).errors).toMatchObject([{ code: "above-maximum" }]);
    const allocations =
      '<allocations><queue name="etl">\n<maxContainerAllocation>2048 mb, 4 vcores</maxContainerAllocation></queue></allocations>';
    const fair = checkFolder(
      folderWith({ "yarn-site.xml": site({ ...FAIR, ...job }), "fair-scheduler.xml": allocations }),
    );
    expect(fair.errors).toMatchObject([{ message: expect.stringContaining("2048 MB, fair-scheduler.xml:2") }]);
  });
});

describe("Spark", () => {
  test("an executor of 1g asks for 1408, and 640m is the largest under a maximum of 1024", () => {
    const { errors } = check({ [KEY.maximum]: 1024, "spark.executor.memory": "1g" });
    expect(valuesOf(errors.find(({ message }) => /executor asks for 1408/.test(message)))).toEqual({
      "spark.executor.memory": "640m",
    });
  });

  test("the executor that is offered fits, and one megabyte more does not", () => {
    forAll(fc.integer({ min: 2, max: 60 }), (gigabytes) => {
      const limits = { [KEY.node]: 200_000, [KEY.maximum]: gigabytes * 1024 };
      const heapMb = Number.parseInt(
        valuesOf(check({ ...limits, "spark.executor.memory": "64g" }).errors[0])["spark.executor.memory"],
        10,
      );
      const granted = (sizeMb) =>
        check({ ...limits, "spark.executor.memory": `${sizeMb}m` }).container("spark-executor").grantedMb;
      expect([granted(heapMb), granted(heapMb + 1)]).toEqual([gigabytes * 1024, null]);
    });
  });

  test.each([
    [{ "spark.executor.memory": "4g" }, 4505],
    [{ "spark.executor.memory": "8GB" }, 9011],
    [{ "spark.yarn.executor.memoryOverhead": 100 }, 1124],
    [{ "spark.executor.memory": "4g", "spark.executor.memoryOverheadFactor": 0.25 }, 5120],
    [{ "spark.memory.offHeap.size": "1g" }, 1408],
    [
      {
        "spark.memory.offHeap.size": 2 ** 30,
        "spark.memory.offHeap.enabled": true,
        "spark.executor.pyspark.memory": "100m",
      },
      2532,
    ],
  ])("%j asks for %i", (settings, askedMb) => {
    expect(check(settings).container("spark-executor").askedMb).toBe(askedMb);
  });

  test("a driver too large for YARN is an error only in cluster mode", () => {
    expect(check({ "spark.driver.memory": "16g" }).finding("above-maximum").severity).toBe("warning");
    expect(
      check({ "spark.driver.memory": "16g", "spark.submit.deployMode": "cluster" }).finding("above-maximum").severity,
    ).toBe("error");
  });
});

describe("heaps", () => {
  test("-Xmx1000M in 1024 leaves 24 MB, and 820 would do", () => {
    const finding = check({
      "mapreduce.map.memory.mb": 1024,
      "mapreduce.map.java.opts": "-Xmx1000M -verbose:gc",
    }).finding("heap-near-container");
    expect(finding.message).toMatch(/leaves 24 MB.*expect a kill; 820 would do/);
    expect(valuesOf(finding)).toEqual({ "mapreduce.map.java.opts": "-verbose:gc -Xmx820m" });
  });

  test("in any container, a heap is judged by its share", () => {
    const keys = [
      ["yarn.app.mapreduce.am.resource.mb", "yarn.app.mapreduce.am.command-opts"],
      ["mapreduce.reduce.memory.mb", "mapreduce.reduce.java.opts"],
      ["tez.am.resource.memory.mb", "tez.am.launch.cmd-opts"],
      ["hive.tez.container.size", "hive.tez.java.opts"],
    ];
    const verdicts = [
      [1.2, "heap-above-container"],
      [0.97, "heap-near-container"],
      [0.8],
      [0.7],
      [0.4, "heap-far-below-container"],
    ];
    forAll(
      fc.constantFrom(...keys),
      fc.integer({ min: 1, max: 6 }),
      fc.constantFrom(...verdicts),
      ([size, options], gigabytes, [share, ...codes]) => {
        const { findings } = check({
          [size]: gigabytes * 1024,
          [options]: `-Xmx${Math.round(share * gigabytes * 1024)}m`,
        });
        expect(findings.map(({ code }) => code).filter((code) => code.startsWith("heap"))).toEqual(codes);
      },
    );
  });

  test.each([
    [{ "mapreduce.map.memory.mb": 512 }, 512, 410],
    [{ "mapreduce.map.memory.mb": 1536 }, 1536, 1229],
    [{ "mapreduce.map.memory.mb": 4096 }, 4096, 3277],
    [{ "mapreduce.map.memory.mb": 6400, "mapreduce.job.heap.memory-mb.ratio": 0.6 }, 6400, 3841],
    [{ "mapreduce.map.java.opts": "-Xmx900m" }, 1125, 900],
    [{ "mapred.child.java.opts": "-Xmx2560m" }, 3200, 2560],
    [{ "mapreduce.map.memory.mb": 1024, "mapreduce.map.resource.memory": "2Gi" }, 2048, 820],
  ])("Hadoop 3 reads %j as %i with a heap of %i", (settings, askedMb, heapMb) => {
    expect(check(settings, { hadoop: "3" }).container("map")).toMatchObject({ askedMb, heapMb });
  });

  test("Hive on Tez falls back on the map tasks' size and options", () => {
    const report = check({
      "hive.execution.engine": "tez",
      "mapreduce.map.memory.mb": 2048,
      "mapreduce.map.java.opts": "-Xmx1500m",
    });
    expect(report.container("hive-tez")).toMatchObject({ askedMb: 2048, heapMb: 1500 });
    expect(report.container("tez-task")).toMatchObject({ askedMb: 1024, heapMb: 819 });
  });
});

describe("rounding", () => {
  test.each([128, 256, 512])(
    "under Fair, a minimum and an ask of %i are granted 1024, and the increment is the key to change",
    (sizeMb) => {
      const report = check({ ...FAIR, [KEY.minimum]: sizeMb, "mapreduce.map.memory.mb": sizeMb, [KEY.sort]: 10 });
      expect(report.container("map")).toMatchObject({ grantedMb: 1024, lostMb: 1024 - sizeMb });
      expect(valuesOf(report.finding("rounding-waste"))).toEqual({ [KEY.increment]: String(sizeMb) });
    },
  );

  test("an ask just over a step is lowered to it", () => {
    expect(valuesOf(check({ "mapreduce.reduce.memory.mb": 4100 }).finding("rounding-waste"))).toEqual({
      "mapreduce.reduce.memory.mb": "4096",
    });
  });

  test("Hadoop 3's typed increment beats the older key", () => {
    expect(check({ ...FAIR, [KEY.increment]: 512, [KEY.typedIncrement]: "2 Gi" }).container("map").grantedMb).toBe(
      2048,
    );
  });
});

test.each([
  ["am-leaves-no-room", "warning", { [KEY.node]: 2560 }, {}],
  ["am-leaves-no-room", "error", { [KEY.node]: 2560 }, { nodes: 1 }],
  ["am-share", "note", {}, { nodes: 2 }],
  ["am-share", "error", { ...FAIR, [KEY.node]: 3072 }, { nodes: 1 }],
  ["sort-buffer-too-large", "error", { [KEY.sort]: 512 }, { hadoop: "2" }],
  ["sort-buffer-too-large", "error", { [KEY.sort]: 2048, "mapreduce.map.memory.mb": 8192 }, {}],
  ["sort-buffer-too-large", "warning", { "io.sort.mb": 600 }, {}],
  ["heap-unset", "warning", { "mapreduce.map.java.opts": "-server" }, { hadoop: "2" }],
  ["bad-jvm-option", "error", { "mapreduce.map.java.opts": "-Xmx1024" }, {}],
  ["bad-jvm-option", "error", { "mapreduce.map.java.opts": "-Xms2g -Xmx800m" }, {}],
  ["virtual-memory-check", "warning", {}, { hadoop: "2" }],
  ["limits-not-enforced", "warning", { [KEY.physicalCheck]: false }, { hadoop: "2" }],
  ["limits-not-enforced", "warning", {}, { hadoop: "3.3.6" }],
  ["limits-not-enforced", undefined, {}, { hadoop: "3.1" }],
  [
    "limits-not-enforced",
    undefined,
    { [KEY.physicalCheck]: false, "yarn.nodemanager.resource.memory.enabled": true },
    {},
  ],
  ["node-exceeds-ram", "error", {}, { physicalMb: 4096 }],
  ["node-near-ram", "warning", {}, { physicalMb: 8192 }],
  ["node-near-ram", undefined, { [KEY.node]: 57344 }, { physicalMb: 65536 }],
  ["node-below-minimum", "error", { [KEY.node]: 900 }, {}],
  ["bad-allocation-limits", "error", { [KEY.minimum]: 16384 }, {}],
  ["vcores-above-maximum", "error", { "mapreduce.map.cpu.vcores": 5 }, {}],
  ["maximum-above-node", "note", { [KEY.node]: 8192, [KEY.maximum]: 65536 }, {}],
  ["ignored-by-scheduler", "warning", { [KEY.increment]: 512 }, {}],
  ["ignored-by-scheduler", "warning", { ...FAIR, [KEY.masterShare]: 0.5 }, {}],
  ["ignored-by-scheduler", undefined, { ...FAIR, [KEY.masterShare]: 0.1 }, {}],
  ["ignored-key", "warning", { "tez.am.java.opts": "-Xmx4g" }, {}],
  ["bad-value", "error", { [KEY.scheduler]: "FairScheduler" }, {}],
  ["overrides-warden", "warning", { [KEY.node]: 40960 }, { hadoop: "mapr", wardenMb: 30039 }],
])("%s is a finding of severity %s for %j with %j", (code, severity, settings, options) => {
  expect(check(settings, options).finding(code)?.severity).toBe(severity);
});

test("a detected node size follows the RAM and the NodeManager's heap", () => {
  const files = {
    "yarn-site.xml": site({ "yarn.nodemanager.resource.detect-hardware-capabilities": true }),
    "yarn-env.sh": "export YARN_NODEMANAGER_HEAPSIZE=1000",
  };
  expect(checkFolder(folderWith(files), { physicalMb: 65536 }).nodeMb).toBe(50828);
  expect(checkFolder(folderWith(files)).nodeMb).toBeNull();
});

test("vcores limit a node's containers only where the scheduler counts them", () => {
  const node = { [KEY.node]: 40960, [KEY.nodeVcores]: 8 };
  expect([check(node).container("map").perNode, check({ ...node, ...FAIR }).container("map").perNode]).toEqual([40, 8]);
});
