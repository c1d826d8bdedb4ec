import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { ballast, scratchFolder } from "../support/cli.js";
import { NOTES_COMMAND, TestCluster } from "../support/cluster.js";
import { ownLoopbackHost, startGateway } from "../support/gateway.js";

const unit = { cpu: 1, memory: "256M" };

/** On a new connection each time. */
function whoAnswers(address) {
  return new Promise((resolve, reject) => get({ ...address, agent: false }, resolve).on("error", reject))
    .then(json)
    .then((answer) => answer.unit);
}

test("an address follows its unit, and outlasts the root service and the gateway itself", async () => {
  const cluster = await TestCluster.forTest();
  const gateway = await startGateway(cluster);
  const [notes, ...web] = await cluster.apply({
    notes: { unit, service: { command: NOTES_COMMAND } },
    web: { unit, units: 2, service: { command: NOTES_COMMAND, keepData: false } },
  });
  const [address, shared] = [await gateway.addressOf(notes), await gateway.addressOf(web[0])];
  expect(await whoAnswers(address)).toBe(notes.id);
  await expect
    .poll(async () => [await whoAnswers(shared), await whoAnswers(shared)].sort())
    .toEqual(web.map(({ id }) => id));

  await cluster.ballast(["stop", "notes"]);
  const held = whoAnswers(address);
  await cluster.ballast(["migrate", String(notes.id), cluster.address(3 - cluster.agentAt(notes.server))]);
  await cluster.ballast(["start", "notes"]);
  expect(await held).toBe(notes.id);
  const [moved] = await cluster.ready("notes");
  expect(moved.server).not.toBe(notes.server);
  expect(moved.gatewayPort).toBe(notes.gatewayPort);

  await cluster.kill("root");
  await gateway.said("the last known routes stay in use");
  expect(await whoAnswers(address)).toBe(notes.id);
  await expect.poll(() => cluster.read(`gateways/${gateway.host}/routes.json`)).toContain(moved.endpoint);
  await gateway.kill();
  const again = await startGateway(cluster, gateway.host);
  expect(await whoAnswers(await again.addressOf(notes))).toBe(notes.id);

  await cluster.startRoot();
  await cluster.client.dropTenant({ tenant: "notes" });
  await again.said("(notes) is closed");
  await expect(whoAnswers(address)).rejects.toThrow("ECONNREFUSED");

  const second = await cluster.ballast(["gateway", "--host", gateway.host]);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("another `ballast gateway`") });
  const env = { ...cluster.env, BALLAST_TOKEN: "wrong" };
  const turnedAway = await ballast(["gateway", "--host", ownLoopbackHost()], { env });
  expect(turnedAway).toMatchObject({ code: 1, stderr: expect.stringMatching(/error: .*token/) });
  expect((await again.kill("SIGTERM")).code).toBe(0);
});

test.each(["", "{", '{"routes":[{"port":16000,"tenant":"a","units":[1],"endpoints":["nowhere"]}]}'])(
  "damaged routes are named and ignored: %j",
  async (content) => {
    const data = join(scratchFolder(), "gateway");
    mkdirSync(data);
    writeFileSync(join(data, "routes.json"), content);
    const gateway = await startGateway({ env: {} }, ownLoopbackHost(), ["--data", data]);
    await gateway.said("routes.json is ignored: it is damaged");
    await gateway.said("waiting for it");
  },
);

test.each([
  [["--hold", "30"], "--hold"],
  [["--hold", "2h"], "--hold: 2h is outside the range 1s to 1h"],
  [["--max-held", "0"], "--max-held"],
  [["--host", "127.0.0.1:80"], "with no port"],
])("%j is refused, and leaves nothing behind", async (flags, message) => {
  const data = join(scratchFolder(), "gateway");
  const result = await ballast(["gateway", "--data", data, ...flags]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect(existsSync(data)).toBe(false);
});
