import { expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/index.js";
import { startBallast } from "../support/cli.js";
import { freePort, TestCluster } from "../support/cluster.js";
import { TestEtcd } from "../support/etcd.js";
import { SERVES, scriptTenant } from "../support/outcomes.js";
import { TestRoots } from "../support/roots.js";

const SMALL = { unit: { cpu: 0.1, memory: "768M" } };
const LARGE = { ...scriptTenant(SERVES, { env: { PASSWORD: "a-secret" } }), unit: { cpu: 0.1, memory: "1792M" } };

/** Starts `apply --make-room` on two 2G servers, and presses Ctrl-C while its move waits for a task. */
async function abandonedApply(client: TestCluster["client"], env: object) {
  await client.setParameters({ values: { task_minimum_memory: "64M", task_increment_memory: "64M" } });
  await client.apply({ tenants: { a: SMALL, b: SMALL } });
  const tasks = await Promise.all(["a", "b"].map((tenant) => client.submitTask({ tenant, command: ["sleep", "600"] })));
  const input = JSON.stringify({ tenants: { large: LARGE } });
  const { child, output, ended } = startBallast(["apply", "-", "--make-room", "--wait"], { env, input });
  await expect.poll(() => output.stderr).toContain("waiting for task");
  child.kill("SIGINT");
  const { code, stderr } = await ended;
  const [, id] = /`ballast operations (\d+) --wait`/.exec(stderr)!;
  expect(code).toBe(130);
  return { id: Number(id), release: () => Promise.all(tasks.map((task) => client.killTask({ id: task.id }))) };
}

test("an apply that makes room outlives its client and its root, and every door gives its outcome", async () => {
  const cluster = await TestCluster.forTest();
  const { id, release } = await abandonedApply(cluster.client, cluster.env);
  await cluster.kill("root");
  await cluster.startRoot();
  const { token } = await cluster.client.createToken({ name: "watcher", scope: "read" });
  const reader = createClient({ url: cluster.read("root.url"), token });
  const running = await reader.operation({ id });
  expect(running).toMatchObject({
    state: "running",
    waitingFor: "the moves of plan 1",
    migrations: [{ cause: "room" }],
  });
  expect((await cluster.ballast(["operations"])).stdout).toMatch(/apply large +running +admin .*waiting for the moves/);

  const waiting = cluster.ballast(["operations", String(id), "--wait"]);
  await release();
  const ended = await reader.waitFor({ operation: id });
  expect(ended).toMatchObject({ state: "done", problems: [], warnings: [expect.stringContaining("SIGTERM")] });
  expect(await cluster.units("large")).toMatchObject([{ state: "running" }]);
  expect(await waiting).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/to make room\n.*place unit.*is done/s),
  });
  const sql = await cluster.ballast(["sql", "-e", `SELECT * FROM BALLAST_OPERATIONS WHERE OPERATION_ID = ${id}`]);
  expect(sql.stdout).toMatch(/apply\W+large\W+done/);
  expect((await cluster.events("create_tenant")).at(-1)).toMatchObject({ tenant: "large", by: "admin" });
  expect([ended.apply, JSON.stringify([running, ended, sql]).includes("a-secret")]).toEqual([undefined, false]);
});

test("an apply that makes room outlives a change of leader, and so does a wait for it", async () => {
  const etcd = await TestEtcd.start({ members: 1 });
  const cluster = new TestRoots(etcd.flags);
  onTestFinished(() => cluster.stop().finally(() => etcd.stop()));
  await cluster.start(0, 1);
  await cluster.client.setParameters({ values: { enable_rebalance: "false", lease_time: "5m" } });
  const [port, leader] = [await freePort(), await cluster.leader()];
  await Promise.all([1, 2].map((host) => cluster.startAgent(`127.0.0.${host}:${port}`, leader)));
  const { id, release } = await abandonedApply(cluster.client, cluster.envFor(leader));
  const waiting = startBallast(["operations", String(id), "--wait"], { env: cluster.envFor(leader) });
  await expect.poll(() => waiting.output.stderr).toContain("waiting for task");
  await cluster.kill(leader);
  await release();
  expect((await waiting.ended).code).toBe(0);
  expect((await cluster.client.units({ tenant: "large" })).units).toMatchObject([{ state: "running" }]);
});
