import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { folderWith, site } from "../advisors/hadoop/support.js";
import { ballast, scratchFolder } from "../support/cli.js";

async function yarn(args: string[], options = {}) {
  const { stdout, code } = await ballast(["yarn", ...args, "--json"], options);
  return { ...JSON.parse(stdout), code };
}

test("check exits 1 on an error, and --set tries its fix", async () => {
  const folder = folderWith({ "yarn-site.xml": site({ "yarn.nodemanager.resource.memory-mb": 1285 }) });
  const { code, findings } = await yarn(["check", folder]);
  const trials = findings[0].changes.flatMap(({ key, value }) => ["--set", `${key}=${value}`]);
  const tried = await ballast(["yarn", "check", folder, ...trials]);
  expect([code, tried.code]).toEqual([1, 0]);
  expect(tried.stdout).toMatch(/^am +512 +512 +410 +0 +2 +--set +--set$/m);
});

test("check takes files, and what it lacks is on its last line and fails it", async () => {
  const folder = folderWith({ "job.sh": "spark-submit --executor-memory 2g job.py", "conf/yarn-site.xml": site({}) });
  const alone = await ballast(["yarn", "check", join(folder, "job.sh")]);
  expect([alone.code, alone.stdout.trimEnd().split("\n").at(-1)]).toEqual([
    1,
    expect.stringMatching(/^0 errors.*Not known.*yarn-site.xml/),
  ]);
  const whole = await ballast(["yarn", "check", join(folder, "conf"), join(folder, "job.sh"), "--nodes", "4"]);
  expect(whole.code).toBe(0);
  expect(whole.stdout).toMatch(
    /^root.default +spark-am +32768 +32768 +32768 +4 \(AM share\) +4 \(AM share\) +8 \(room\)$/m,
  );
});

test("on MapR the node is Warden's remainder, across several folders", async () => {
  const roles = Object.fromEntries(
    ["cldb", "fileserver", "webserver", "nfs", "zookeeper"].map((role) => [`roles/${role}`, ""]),
  );
  const root = folderWith({ ...roles, "conf/warden.conf": "" });
  const report = await yarn([
    "check",
    join(root, "conf"),
    folderWith({ "yarn-site.xml": site({}) }),
    "--memory",
    "64G",
  ]);
  expect(report).toMatchObject({ code: 0, nodeMb: 30039, scheduler: "fair" });
  expect(report.containers.map(({ grantedMb, heapMb, perNode }) => [grantedMb, heapMb, perNode])).toEqual([
    [2048, 1024, 14],
    [1024, 900, 29],
    [3072, 2560, 9],
  ]);
});

test("the page stands alone, and the files' text stays text in it", async () => {
  const folder = folderWith({
    "yarn-site.xml": site({ "yarn.scheduler.maximum-allocation-mb": "&lt;script>alert(1)&lt;/script>" }),
  });
  await yarn(["check", folder, "--memory", "16G", "--html", join(folder, "node.html")]);
  const page = readFileSync(join(folder, "node.html"), "utf8");
  expect(page).toMatch(/title="RAM 16384 MB".*title="am 2048 MB".*title="heap 1024 MB"/);
  expect(page).toContain("alert(1)");
  expect(page).not.toMatch(/<script|src=|href=|url\(/);
});

test("what size prints, and what it writes, pass check", async () => {
  const hardware = ["--memory", "64G", "--cpu", "16", "--services", "datanode"];
  const printed = folderWith({ "yarn-site.xml": (await ballast(["yarn", "size", ...hardware])).stdout });
  const written = join(scratchFolder(), "proposal");
  await ballast(["yarn", "size", ...hardware, "--out", written]);
  for (const folder of [printed, written])
    expect(await yarn(["check", folder, "--memory", "64G"])).toMatchObject({ nodeMb: 57344, findings: [] });
  expect(readFileSync(join(written, "spark-defaults.conf"), "utf8")).toContain("spark.executor.cores 4\n");
  expect((await ballast(["yarn", "size", ...hardware, "--out", written])).code).toBe(2);
});

test.each([
  [["check", "EMPTY"], "holds no configuration"],
  [["check", "STOCK", "--hadoop", "1.2"], "--hadoop"],
  [["check", "STOCK", "--set", "mapreduce.map.memory=1"], "did you mean mapreduce.map.memory.mb?"],
  [["check", "STOCK", "--set", "nothing"], "KEY=VALUE"],
  [["size", "--memory", "8G"], "--cpu"],
])("%j is bad input", async (args, message) => {
  const folders = { EMPTY: folderWith({}), STOCK: folderWith({ "yarn-site.xml": site({}) }) };
  const result = await ballast(["yarn", ...args.map((arg) => folders[arg] ?? arg)]);
  expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test("the offline commands load nothing that needs Linux", () => {
  const files = new Set(
    ["budget", "yarn"].map((name) => fileURLToPath(new URL(`../../dist/cli/commands/${name}.js`, import.meta.url))),
  );
  for (const file of files) {
    const source = readFileSync(file, "utf8");
    expect(source, file).not.toMatch(/["`]\/(proc|sys|dev|bin)\b|node:child_process|node:(net|http)|libsql/);
    // `budget` loads the agent's code only when it is asked about this machine.
    for (const [, path] of source.matchAll(/(?:from |import\((?!"[./]+agent\/))"(\.[^"]+)"/g))
      files.add(join(dirname(file), path));
  }
  expect([...files].some((file) => file.endsWith("scan.js"))).toBe(true);
});
