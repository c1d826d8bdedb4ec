import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { TestCluster } from "../support/cluster.js";

test("an agent that cannot save its orders keeps the records of its ended tasks until it can", async () => {
  const cluster = await TestCluster.start({ servers: 1 });
  onTestFinished(() => cluster.stop());
  await cluster.apply({ batch: { unit: { cpu: 1, memory: "1G" } } });
  const [draft, journals] = ["orders.json.new", "workloads/journals"].map((name) => join(cluster.agentFolder(1), name));
  const records = () => readdirSync(journals).flatMap((name) => /task-\d+/.exec(name) ?? []);
  const run = async () => expect((await cluster.ballast(["run", "--tenant", "batch", "--", "true"])).code).toBe(0);

  await run();
  await expect.poll(records).toEqual([]);
  mkdirSync(draft);
  // The second starts only on orders that no longer have the first.
  await run();
  await run();
  expect(records().sort()).toEqual(["task-2", "task-3"]);
  rmSync(draft, { recursive: true });
  await run();
  await expect.poll(records).toEqual([]);
});
