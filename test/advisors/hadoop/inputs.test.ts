import { describe, expect, test } from "vitest";
import { KEY } from "../../../src/advisors/hadoop/yarn/keys.js";
import { checkFolder, folderWith, site, valuesOf } from "./support.js";

const LIMITS = { [KEY.node]: 16384, [KEY.maximum]: 8192 };
const MAP = "mapreduce.map.memory.mb";

/** Checks these files, each given by name. */
const named = (files, options = {}) => checkFolder(folderWith(files), { paths: Object.keys(files), ...options });
const json = (value) => JSON.stringify(value, null, "\t");
const classified = (Classification, Properties) => ({ Classification, Properties });
const submit = (script: string, files = {}) => named({ "yarn-site.xml": site(LIMITS), ...files, "job.sh": script });
const executorOf = (script: string, files = {}) => submit(script, files).container("spark-executor").askedMb;

describe("EMR", () => {
  const yarn = classified("yarn-site", { [KEY.node]: "6000" });

  test.each([
    ["a list", "a.json", json([yarn])],
    ["a cluster's description", "a.json", json({ Cluster: { Configurations: [yarn] } })],
    ["one classification", "a.txt", json(yarn)],
    ["lower case", "a.json", json([{ classification: "yarn-site", properties: { [KEY.node]: 6000 } }])],
    [
      "CloudFormation",
      "a.yaml",
      `Properties:\n  Name: !Ref Name\n  Configurations:\n  - Classification: yarn-site\n    ConfigurationProperties:\n      ${KEY.node}: 6000`,
    ],
  ])("classifications are found in %s", (_, name, text) => {
    expect(named({ [name]: text })).toMatchObject({ nodeMb: 6000, errors: [] });
  });

  test("a bad value is named at its line, and mended there", () => {
    expect(named({ "a.json": json([classified("yarn-site", { [KEY.node]: "12G" })]) }).errors).toMatchObject([
      { code: "bad-value", at: { line: 5 }, changes: [{ key: KEY.node, line: 5, value: "12288" }] },
    ]);
  });

  test("what EMR works out from the machines is not known, unless a node's files are given too", () => {
    const files = { "a.json": json([classified("spark-defaults", { "spark.executor.memory": "16g" })]) };
    const alone = named(files);
    expect([alone.errors, alone.container("spark-executor").askedMb]).toEqual([[], 16384 + 3072]);
    expect(alone.unknown).toEqual([expect.stringContaining(`what EMR sets for ${KEY.maximum}, ${KEY.node}`)]);
    const both = named({
      "yarn-site.xml": site(LIMITS),
      "mapred-site.xml": site({}),
      "spark-defaults.conf": "spark.executor.memory 1g",
      ...files,
    });
    expect([both.errors.map(({ code }) => code), both.unknown]).toEqual([["above-maximum"], []]);
    expect(both.finding("duplicate-key")).toBeUndefined();
  });

  test("a whole request gives the release, the nodes, the workers' settings, the environment and the steps", () => {
    const group = (InstanceRole, InstanceCount, sizeMb) => ({
      InstanceRole,
      InstanceCount,
      Configurations: [classified("yarn-site", { [KEY.node]: sizeMb })],
    });
    const request = {
      ReleaseLabel: "emr-5.36.0",
      Configurations: [
        yarn,
        { Classification: "spark-env", Configurations: [classified("export", { SPARK_EXECUTOR_CORES: "3" })] },
      ],
      Instances: { InstanceGroups: [group("MASTER", 1, "2048"), group("CORE", 2, "12288"), group("TASK", 3, "8192")] },
      Steps: [{ HadoopJarStep: { Args: ["spark-submit", "--executor-memory", "4g", "s3://bucket/job.py"] } }],
    };
    const report = named({ "a.json": json(request) });
    expect(report).toMatchObject({ hadoop: { version: "Hadoop 2.x" }, nodeMb: 12288 });
    expect(report.settings).toContainEqual(expect.objectContaining({ name: "nodes", value: 5 }));
    expect(report.container("spark-executor")).toMatchObject({ heapMb: 4096, vcores: 3 });
    expect(report.unknown).toContainEqual(expect.stringContaining("different nodes"));
  });

  test.each(["spark", "spark-default", "spark-defaults.conf"])(
    "a key under the classification %s has no effect",
    (name) => {
      const report = named({ "a.json": json([classified(name, { "spark.executor.memory": "4g" })]) });
      expect(report.finding("wrong-file").message).toContain(`classification ${name}`);
    },
  );

  test("JSON that EMR would refuse is an error, and is still read", () => {
    const report = named({ "a.json": `[${json(yarn)},]` });
    expect([report.errors.map(({ code }) => code), report.nodeMb]).toEqual([["malformed-json"], 6000]);
  });
});

