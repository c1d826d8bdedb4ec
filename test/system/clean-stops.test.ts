import { expect, test } from "vitest";
import { TestCluster } from "../support/cluster.js";
import { psql, redis } from "../support/databases.js";
import { exampleTenant, moveAcross, succeed } from "../support/examples.js";

const unit = { cpu: 0.1, memory: "192M" };

test("a Redis under a shell and a pipe saves its keys when it is restarted or moved", async () => {
  const cluster = await TestCluster.forTest();
  const server = 'redis-server --bind $HOST --port $PORT --save "3600 1" --requirepass "$REDISCLI_AUTH"';
  const { env } = exampleTenant("redis").service;
  const service = { env, command: ["sh", "-c", `echo starting; ${server} 2>&1 | tee -a redis.log`] };
  let [cache] = await cluster.apply({ cache: { unit, service } });
  await redis(cache.endpoint, "set", "before-restart", "kept");
  await succeed(cluster, ["restart", "cache"]);
  [cache] = await cluster.ready("cache");
  await redis(cache.endpoint, "set", "before-move", "kept");
  cache = await moveAcross(cluster, cache);
  expect(await redis(cache.endpoint, "mget", "before-restart", "before-move")).toBe("kept\nkept");
});

test("a PostgreSQL under a shell, and with no user, shuts down cleanly", async () => {
  const cluster = await TestCluster.forTest({ servers: 1 });
  const { service, ...rest } = exampleTenant("postgresql");
  const command = ["bash", "-c", `${service.command.join(" ")}; echo over`];
  const [database] = await cluster.apply({ pg: { ...rest, service: { ...service, command } } });
  await psql(database.endpoint, "create table numbers as select generate_series(1, 10000)");
  await succeed(cluster, ["restart", "pg"]);
  const log = await succeed(cluster, ["logs", "pg"]);
  expect(log).toContain("database system is shut down");
  expect(log).not.toMatch(/recovery|terminated by signal/);
});

test("--stop-all says whom it had to kill, fails, and the root service hears of it", async () => {
  const cluster = await TestCluster.forTest({ servers: 1 });
  const command = ["sh", "-c", "trap '' TERM; touch up; sleep 600"];
  const service = { command, memory: "64M", ready: ["test", "-e", "up"], stop: { timeout: "200ms" } };
  const [stubborn] = await cluster.apply({ stubborn: { unit, service } });
  const polite = ["sh", "-c", "trap 'exit 0' TERM; echo ready; sleep 600 & wait"];
  const { id } = await cluster.client.submitTask({ tenant: "stubborn", command: polite });
  await expect.poll(async () => (await cluster.ballast(["logs", "--task", String(id)])).stdout).toBe("ready\n");
  await cluster.kill(1, "SIGTERM");
  const agent = ["agent", "--address", cluster.address(1), "--data", cluster.agentFolder(1)];
  const said = "did not stop on SIGTERM, and was killed after 200ms";
  expect(await cluster.ballast([...agent, "--stop-all"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`unit ${stubborn.id} ${said}`),
  });
  await cluster.startAgent(1);
  await expect.poll(async () => (await cluster.events()).map(({ message }) => message).join()).toContain(said);
  await expect.poll(async () => (await cluster.client.task({ id })).ending).toMatchObject({ exitStatus: 143 });
});
