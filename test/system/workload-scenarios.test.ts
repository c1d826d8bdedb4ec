// What operators ask of a supervisor, through the real commands.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startCluster } from "../../bench/enforcement/cluster.js";
import { treeOf } from "../../bench/enforcement/yarn-rule.js";
import { isRunning } from "../agent/workload/harness.js";
import { openFolder } from "../support/cli.js";

let cluster: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster?.stop());

const hold = (sizeMb) => `dd if=/dev/zero bs=${sizeMb}M count=1 2>/dev/null | sleep 600`;
const after = (file) => `until [ -e ${join(cluster.folder, file)} ]; do sleep 0.05; done`;
const allow = (file) => writeFileSync(join(cluster.folder, file), "");
const runWords = (script, ...flags) => ["run", "--tenant", "t", "--memory", "200M", ...flags, "--", "sh", "-c", script];
const task = (id) => cluster.client.task({ id });
const logs = (id) => cluster.ballast(["logs", "--task", String(id)]);

/** Gives the task's record once the script has printed `ready`. */
async function detach(script) {
  const id = Number(await cluster.ballast(runWords(script, "--detach")));
  await expect.poll(() => logs(id)).toContain("ready");
  await expect.poll(async () => (await task(id)).pid).toBeDefined();
  return task(id);
}

async function endingOf({ id }) {
  await expect.poll(async () => (await task(id)).state).toBe("ended");
  return (await task(id)).ending;
}

test("three children of 100M die under 200M, with evidence; eight forks that share 100M live beside them", async () => {
  const share = "p=$(head -c 10M /dev/zero | tr '\\0' x); for i in $(seq 9); do eval p$i=\\$p; done";
  const forks = await detach(`${share}; for i in $(seq 8); do (sleep 600; :) & done; echo ready; wait`);
  const agent = cluster.agentPid();

  const { code, stderr } = await cluster.start(runWords(`for i in 1 2 3; do ${hold(100)} & done; wait`)).ended;
  expect(code).toBe(137);
  expect(stderr).toMatch(/memory limit of 200M.*Memory before the kill.*dd if=/s);
  expect(await cluster.ballast(["events"])).toMatch(/memory_kill.*dd if=/s);
  expect(await cluster.ballast(["status"])).toMatch(/enforced by polling/);
  expect(await task(forks.id)).toMatchObject({ state: "running", pid: forks.pid });
  expect(cluster.agentPid()).toBe(agent);

  process.kill(forks.pid, "SIGKILL");
  expect(await endingOf(forks)).toMatchObject({ cause: "signal", exitStatus: 137 });
});

test("a stop leaves nothing of a child that double-forks, starts a session and ignores SIGTERM", async () => {
  const started = await detach("(trap '' TERM; setsid sh -c 'echo ready; exec sleep 600' &); exec sleep 600");
  const processes = treeOf(cluster.agentPid()).slice(1);
  expect(processes.map(({ pid }) => pid)).toContain(started.pid);
  await cluster.ballast(["kill", String(started.id)]);
  expect(processes.filter(({ pid }) => isRunning(pid))).toEqual([]);
});

test("after the agent is killed: same pids, whole logs, limits in force, and nothing run twice", async () => {
  const ran = join(openFolder(), "ran");
  const lasting = await detach(`echo ready; ${after("down")}; echo during; ${after("grow")}; ${hold(300)}`);
  const brief = await detach(`echo once >>${ran}; echo ready; ${after("down")}; exit 9`);
  const agent = cluster.agentPid();
  process.kill(agent, "SIGSTOP");
  allow("down");
  await expect
    .poll(() => isRunning(brief.pid))
    .toBe(false)
    .finally(() => process.kill(agent, "SIGKILL"));

  expect(await endingOf(brief)).toMatchObject({ cause: "exit", exitStatus: 9 });
  expect(readFileSync(ran, "utf8")).toBe("once\n");
  expect(await task(lasting.id)).toMatchObject({ state: "running", pid: lasting.pid });
  await expect.poll(() => logs(lasting.id)).toBe("ready\nduring\n");
  allow("grow");
  expect(await endingOf(lasting)).toMatchObject({ cause: "memory" });
});