describe("Ambari", () => {
  const workers = (cardinality) => ({ cardinality, components: [{ name: "DATANODE" }, { name: "NODEMANAGER" }] });

  test("a blueprint gives its stack, its nodes and each form of its settings", () => {
    const blueprint = {
      Blueprints: { stack_name: "HDP", stack_version: "3.1" },
      host_groups: [{ cardinality: "1", components: [{ name: "RESOURCEMANAGER" }] }, workers("4")],
      configurations: [
        { "yarn-site": { properties: LIMITS, properties_attributes: { final: { [KEY.node]: "true" } } } },
        { "mapred-site": { [MAP]: "2048" } },
        { "tez-site": { "tez.am.launch.cmd-opts": "-XX:+UseG1GC{{heap_dump_opts}}" } },
        { "spark2-env": { content: "export SPARK_LOG_DIR={{spark_log_dir}}\nSPARK_EXECUTOR_MEMORY=2g" } },
        { "capacity-scheduler": { "capacity-scheduler": `${KEY.masterShare}=0.5\n` } },
      ],
    };
    const report = named({ "a.json": json(blueprint) });
    expect(report).toMatchObject({ hadoop: { version: "Hadoop 3.1" }, errors: [], unknown: [] });
    expect(report.files).toMatchObject([{ final: [KEY.node] }]);
    expect(["map", "tez-am", "spark-executor"].map((name) => report.container(name).heapMb)).toEqual([1639, 819, 2048]);
    expect(report.queues[0]).toMatchObject({ mostMb: 65536, jobs: { count: 16 } });
  });

  test("an open cardinality is no count, and limits left to the stack are not known", () => {
    const report = named({ "a.json": json({ Blueprints: {}, host_groups: [workers("1+")] }) });
    expect([report.queues, report.unknown]).toEqual([[], [expect.stringContaining("what Ambari sets")]]);
  });

  test("its API's listing of configurations is read too", () => {
    expect(named({ "a.json": json({ items: [{ type: "yarn-site", properties: LIMITS }] }) }).nodeMb).toBe(16384);
  });
});

describe("Docker", () => {
  test.each([
    ["YARN_CONF_yarn_nodemanager_resource_memory___mb", "YARN_CONF_yarn_nodemanager_vmem___check___enabled"],
    [`YARN-SITE.XML_${KEY.node}`, `YARN-SITE.XML_${KEY.virtualCheck}`],
  ])("%s is read, and a fix is spelt the same way", (name, fixed) => {
    const report = checkFolder(folderWith({ "hadoop.env": `# a\r\nTZ=UTC\r\nexport ${name}="6144" # b\r\n` }));
    expect([report.nodeMb, report.unknown]).toEqual([6144, []]);
    expect(valuesOf(report.finding("virtual-memory-check"))).toEqual({ [fixed]: "false" });
  });

  test("one underscore in the place of three is a slip", () => {
    expect(
      named({ ".env": "YARN_CONF_yarn_nodemanager_resource_memory_mb=6144" }).finding("misspelt-key").fix,
    ).toContain("Set YARN_CONF_yarn_nodemanager_resource_memory___mb=6144 in .env");
  });

  test("Apache's image writes capacity-scheduler.xml anew, so one key there leaves no queue", () => {
    expect(named({ config: `CAPACITY-SCHEDULER.XML_${KEY.masterShare}=0.5` }).errors).toMatchObject([
      { code: "bad-queues" },
    ]);
  });
});

