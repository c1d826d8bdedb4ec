import { rmSync } from "node:fs";
import { basename } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { KEY, SCHEDULER_CLASSES } from "../../../src/advisors/hadoop/yarn/keys.js";
import { scratchFolder } from "../../support/cli.js";
import { checkFolder, type Definition, filesOf, homeFileOf, writeFiles } from "./support.js";

const RUNS = Number(process.env.PROPERTY_RUNS ?? 60);

const size = fc.oneof(
  fc.constantFrom(256, 512, 682, 1024, 1285, 1536, 2048, 3072, 4096, 8192, 16384),
  fc.integer({ min: 200, max: 40_000 }),
);
const sloppySize = fc.oneof({ weight: 12, arbitrary: size }, fc.constantFrom("2g", "{{ size }}", "${nowhere}", "0"));
const options = fc.oneof(
  { weight: 6, arbitrary: size.map((mb) => `-Da=b -Xmx${mb}m`) },
  fc.constantFrom("-server", "-Xmx1.5g", "-Xms4g -Xmx1g", "-Xmx@HEAP@m"),
);
const sparkSize = fc.oneof({ weight: 8, arbitrary: size.map((mb) => `${mb}m`) }, fc.constant("1.5g"));
const step = fc.constantFrom(128, 256, 512, 682, 1024, 2048, 4096);
const vcores = fc.integer({ min: 1, max: 10 });
const percent = fc.constantFrom(0, 5, 30, 70, 100, "50%");
const ROOT = "yarn.scheduler.capacity.root";
const PLACEHOLDER = /\{\{|\$\{|@HEAP@/;

const VALUES = {
  [KEY.scheduler]: fc.constantFrom(SCHEDULER_CLASSES.fair, SCHEDULER_CLASSES.capacity),
  [KEY.node]: sloppySize,
  [KEY.minimum]: step,
  [KEY.increment]: step,
  [KEY.maximum]: sloppySize,
  [KEY.physicalCheck]: fc.boolean(),
  [KEY.virtualRatio]: fc.constantFrom(0.5, 1, 2.1, 5),
  [KEY.sort]: fc.integer({ min: 10, max: 2500 }),
  "yarn.scheduler.capacity.root.default.maximum-allocation-mb": size,
  "yarn.app.mapreduce.am.resource.mb": sloppySize,
  "yarn.app.mapreduce.am.command-opts": options,
  "mapreduce.map.memory.mb": sloppySize,
  "mapred.job.map.memory.mb": size,
  "mapreduce.map.memroy.mb": size,
  "mapreduce.map.java.opts": options,
  "mapreduce.map.cpu.vcores": vcores,
  "mapreduce.reduce.memory.mb": sloppySize,
  "mapreduce.reduce.java.opts": options,
  "mapred.child.java.opts": options,
  "spark.executor.memory": sparkSize,
  "spark.executor.memoryOverhead": fc.constantFrom(64, 512, 4096),
  "spark.driver.memory": sparkSize,
  "spark.submit.deployMode": fc.constantFrom("client", "cluster"),
  "tez.am.resource.memory.mb": size,
  "tez.task.resource.memory.mb": size,
  "tez.task.launch.cmd-opts": options,
  "tez.runtime.io.sort.mb": size,
  "hive.tez.container.size": size,
  "hive.tez.java.opts": options,
  [KEY.nodeVcores]: vcores,
  [KEY.minimumVcores]: fc.constantFrom(0, 1, 2),
  [KEY.calculator]: fc.constantFrom("org.apache.hadoop.yarn.util.resource.DominantResourceCalculator", "Dominant"),
  [KEY.masterShare]: fc.constantFrom(0.05, 0.3),
  [`${ROOT}.queues`]: fc.constantFrom("default", "default,etl", "etl"),
  [`${ROOT}.default.capacity`]: percent,
  [`${ROOT}.etl.capacity`]: percent,
  [`${ROOT}.default.maximum-capacity`]: percent,
  [`${ROOT}.default.user-limit-factor`]: fc.constantFrom(0.1, 1, 2),
  [`${ROOT}.default.state`]: fc.constantFrom("RUNNING", "STOPPED"),
  "spark.executor.cores": vcores,
  "spark.executor.instances": fc.constantFrom(0, 2, 50),
  "spark.task.cpus": vcores,
  "spark.memory.offHeap.enabled": fc.boolean(),
  "spark.memory.offHeap.size": sparkSize,
  "spark.executor.extraJavaOptions": options,
  "jobmanager.memory.process.size": sparkSize,
  "taskmanager.memory.process.size": sparkSize,
  "taskmanager.memory.flink.size": sparkSize,
  "taskmanager.memory.managed.fraction": fc.constantFrom(0, 0.4, 0.9),
  "taskmanager.numberOfTaskSlots": vcores,
};

const definition = fc.constantFrom(...Object.keys(VALUES)).chain((key) =>
  fc.record({
    key: fc.constant(key),
    value: VALUES[key],
    file: fc.oneof(
      { weight: 15, arbitrary: fc.constant(homeFileOf(key)) },
      fc.constantFrom("mapred-site.xml", "yarn-site.xml"),
    ),
  }),
);
const definitions = fc.array(definition, { maxLength: 18, size: "max" });
const machine = fc.record({
  hadoop: fc.constantFrom("2.7", "3.3.6", "mapr"),
  physicalMb: fc.constantFrom(undefined, 4096, 16_384, 65_536),
  nodes: fc.constantFrom(undefined, 1, 4),
});

/** Edits the files as a person would: at the line that a change names, and otherwise at the end of its file. */
function edited(before: Definition[], changes) {
  const lines = new Map<string, number>();
  const numbered = before.map((item) => ({
    ...item,
    line: lines.set(item.file, (lines.get(item.file) ?? 1) + 1).get(item.file),
  }));
  const isAt = (item) => (change) => basename(change.file) === item.file && change.line === item.line;
  const kept = numbered.flatMap((item) => {
    const here = changes.filter(isAt(item));
    const value = here.find((change) => change.value !== undefined)?.value;
    return value === undefined && here.length > 0 ? [] : [{ ...item, value: value ?? item.value }];
  });
  const added = new Map(
    changes
      .filter(({ line, value }) => line === undefined && value !== undefined)
      .map((change) => [change.key, change]),
  );
  return [...kept, ...[...added.values()].map((change) => ({ ...change, file: basename(change.file) }))];
}

const LEFT_AS_THEY_ARE = ["unfilled-template", "unresolved-reference"];

function checker() {
  const folder = scratchFolder();
  return (list: Definition[], options) => {
    rmSync(folder, { recursive: true });
    return checkFolder(writeFiles(folder, filesOf(list)), options);
  };
}

test("making every fix leaves no finding that keys can mend", () => {
  const check = checker();
  fc.assert(
    fc.property(definitions, machine, (list, options) => {
      const changes = check(list, options).findings.flatMap((finding) => finding.changes ?? []);
      const { findings } = check(edited(list, changes), options);
      expect(findings.filter(({ code }) => !LEFT_AS_THEY_ARE.includes(code)).map(({ message }) => message)).toEqual([]);
    }),
    { seed: 7, numRuns: RUNS },
  );
});

test("making one fix alone removes a finding of its kind, and adds no error", () => {
  const check = checker();
  const count = (findings, code) => findings.filter((finding) => finding.code === code).length;
  fc.assert(
    fc.property(definitions, machine, fc.nat(), (list, options, pick) => {
      const before = check(list, options);
      const mendable = before.findings.filter(({ changes }) => changes?.length);
      fc.pre(mendable.length > 0);
      const finding = mendable[pick % mendable.length];
      const after = check(edited(list, finding.changes), options);
      expect(after.findings.map(({ message }) => message)).not.toContain(finding.message);
      for (const { code } of after.errors)
        expect(count(after.errors, code), code).toBeLessThanOrEqual(count(before.errors, code));
    }),
    { seed: 8, numRuns: RUNS },
  );
});

test("no fix writes over a placeholder that counts", () => {
  const check = checker();
  fc.assert(
    fc.property(definitions, machine, (list, options) => {
      const { findings } = check(list, options);
      const open = findings
        .filter(({ code }) => LEFT_AS_THEY_ARE.includes(code))
        .map(({ at }) => `${at.file}:${at.line}`);
      const written = findings
        .flatMap(({ changes = [] }) => changes)
        .filter(({ value }) => !PLACEHOLDER.test(value ?? "${"));
      expect(written.filter(({ file, line }) => open.includes(`${file}:${line}`))).toEqual([]);
    }),
    { seed: 9, numRuns: RUNS / 2 },
  );
});
