import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { TestCluster } from "../support/cluster.js";
import { outcome, SERVES, scriptTenant } from "../support/outcomes.js";

/** Calls as release 0.1.0 does: with no version, and a status whose other fields mean nothing here. */
async function callAsOlderAgent(cluster: TestCluster) {
  const read = (name: string) => JSON.parse(readFileSync(join(cluster.agentFolder(1), name), "utf8"));
  const [{ address, folderId }, { tokens }] = [read("agent.json"), read("tokens.json")];
  const socket = new WebSocket(`${cluster.read("root.url")}/v1/agent`, {
    headers: { authorization: `Bearer ${tokens[0]}` },
  });
  const heard: { type: string }[] = [];
  socket.on("message", (data) => heard.push(JSON.parse(String(data))));
  await once(socket, "open");
  const beat = () => socket.send(JSON.stringify({ type: "status", status: { address, folderId, report: "of old" } }));
  const timer = setInterval(beat, 100);
  const hangUp = () => {
    clearInterval(timer);
    socket.terminate();
  };
  onTestFinished(hangUp);
  return { heard, hangUp };
}

test("an agent of another version keeps its workloads and routes, takes no orders, and is never lost", async () => {
  const cluster = await TestCluster.forTest({ servers: 1 });
  const [unit] = await cluster.apply({ web: scriptTenant(SERVES, { keepData: false }) });
  const { routes } = await cluster.client.gatewayRoutes();
  await cluster.kill(1);
  const { heard, hangUp } = await callAsOlderAgent(cluster);
  await expect.poll(async () => (await cluster.client.status()).servers[0].awaitsUpgrade).toBe(true);
  await cluster.set({ lease_time: "3s", server_permanent_offline_time: "1s" });
  const beatsBefore = heard.length;
  await expect.poll(() => heard.length).toBeGreaterThan(beatsBefore + 40);

  expect(new Set(heard.map(({ type }) => type))).toEqual(new Set(["refused"]));
  expect(await cluster.events("server_lost")).toEqual([]);
  expect((await cluster.ballast(["status"])).stdout).toContain("waiting for its upgrade");
  expect((await cluster.client.gatewayRoutes()).routes).toEqual(routes);
  expect(await outcome(cluster, ["stop", "web"])).toMatchObject({
    code: 1,
    last: expect.stringMatching(/may still be running: .* is waiting for its upgrade/),
  });
  await cluster.ballast(["start", "web", "--detach"]);

  await cluster.set({ lease_time: "30s", server_permanent_offline_time: "1h" });
  hangUp();
  await cluster.startAgent(1);
  await expect.poll(async () => (await cluster.client.status()).servers[0].status).toBe("active");
  expect(await cluster.ready("web")).toMatchObject([{ pid: unit.pid }]);
});