describe("spark-submit", () => {
  test.each([
    "spark-submit --executor-memory 4g job.py",
    "$ /opt/spark/bin/spark2-submit \\\r\n  --executor-memory=4G \\\r\n  job.py",
    "spark-submit --executor-memory 4g --conf spark.executor.memory=1g job.py",
    'sudo -u etl "$SPARK_HOME"/bin/spark-submit -c "spark.executor.memory=4g" "$APP" "$@" 2>&1 | tee log',
    'SIZE=${SIZE:-4}; OPTS="--executor-memory ${SIZE}g --name a"\nnohup spark-submit $OPTS job.py &',
    'args=(--name a); args+=(--executor-memory 4g)\nspark-submit "${args[@]}" job.py',
    "run() { local size=$BIG; spark-submit --executor-memory $size job.py; }\nBIG=4g; run",
    'for day in 1 2; do if test -f "$day"; then m=4g; out=$(spark-submit --executor-memory $m job.py); fi; done',
    "SPARK_EXECUTOR_MEMORY=4g pyspark",
    "echo spark-submit; spark-submit --version; spark-sql -e 'select 1' --executor-memory 4g",
  ])("%j asks for 4505", (script) => {
    const report = submit(script);
    expect([report.container("spark-executor").askedMb, report.errors, report.unknown]).toEqual([4505, [], []]);
  });

  test("an option beats spark-defaults.conf, which beats spark-env.sh", () => {
    const env = { "spark-env.sh": "SPARK_EXECUTOR_MEMORY=2g" };
    const files = { ...env, "spark-defaults.conf": "spark.executor.memory 3g" };
    const line = "spark-submit --executor-memory 1g a.py";
    expect([
      executorOf("spark-submit a.py", env),
      executorOf("spark-submit a.py", files),
      executorOf(line, files),
    ]).toEqual([2432, 3456, 1408]);
  });

  test("a properties file takes the place of spark-defaults.conf", () => {
    const files = { "spark-defaults.conf": "spark.executor.memoryOverhead 1g", "own.conf": "spark.executor.memory 4g" };
    const folder = folderWith({ ...files, "job.sh": "spark-submit --properties-file own.conf a.py" });
    expect(checkFolder(folder, { paths: [".", "job.sh"] }).container("spark-executor").askedMb).toBe(4505);
  });

  test("Python's memory counts for a Python application only", () => {
    const ask = (application) => executorOf(`spark-submit --conf spark.executor.pyspark.memory=1g ${application}`);
    expect([ask("a.py"), ask("--class A a.jar")]).toEqual([2432, 1408]);
  });

  test.each([
    ["spark-submit --executor-memory $1 a.py", "the value of --executor-memory"],
    ["spark-submit --executor-memory ${SIZE}g a.py", "the value of --executor-memory"],
    ["m=1g; if test -f big; then m=64g; fi; spark-submit --executor-memory $m a.py", "the value of --executor-memory"],
    ["spark-submit $OPTIONS a.py", "the options at job.sh:1"],
    ['spark-submit --conf "$PAIR" a.py', "the key at job.sh:1"],
    ["spark-submit --properties-file absent.conf a.py", "the properties file named at job.sh:1"],
    ["spark-submit --queue etl a.py", "the queue etl (give capacity-scheduler.xml)"],
  ])("%j leaves open %s", (script, lacking) => {
    expect(submit(script)).toMatchObject({ errors: [], unknown: [lacking] });
  });

  test.each([
    ["spark-submit --executor-memmory 4g a.py", "did you mean --executor-memory?"],
    ["spark-submit \u2013executor-memory 4g a.py", "Type two hyphens"],
    ["spark-submit --conf spark.executor.memory 4g a.py", "KEY=VALUE"],
    ["spark-submit --name a\n  --executor-memory 4g a.py", "backslash"],
  ])("%j does not run", (script, fix) => {
    expect(submit(script).errors).toMatchObject([{ code: "bad-command", fix: expect.stringContaining(fix) }]);
  });

  test("an option after the application is the application's", () => {
    const report = submit("spark-submit a.py --executor-memory 64g");
    expect([report.container("spark-executor").askedMb, report.finding("ignored-key").severity]).toEqual([
      1408,
      "warning",
    ]);
  });

  test("each command is a job with a fix of its own, unless it goes elsewhere", () => {
    const lines = [
      "--executor-memory 9g",
      "--conf spark.executor.memoryOverhead=1024 -c spark.executor.memory=9g",
      "--master local[2] --executor-memory 9g",
    ];
    const { errors } = submit(lines.map((options) => `spark-submit ${options} a.py`).join("\n"));
    expect(errors.map(({ changes }) => changes)).toMatchObject([
      [{ line: 1, key: "--executor-memory", value: "7448m" }],
      [{ line: 2, key: "spark.executor.memory", value: "7168m" }],
    ]);
  });

  test("alone, it is held to YARN's defaults, and is not told to shrink to them", () => {
    const report = named({ "job.sh": "spark-submit --deploy-mode cluster --executor-memory 20g a.py" });
    expect(report.containers.map(({ name }) => name)).toEqual(["spark-driver", "spark-executor"]);
    expect(report.findings).toMatchObject([{ code: "above-maximum", severity: "warning", changes: [] }]);
    expect(report.unknown).toEqual([expect.stringContaining("yarn-site.xml")]);
  });
});

