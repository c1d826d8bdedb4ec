import { readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/client.js";
import { ballast, scratchFolder, startBallast } from "../support/cli.js";
import { freePort, isRunning } from "../support/cluster.js";
import { readNote, writeNote } from "../support/notes.js";

async function localCluster() {
  const env = { BALLAST_DATA: scratchFolder() };
  const agentPort = String(await freePort());
  const status = async () => JSON.parse((await ballast(["status", "--json"], { env })).stdout);
  const members = () =>
    JSON.parse(readFileSync(join(env.BALLAST_DATA, "up.json"), "utf8")).members.map(({ process }) => process.pid);
  const up = async (...flags: string[]) => {
    const running = startBallast(["up", "--port", "0", "--agent-port", agentPort, ...flags], { env });
    onTestFinished(async () => {
      running.child.kill("SIGTERM");
      await running.ended;
    });
    await expect.poll(() => running.output.stdout + running.output.stderr).toContain("Ctrl-C stops it all");
    await expect
      .poll(async () => (await status()).units.every(({ state }) => ["running", "reserved"].includes(state)))
      .toBe(true);
    return running;
  };
  return { env, agentPort, status, members, up };
}

test("the example runs, Ctrl-C leaves no process, and starting again brings back the tenants with their data", async () => {
  const { status, members, up, env } = await localCluster();
  const first = await up("--example", "--memory", "1G");
  const before = await status();
  expect([before.servers.length, before.units.length]).toEqual([3, 12]);
  const [, url, code] = /(\S+)\/#code=(\S+)/.exec(first.output.stdout);
  const { token } = await createClient(() => ({ urls: [url], token: "none" })).signIn({ code });
  expect((await ballast(["token", "list"], { env: { ...env, BALLAST_TOKEN: token } })).stdout).toContain(
    "admin:console-",
  );
  const notes = ({ units }) => units.find(({ tenant }) => tenant === "notes");
  await writeNote(notes(before), "greeting", "hello");
  expect(
    await ballast(["run", "--tenant", "batch", "--memory", "128M", "--", "sh", "-c", "echo $MEMORY_MB"], { env }),
  ).toMatchObject({ code: 0, stdout: "128\n" });
  const pids = [...members(), ...before.units.flatMap(({ pid }) => pid ?? [])];
  first.child.kill("SIGINT");
  expect((await first.ended).code).toBe(0);
  expect(pids.filter(isRunning)).toEqual([]);

  await up("--example");
  const after = await status();
  expect(after.units.map(({ id, tenant, server, restarts }) => [id, tenant, server, restarts])).toEqual(
    before.units.map(({ id, tenant, server }) => [id, tenant, server, 0]),
  );
  expect(await readNote(notes(after), "greeting")).toBe("hello");
}, 300_000);

test("it restarts what dies, and adopts what a killed one left", async () => {
  const { status, members, up, env } = await localCluster();
  const first = await up("--servers", "1", "--example");
  const servicePids = async () => (await status()).units.map(({ pid }) => pid);
  const [services, killed] = [await servicePids(), members()];
  expect((await ballast(["up"], { env })).stderr).toContain("another `ballast up`");
  for (const pid of killed) process.kill(pid, "SIGKILL");
  await expect.poll(() => members().filter((pid) => isRunning(pid) && !killed.includes(pid))).toHaveLength(2);
  const left = members();
  first.child.kill("SIGKILL");
  await first.ended;

  const second = await up();
  expect([members(), await servicePids()]).toEqual([left, services]);
  second.child.kill("SIGTERM");
  await second.ended;
  expect([...left, ...services].filter(isRunning)).toEqual([]);
}, 300_000);

test("a server is accounted for from physical memory, and a lost store is explained and recovered", async () => {
  const { env, agentPort, up } = await localCluster();
  const first = await up("--servers", "1", "--memory", "64M");
  const { stdout } = await ballast(["status", `127.0.0.1:${agentPort}`], { env });
  const [, availableMb, unofferedMb] = /available (\d+) MB = capacity 64, by --memory, \+ (\d+) /
    .exec(stdout)!
    .map(Number);
  expect(availableMb).toBe(64 + unofferedMb);
  first.child.kill("SIGTERM");
  await first.ended;

  rmSync(join(env.BALLAST_DATA, "root"), { recursive: true });
  const second = startBallast(["up"], { env });
  onTestFinished(async () => {
    second.child.kill("SIGTERM");
    await second.ended;
  });
  await expect.poll(() => second.output.stderr).toContain("ballast recover --dry-run");
  expect((await ballast(["status"], { env })).stdout).not.toContain("Create tenants");
  expect(await ballast(["recover"], { env })).toMatchObject({ code: 0 });
  await expect.poll(() => second.output.stdout).toContain("Ctrl-C stops it all");
});

test.each([
  ["--port", "the root service did not start"],
  ["--agent-port", "did not start"],
])("a %s that is in use is named, and nothing is left running", async (flag, who) => {
  const { env, agentPort, members } = await localCluster();
  const port = await freePort();
  const squatter = createServer().listen(port, "127.0.0.1");
  onTestFinished(() => void squatter.close());
  const { code, stderr } = await ballast(
    ["up", "--servers", "1", "--port", "0", "--agent-port", agentPort, flag, String(port)],
    { env },
  );
  expect(stderr).toMatch(new RegExp(`${who}: .*127.0.0.1:${port}.*in use`));
  expect([code, members().filter(isRunning)]).toEqual([1, []]);
});
