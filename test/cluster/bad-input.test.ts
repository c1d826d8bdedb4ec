import { readdirSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ballast, scratchFolder } from "../support/cli.js";
import { TestCluster } from "../support/cluster.js";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await TestCluster.start({ servers: 1 });
  await cluster.apply({ batch: { unit: { cpu: 1, memory: "128M" } } });
});
afterAll(() => cluster.stop());

test.each([
  ["stauts", 2, "Did you mean status?"],
  ["status --jsno", 2, "unknown option '--jsno'"],
  ["run --tenant batch --memory 100 -- true", 2, "--memory: 100 has no unit; write 100M"],
  ["run --tenant bacth -- true", 2, "there is no tenant bacth; did you mean batch?"],
  ["run --tenant batch --memory 1G -- true", 1, "raise unit.memory"],
  ["migrate one 127.0.0.1:1", 2, 'UNIT: "one" is not an id'],
  ["migrate 1001 127.0.0.1", 2, "write it as ip:port"],
  ["migrate 9 127.0.0.1:1", 2, "there is no unit 9"],
  ["migrate --cancel 1001", 1, "is not migrating"],
  ["drain 127.0.0.9:1", 2, "there is no server 127.0.0.9:1"],
  ["set enable_rebalanse=true", 2, "did you mean enable_rebalance?"],
  ["set enable_rebalance=true lease_time=1h", 2, "lease_time: 1h is outside the range 1s to 5m"],
  ["apply /nonexistent.yaml", 2, "/nonexistent.yaml: no such file or directory"],
  ["drop ..", 2, "there is no tenant .."],
  ["agent --address 127.0.0.1:1 --stop-all --dry-run", 2, "cannot be used with"],
  ["root --port 0", 1, "another `ballast root`"],
])("`ballast %s` exits %i with the cause, and changes nothing", async (line, exit, cause) => {
  const state = () =>
    Promise.all([cluster.client.exportTenants(), cluster.client.parameters(), cluster.client.tasks()]);
  const before = await state();
  const { code, stdout, stderr } = await cluster.ballast(line.split(" "));
  expect(stderr).toContain(cause);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect([code, stdout, await state()]).toEqual([exit, "", before]);
});

test("with no cluster, a wrong token or a wrong URL, a command says so", async () => {
  const status = async (env) => (await ballast(["status"], { env })).stderr;
  const [url, token] = [cluster.read("root.url"), cluster.read("admin.token")];
  expect(await status({ BALLAST_DATA: scratchFolder() })).toContain("start one with `ballast up`");
  expect(await status({ BALLAST_URL: url, BALLAST_TOKEN: "wrong" })).toContain("the token is missing or wrong");
  expect(await status({ BALLAST_URL: "ftp://x", BALLAST_TOKEN: token })).toContain("is not a root service's URL");
  expect(await status({ BALLAST_URL: `http://127.0.0.1:1,${url}`, BALLAST_TOKEN: token })).toBe("");
});

test("an agent that has the wrong token, or another's folder, is turned away", async () => {
  const agent = (address: string, folder: string, env = {}) =>
    ballast(["agent", "--address", address, "--data", folder, "--memory", "1G"], { env: { ...cluster.env, ...env } });
  expect(await agent(cluster.address(2), scratchFolder(), { BALLAST_TOKEN: "wrong" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("does not accept the token"),
  });
  expect(await agent(cluster.address(2), cluster.agentFolder(1))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("another `ballast agent`"),
  });
  expect((await cluster.client.status()).servers).toHaveLength(1);
});

test("every command's help has an example", async () => {
  const names = readdirSync(new URL("../../src/cli/commands", import.meta.url)).map((file) => file.replace(".ts", ""));
  for (const name of names) {
    const { command } = await import(`../../src/cli/commands/${name}.ts`);
    for (const each of [command(), ...command().commands]) {
      let help = "";
      each.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
      expect(help).toMatch(new RegExp(`Examples?:\n.*ballast ${name}`));
    }
  }
});