describe("Flink", () => {
  const MASTER = "jobmanager.memory.process.size: 2g\n";
  const flink = (text: string) =>
    checkFolder(folderWith({ "yarn-site.xml": site(LIMITS), "flink-conf.yaml": MASTER + text }));

  test("config.yaml may nest its keys, and another program's is left alone", () => {
    const config = `${MASTER}taskmanager:\n  numberOfTaskSlots: 2\n  memory:\n    process.size: "4000m"`;
    expect(checkFolder(folderWith({ "conf/config.yaml": config })).container("flink-taskmanager")).toMatchObject({
      askedMb: 4000,
      grantedMb: 4096,
      vcores: 2,
      askedFrom: "config.yaml:5",
    });
    expect(checkFolder(folderWith({ "yarn-site.xml": site({}), "config.yaml": "a: [" })).errors).toEqual([]);
  });

  test.each([
    ["taskmanager.heap.mb: 3072", 3072],
    ["taskmanager.memory.process.size: 4 GB # a note\ntaskmanager.heap.size: 1g", 4096],
    ["taskmanager.memory.flink.size: 1280m", 1728],
  ])("%j asks for %i", (text, askedMb) => {
    expect(flink(text).container("flink-taskmanager").askedMb).toBe(askedMb);
  });

  test("a line with no space after its colon is skipped, as Flink skips it", () => {
    const report = flink("taskmanager.memory.process.size:4g");
    expect([report.finding("ignored-key").at.line, report.errors.map(({ code }) => code)]).toEqual([
      2,
      ["job-refused"],
    ]);
  });

  test.each([
    ["taskmanager.memory.process.size: 4096", { "taskmanager.memory.process.size": "4096m" }],
    ["taskmanager.memory.process.size: 12g", { "taskmanager.memory.process.size": "8192m" }],
    ["taskmanager.memory.process.size: 4g\ntaskmanager.numberOfTaskSlots: 6", { "taskmanager.numberOfTaskSlots": "4" }],
    [
      "taskmanager.memory.process.size: 4g\ntaskmanager.memory.flink.size: 2g",
      { "taskmanager.memory.process.size": "4096m", "taskmanager.memory.flink.size": undefined },
    ],
  ])("%j is mended by %j", (text, values) => {
    expect(flink(text).errors.map(valuesOf)).toEqual([values]);
  });
});

test.each([
  ["yarn-site.prod.xml", site({ [KEY.node]: 6144 })],
  ["pasted.txt", site({ [KEY.node]: 6144, [MAP]: 2048 })],
  ["settings.properties", `${KEY.node}=6144`],
])("%s is read by its name or its content", (name, text) => {
  expect(named({ [name]: text })).toMatchObject({ nodeMb: 6144, errors: [], unknown: [] });
});

test.each([
  ["notes.txt", "nothing here", "holds no setting"],
  ["a.json", '{"a": [1, 2}', "a.json:1: it is neither JSON nor YAML"],
  ["a.json", `${"[".repeat(200)}${"]".repeat(200)}`, "limit of 100"],
  ["a.sh", "ssh edge 'spark-submit a.py'", "no command in it"],
  ["a.sh", "spark-submit a.py\n".repeat(201), "limit of 200 jobs"],
])("%s is refused with its cause (%#)", (name, text, cause) => {
  expect(() => named({ [name]: text })).toThrow(cause);
});
