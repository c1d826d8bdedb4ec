import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { renderBudget } from "../../src/cli/render/budget.js";
import { budgetNode, CORE_CLAIMS } from "../../src/memory/budget.js";
import { folderWith, site } from "../advisors/hadoop/support.js";
import { ballast } from "../support/cli.js";

const CORE = "cldb,mfs,webserver,nfs,zk";
const ROLES = Object.fromEntries(
  ["cldb", "fileserver", "webserver", "nfs", "zookeeper"].map((role) => [`roles/${role}`, ""]),
);
const HADOOP = "hadoop/hadoop-2.7.0/etc/hadoop";

async function budget(...args: string[]) {
  const { stdout, code } = await ballast(["budget", "--memory", "64G", "--json", ...args]);
  const report = JSON.parse(stdout);
  const codes = report.findings.map((finding) => finding.code);
  return { ...report, code, codes, service: (name) => report.services.find((service) => service.name === name) };
}

test("the 64 GB node is shown with the rule that decided each line", async () => {
  const { stdout, code } = await ballast(["budget", "--memory", "64G", "--services", CORE]);
  expect(code).toBe(0);
  for (const line of [
    /^cldb .* 4000 +max/m,
    /^mfs .* 22937 +percent/m,
    /^services +33997/m,
    /^margin +1500/m,
    /^available +30039/m,
  ])
    expect(stdout).toMatch(line);
});

test("with no arguments it budgets this machine", async () => {
  const { stdout, stderr } = await ballast(["budget", "--json"]);
  expect([JSON.parse(stdout).services.map(({ name }) => name), stderr]).toEqual([["os", "warden"], ""]);
});

test("services that exceed the RAM give the table, and exit 1", async () => {
  const { stdout, stderr, code } = await ballast(["budget", "--memory", "1G", "--services", CORE]);
  expect([code, stdout, stderr]).toEqual([
    1,
    expect.stringMatching(/^available +-1376/m),
    expect.stringContaining("1376 MB more than"),
  ]);
});

test("a MapR root gives real heaps, and warns of an override and of the real total", async () => {
  const report = await budget(
    folderWith({
      ...ROLES,
      "conf/warden.conf": "service.command.jt.heapsize.percent=10",
      "conf/conf.d/warden.nodemanager.conf":
        "services=nodemanager:all:resourcemanager\nservice.heapsize.percent=2\nservice.heapsize.max=325",
      "conf/conf.d/warden.drill-bits.conf": "services=drill-bits:all",
      "drill/drill-1.9.0/conf/drill-env.sh": "DRILL_HEAP=1G",
      "drill/drill-1.10.0/conf/drill-env.sh": 'export DRILL_HEAP=${DRILL_HEAP:-"2G"}',
      [`${HADOOP}/yarn-env.sh`]: 'export YARN_NODEMANAGER_HEAPSIZE=2000\nYARN_NODEMANAGER_OPTS="-verbose:gc"',
      [`${HADOOP}/yarn-site.xml`]: site({ "yarn.nodemanager.resource.memory-mb": 40960 }),
    }),
  );
  expect(report).toMatchObject({
    code: 0,
    availableMb: 29714,
    remainder: { to: "yarn", yarnMb: 29714, yarnOverrideMb: 40960 },
  });
  expect(["cldb", "zk", "nodemanager", "drill-bits"].map((name) => report.service(name).realMb)).toEqual([
    4000, 16384, 2000, 10240,
  ]);
  expect(report.service("zk").installedBy).toBe("roles/zookeeper");
  expect(report.codes).toEqual(["no-heapsize", "overrides-warden", "real-total-exceeds-ram", "drops-warden-figure"]);
  expect(report.findings[0].fix).toContain("service.heapsize.min=10240");
});

test("the thirteen ecosystem services are known by their packages, and each without keys draws a warning", async () => {
  const packages =
    "drill gateway hue httpfs hbasethrift hbase-rest historyserver hivemetastore hiveserver2 nodemanager oozie resourcemanager spark-master";
  const report = await budget("--services", packages.replace(/\S+/g, "mapr-$&"));
  expect(report.services).toHaveLength(15);
  expect(
    report.findings.filter(({ code, fix }) => code.endsWith("-heapsize") && fix.includes("service.heapsize.min=")),
  ).toHaveLength(13);
  expect(report.service("drill-bits").realMb).toBe(12288);
});

test("without a NodeManager the surplus goes to mfs, up to maxpercent", async () => {
  expect((await budget("--services", CORE)).remainder).toMatchObject({ to: "mfs", mfsMb: 22937 + 30039 });
  expect((await budget("--services", "mfs")).remainder.mfsMb).toBe(55705);
  const low = await budget(
    folderWith({ "warden.conf": "services=fileserver:all\nservice.command.mfs.heapsize.maxpercent=25" }),
  );
  expect([low.remainder.mfsMb, low.codes]).toEqual([22937, ["maxpercent-below-percent"]]);
});

test("MapReduce v1 takes its share where both run", async () => {
  const { availableMb, remainder } = await budget("--services", "tasktracker,nodemanager");
  expect(remainder.yarnMb).toBe(Math.ceil(availableMb / 2));
});

test("--html draws the node", async () => {
  const page = join(folderWith({}), "node.html");
  await budget("--services", CORE, "--html", page);
  expect(readFileSync(page, "utf8")).toMatch(/title="RAM 65536 MB".*title="services 33997 MB".*title="mfs 22937 MB"/);
});

test.each([
  [["--memory", "64"], "--memory: 64 has no unit"],
  [["--services", "zookeper"], "did you mean zookeeper?"],
  [["/nonexistent"], "/nonexistent: no such folder"],
])("%j is bad input", async (args, message) => {
  expect(await ballast(["budget", ...args])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("measured memory stands beside the budget", () => {
  const text = renderBudget(budgetNode(65536, [CORE_CLAIMS.os, CORE_CLAIMS.warden]), { warden: 71 });
  expect(text).toMatch(/MEASURED MB\nos .* -\nwarden .* 655 .* 71\n/);
});
