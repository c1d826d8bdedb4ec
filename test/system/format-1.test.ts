import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { ballast } from "../support/cli.js";
import { TestCluster } from "../support/cluster.js";

test("a backup and an agent's folder in format 1 run, with their data, trash and tokens", async () => {
  const cluster = await TestCluster.forTest({ servers: 0 });
  await cluster.kill("root");
  // Only the port and the trash's age are brought up to date.
  const text = readFileSync(new URL("../store/fixtures/cluster-format-1.json", import.meta.url), "utf8")
    .replaceAll("127.0.0.1:12882", cluster.address(1))
    .replace(/(trashedAt\\":)\d+/g, `$1${Date.now()}`);
  const { backup, agentFolder, readToken } = JSON.parse(text);
  for (const [name, content] of Object.entries<string>(agentFolder)) {
    const path = join(cluster.agentFolder(1), name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
  const file = join(cluster.folder, "state.backup");
  writeFileSync(file, gzipSync(backup.join("\n")));
  expect((await cluster.ballast(["restore", file, "--force"])).code).toBe(0);
  await cluster.startRoot();
  await cluster.startAgent(1);
  const logs = () => ballast(["logs", "1001"], { env: { ...cluster.env, BALLAST_TOKEN: readToken } });
  await expect.poll(async () => (await logs()).stdout).toBe("written by 2 in format 1\n".repeat(2));
  expect((await cluster.client.trash()).entries).toMatchObject([{ tenant: "dropped", unitId: 1002 }]);
  const joins = (await cluster.events("create_token")).filter(({ server }) => server === cluster.address(1));
  expect(joins).toHaveLength(1);
});

const MOVING = fileURLToPath(new URL("../store/fixtures/moving-format-1.tar.gz", import.meta.url));

test.each(["store", "backup"])("a %s in format 1 finishes the moves that were in flight", async (kind) => {
  const cluster = await TestCluster.forTest({ servers: 0 });
  await cluster.kill("root");
  rmSync(join(cluster.folder, "root"), { recursive: true });
  execFileSync("tar", ["--extract", "--no-same-owner", `--file=${MOVING}`], { cwd: cluster.folder });
  cluster.address = (agent) => `127.41.0.${agent}:2882`;
  if (kind === "backup") {
    rmSync(join(cluster.folder, "root"), { recursive: true });
    expect((await cluster.ballast(["restore", join(cluster.folder, "state.backup")])).code).toBe(0);
  }
  await cluster.startRoot();
  expect((await cluster.client.status()).migrations.map(({ phase }) => phase)).toEqual([
    "starting",
    "pausing",
    "copying",
  ]);
  await Promise.all([1, 2, 3].map((agent) => cluster.startAgent(agent, ["--memory", "1G"])));
  await expect.poll(() => cluster.set({ migration_bandwidth: "0" }).then(Boolean, () => false)).toBe(true);
  await expect.poll(async () => (await cluster.client.status()).migrations).toEqual([]);
  for (const [tenant, home] of Object.entries({ copying: 2, pausing: 3, starting: 1 })) {
    const [unit] = await cluster.ready(tenant);
    const data = join(cluster.agentFolder(home), "units", String(unit.id), "data");
    const [made, ...starts] = readFileSync(join(data, "lines"), "utf8").trim().split("\n");
    expect([unit.server, made]).toEqual([cluster.address(home), `made for ${tenant}`]);
    expect(starts.length).toBeGreaterThan(1);
    expect(new Set(starts)).toEqual(new Set([`started with \${PATH} $${tenant}`]));
    if (tenant === "copying")
      expect(readFileSync(join(data, "large"), "utf8") === "y\n".repeat(10 * 2 ** 20)).toBe(true);
  }
  const exported = await cluster.client.exportTenants();
  expect((await cluster.client.apply(exported)).changes).toEqual([]);
});
