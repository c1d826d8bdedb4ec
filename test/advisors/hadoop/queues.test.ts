import { describe, expect, test } from "vitest";
import { KEY, SCHEDULER_CLASSES } from "../../../src/advisors/hadoop/yarn/keys.js";
import { check, checkFolder, folderWith, queues, site, valuesOf } from "./support.js";

const ROOT = "yarn.scheduler.capacity.root";
const QUEUE = "mapreduce.job.queuename";
const DOMINANT = { [KEY.calculator]: "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator" };
/** Ten such nodes have 102400 MB. The AM is granted 2048 and a task 1024. */
const NODE = { [KEY.node]: 10240 };
const onTen = (settings, options = {}) => check({ ...NODE, ...settings }, { nodes: 10, hadoop: "3.4.1", ...options });
const two = (own, other = 100 - own.capacity) => queues({ default: own, etl: { capacity: other } });

describe("the Capacity scheduler does not start with", () => {
  test.each([
    ["no queue", { [KEY.masterShare]: 0.5 }, { [`${ROOT}.queues`]: "default", [`${ROOT}.default.capacity`]: "100" }],
    [
      "a sum above 100",
      two({ capacity: 100 }, 25),
      { [`${ROOT}.default.capacity`]: "80", [`${ROOT}.etl.capacity`]: "20" },
    ],
    ["a queue with no capacity", queues({ default: { capacity: 70 }, etl: {} }), { [`${ROOT}.etl.capacity`]: "30" }],
    [
      "a queue left off the list",
      { ...two({ capacity: 70 }), [`${ROOT}.queues`]: "default" },
      { [`${ROOT}.queues`]: "default,etl" },
    ],
    [
      "containers above the cluster's",
      two({ capacity: 50, "maximum-allocation": "memory=16Gi" }),
      { [`${ROOT}.default.maximum-allocation`]: undefined },
    ],
    ["weights beside percentages", two({ capacity: "2w" }, 50), {}],
  ])("%s", (_, settings, values) => {
    const [error] = check(settings, { hadoop: "3.4.1" }).errors;
    expect([error.code, valuesOf(error)]).toEqual(["bad-queues", values]);
  });

  test.each([
    ["weights", two({ capacity: "2w" }, "1w"), "3.3.6", "3.4.1"],
    ["absolute sizes", two({ capacity: "[memory=4096,vcores=4]" }, "[memory=4Gi,vcores=4]"), "2.7", "3.1"],
    ["a capacity above its maximum", two({ capacity: 80, "maximum-capacity": 60 }), "2.7", "3.4.1"],
    [
      "two leaves of one name",
      queues({
        default: { capacity: 50 },
        a: { capacity: 25 },
        b: { capacity: 25 },
        "a.x": { capacity: 100 },
        "b.x": { capacity: 100 },
      }),
      "3.2",
      "3.3",
    ],
  ])("%s, in an older Hadoop", (_, settings, older, newer) => {
    const codes = (hadoop) => [...new Set(check(settings, { hadoop }).errors.map(({ code }) => code))];
    expect([codes(older), codes(newer)]).toEqual([["bad-queues"], []]);
  });
});

test.each([
  ["a queue that is not there", { ...two({ capacity: 50 }), [QUEUE]: "elt" }, { [QUEUE]: "etl" }],
  ["no default queue", queues({ etl: { capacity: 100 } }), { [QUEUE]: "etl" }],
  ["a parent", queues({ default: { capacity: 100 }, "default.a": { capacity: 100 } }), { [QUEUE]: "a" }],
  ["a stopped queue", two({ capacity: 50, state: "stopped" }), { [`${ROOT}.default.state`]: "RUNNING" }],
  ["a capacity of 0", two({ capacity: 0 }), { [`${ROOT}.default.maximum-applications`]: "10000" }],
])("a job is rejected for %s", (_, settings, values) => {
  expect(check(settings).errors.map((error) => [error.code, valuesOf(error)])).toEqual([["queue-refuses", values]]);
});

