import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { ballast, openFolder } from "../support/cli.js";
import { isRunning, TestCluster } from "../support/cluster.js";

const TENANT = {
  unit: { cpu: 1, memory: "512M" },
  service: { command: ["sleep", "600"], memory: "64M", ready: ["true"] },
};

test("an agent joins once, keeps its workloads while its token is refused, and lets no secret out", async () => {
  const cluster = await TestCluster.forTest({ servers: 0 });
  const conf = join(cluster.folder, "conf");
  mkdirSync(join(conf, "conf.d"), { recursive: true });
  writeFileSync(join(conf, "warden.conf"), "");
  writeFileSync(
    join(conf, "conf.d", "warden.probe.conf"),
    'services=probe:all\nservice.command.start=env > "$DATA_DIR/env"; exec sleep 600\nservice.heapsize.min=64\nservice.heapsize.max=64\n',
  );
  const joinToken = (await cluster.ballast(["token", "create", "rack", "--scope", "join"])).stdout.trim();
  const remote = { BALLAST_URL: cluster.read("root.url"), BALLAST_DATA: "/nonexistent" };
  const flags = ["--conf", conf, "--ram", "16G"];
  await cluster.startAgent(1, flags, { ...remote, BALLAST_TOKEN: joinToken });
  const agentLog = () => cluster.processes.get(1).output.stderr;
  const file = join(cluster.agentFolder(1), "tokens.json");
  const ownTokens = () => JSON.parse(readFileSync(file, "utf8")).tokens;
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const [{ pid }] = await cluster.apply({ acme: TENANT });

  const made = await cluster.ballast(["token", "create", "ci", "--tenant", "acme"]);
  const env = { ...remote, BALLAST_TOKEN: made.stdout.trim() };
  const task = await ballast(["run", "--tenant", "acme", "--", "env"], { env });
  expect(task.stdout).toContain("TENANT=acme");
  expect(await ballast(["status"], { env })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("acme"),
  });
  expect(await ballast(["drop", "acme"], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("may not"),
  });
  expect((await cluster.ballast(["events", "--by", "ci"])).stdout).toContain("was submitted: env (by ci)");

  const systemEnv = () => readFileSync(join(cluster.agentFolder(1), "system/data/probe/env"), "utf8");
  await expect.poll(systemEnv).toContain("MEMORY_MB");
  const pids = [pid, ...[...cluster.processes.values()].map(({ child }) => child.pid)];
  const seen = [
    task.stdout,
    systemEnv(),
    readFileSync(`/proc/${pid}/environ`, "utf8"),
    ...pids.map((one) => readFileSync(`/proc/${one}/cmdline`, "utf8")),
    ...[...cluster.processes.values()].map(({ output }) => output.stdout + output.stderr),
    JSON.stringify(await cluster.events()),
  ].join();
  for (const secret of [joinToken, env.BALLAST_TOKEN, cluster.read("admin.token"), ...ownTokens()])
    expect(seen).not.toContain(secret);

  await cluster.client.revokeToken({ name: "rack" });
  await cluster.kill(1, "SIGTERM");
  await cluster.startAgent(1, flags, remote);
  const hog = [
    "sh",
    "-c",
    `read go <"$0"; exec ${process.execPath} -e 'for (const a = [];;) a.push(Buffer.alloc(1e6, 1))'`,
  ];
  const gate = join(openFolder(), "gate");
  spawnSync("mkfifo", [gate]);
  const { id } = await cluster.client.submitTask({ tenant: "acme", command: [...hog, gate], memory: "128M" });
  const hogPid = await vi.waitUntil(async () => (await cluster.client.task({ id })).pid, { timeout: 60_000 });
  await cluster.ballast(["token", "revoke", `agent:${cluster.address(1)}`]);
  await expect.poll(agentLog).toMatch(/does not accept this agent's own token.*ballast token create/);
  writeFileSync(gate, "go\n");
  await expect.poll(() => isRunning(hogPid)).toBe(false);

  await cluster.kill(1, "SIGTERM");
  await cluster.startAgent(1, flags);
  await expect.poll(async () => (await cluster.client.task({ id })).ending?.cause).toBe("memory");
  expect([(await cluster.ready("acme"))[0].pid, ownTokens().length]).toEqual([pid, 2]);
});

test("an agent that met a root on the wrong store goes back to the right one with its old token", async () => {
  const cluster = await TestCluster.forTest({ servers: 1 });
  const [{ pid }] = await cluster.apply({ acme: TENANT });
  const [store, aside] = [join(cluster.folder, "root"), join(cluster.folder, "aside")];
  const agentTokens = async () => (await cluster.client.tokens({ scope: "agent" })).tokens;
  const before = await agentTokens();
  await cluster.kill("root");
  renameSync(store, aside);
  await cluster.startRoot();
  await expect.poll(() => JSON.parse(cluster.read("agent-1/tokens.json")).tokens).toHaveLength(2);
  await cluster.kill("root");
  rmSync(store, { recursive: true });
  renameSync(aside, store);
  await cluster.startRoot();
  const { id } = await cluster.client.submitTask({ tenant: "acme", command: ["true"] });
  await expect.poll(async () => (await cluster.client.task({ id })).ending?.exitStatus).toBe(0);
  expect([await agentTokens(), (await cluster.ready("acme"))[0].pid]).toEqual([before, pid]);

  const link = (await cluster.ballast(["console", "--read-only"])).stdout.trim();
  const [url, code] = link.split("/#code=");
  const { token } = await cluster.client.signIn({ code });
  const listed = await ballast(["token", "list"], { env: { BALLAST_URL: url, BALLAST_TOKEN: token } });
  expect(listed.stderr).toContain("of scope read, may not");
});
