import { join } from "node:path";
import { expect, test } from "vitest";
import { isRunning, TestCluster } from "../support/cluster.js";

const room = (memory: string) => ({ unit: { cpu: 0.1, memory } });

test("the balancer leaves running tasks alone, and a drain's preview lists them", async () => {
  const parameters = { migration_task_deadline: "3s", balancer_idle_time: "0s", lease_time: "10s" };
  const cluster = await TestCluster.forTest({ servers: 1, parameters });
  await cluster.apply({ a: room("512M"), b: room("512M") });
  await cluster.startAgent(2);
  for (const tenant of ["a", "b"]) await cluster.client.submitTask({ tenant, command: ["sleep", "600"] });
  await cluster.set({ enable_rebalance: "true" });
  await expect.poll(async () => (await cluster.client.status()).zones[0].balancer).toContain("a long one");
  const { tasks } = await cluster.client.tasks({ state: "running" });
  expect(tasks.map(({ pid }) => isRunning(pid))).toEqual([true, true]);
  const preview = await cluster.ballast(["plan", "drain", "--server", cluster.address(1), "--json"]);
  const { tasksAtStake } = JSON.parse(preview.stdout);
  expect(tasksAtStake).toEqual(
    tasks.map(({ id, tenant }) => expect.stringContaining(`task ${id} of ${tenant} (sleep 600) would be stopped`)),
  );
  expect(preview.stderr).toContain(tasksAtStake[1]);
});

test("the room that a saved plan makes is there for the unit that it was made for", async () => {
  const parameters = { enable_rebalance: "true", balancer_idle_time: "0s" };
  const cluster = await TestCluster.forTest({ parameters });
  await cluster.apply({ a: room("768M"), b: room("768M") });
  const path = join(cluster.folder, "plan.json");
  await cluster.ballast(["plan", "room", "--cpu", "0.1", "--memory", "2G", "--out", path]);
  expect(await cluster.ballast(["plan", "apply", path])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("The balancer leaves the room alone for 30m, until "),
  });
  expect((await cluster.client.status()).zones[0].balancer).toContain("keeping the room that plan");
  expect(await cluster.apply({ large: room("2G") })).toHaveLength(1);
});