describe("how many jobs run", () => {
  const counts = ({ queues: [{ jobs, jobsOfOneUser, tasksOfOneJob }] }) =>
    [jobs, jobsOfOneUser, tasksOfOneJob].map(({ count, limitedBy }) => `${count} ${limitedBy}`);

  test.each([
    [{}, "5 AM share", "5 AM share", "98 room"],
    // A user's AMs get a tenth of 20480, and a user takes containers until past 20480.
    [two({ capacity: 20 }), "5 AM share", "1 user limit", "19 user limit"],
    [two({ capacity: 20, "user-limit-factor": 2 }), "5 AM share", "2 user limit", "39 user limit"],
    [two({ capacity: 20, "user-limit-factor": -1, "maximum-capacity": 40 }), "2 AM share", "1 user limit", "38 room"],
    [two({ capacity: "1w", "max-parallel-apps": 3 }, "4w"), "3 job limit", "1 user limit", "19 user limit"],
    [{ ...two({ capacity: 100 }), ...DOMINANT, [KEY.nodeVcores]: 2 }, "2 AM share", "2 AM share", "19 room"],
  ])("under Capacity with %j", (settings, ...expected) => {
    expect(counts(onTen(settings))).toEqual(expected);
  });

  const fair = (allocations: string, settings = {}) =>
    checkFolder(
      folderWith({
        "yarn-site.xml": site({ ...NODE, [KEY.scheduler]: SCHEDULER_CLASSES.fair, [QUEUE]: "etl", ...settings }),
        "fair-scheduler.xml": `<allocations>${allocations}</allocations>`,
      }),
      { nodes: 10 },
    );
  const etl = (name: string, value: string) => `<queue name="etl"><${name}>${value}</${name}></queue>`;

  test.each([
    ["", "25 AM share", "25 AM share", "79 room"],
    [etl("maxResources", "20480 mb, 40 vcores"), "5 AM share", "5 AM share", "18 room"],
    [etl("maxResources", "memory-mb=20%, vcores=50%"), "5 AM share", "5 AM share", "18 room"],
    [
      `${etl("maxRunningApps", "7")}<userMaxAppsDefault>2</userMaxAppsDefault>`,
      "7 job limit",
      "2 user limit",
      "79 room",
    ],
  ])("under Fair with %j", (allocations, ...expected) => {
    expect(counts(fair(allocations))).toEqual(expected);
  });

  test.each([
    [etl("maxResources", "8 GB, 4 vcores"), "bad-queues"],
    [etl("maxResources", "2048 mb, 4 vcores"), "queue-too-small"],
    [etl("maxAMShare", "0.01"), "am-share"],
    ['<queue name="etl"><queue name="a"/></queue>', "queue-refuses"],
  ])("under Fair, %j is the error %s", (allocations, code) => {
    expect(fair(allocations).errors[0].code).toBe(code);
  });

  test("under Fair, a job that names no queue goes to its user's, and not to root.default", () => {
    const small = '<queue name="default"><maxResources>1024 mb, 1 vcores</maxResources></queue>';
    const shared = { [QUEUE]: "default", "yarn.scheduler.fair.user-as-default-queue": false };
    expect([fair(small, { [QUEUE]: "default" }).errors, fair(small, shared).errors[0].code]).toEqual([
      [],
      "queue-too-small",
    ]);
  });
});

test.each([
  [
    "queue-too-small",
    "error",
    two({ capacity: 2, "maximum-capacity": 2 }),
    { [`${ROOT}.default.maximum-capacity`]: "3" },
  ],
  ["user-limit", "error", two({ capacity: 1 }), { [`${ROOT}.default.user-limit-factor`]: "100" }],
  ["user-limit", "note", two({ capacity: 25 }), { [`${ROOT}.default.user-limit-factor`]: "4" }],
  [
    "fewer-executors",
    "warning",
    { "spark.executor.memory": "5586m", "spark.executor.instances": 16 },
    { "spark.executor.instances": "10" },
  ],
])("%s is a finding of severity %s for %j", (code, severity, settings, values) => {
  const finding = onTen(settings).finding(code);
  expect([finding.severity, valuesOf(finding)]).toEqual([severity, values]);
});

test.each([6000, 4000])("a second job's wait is cured by its share, and not by the misspelt size of %i", (sizeMb) => {
  const settings = { ...two({ capacity: 100 }), "yarn.nodemanager.resource.menory-mb": sizeMb };
  const values = valuesOf(check(settings, { nodes: 1 }).finding("am-share"));
  expect(Object.keys(values)).toEqual([KEY.masterShare]);
  expect(check({ ...settings, ...values }, { nodes: 1 }).queues[0].jobs.count).toBe(2);
});

describe("where cores bind", () => {
  const settings = {
    ...two({ capacity: 100 }),
    ...DOMINANT,
    [KEY.node]: 20480,
    [KEY.nodeVcores]: 3,
    "spark.executor.memory": "2176m",
  };

  test("the idle memory is named, rounding is not blamed, and the fix gains containers", () => {
    const report = check(settings);
    const finding = report.finding("vcores-bind");
    expect([finding.message, report.finding("rounding-waste")]).toEqual([
      expect.stringContaining("9216 MB stay idle"),
      undefined,
    ]);
    const perNode = ({ container }) => container("spark-executor").perNode;
    expect([perNode(report), perNode(check({ ...settings, ...valuesOf(finding) }))]).toEqual([3, 6]);
  });

  test("an executor that takes every vcore never starts beside its AM", () => {
    const { errors } = check({ ...settings, "spark.executor.cores": 3 }, { nodes: 1 });
    expect(errors.map((error) => [error.code, valuesOf(error)["spark.executor.cores"]])).toEqual([
      ["am-leaves-no-room", "2"],
    ]);
  });
});
