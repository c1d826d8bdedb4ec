import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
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
