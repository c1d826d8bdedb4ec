// An earlier release runs a database under writes, with a move in flight, and is upgraded in the documented order.
import assert from "node:assert/strict";
import type { Database } from "./load.js";
import { AGENTS, type Party } from "./network.js";
import { BALLAST, LEASE_MS, type Rig } from "./rig.js";
import { underLoad } from "./under-load.js";
import { pause, until } from "./waiting.js";

const SMALL_TASKS = { task_minimum_memory: "64M", task_increment_memory: "64M" };
const TASK = ["sh", "-c", "n=0; while :; do echo $((n += 1)); sleep 0.1; done"];

/** `earlier` is the old release's bin/ballast.js. */
export async function soakUpgrade(rig: Rig, database: Database, earlier: string): Promise<object> {
  const { client } = rig;
  const upgrade = async (party: Party): Promise<void> => {
    rig.note(`${rig.nameOf(party)} is upgraded`);
    await rig.kill(party);
    rig.run(party);
  };
  rig.executable = earlier;
  await rig.start({ server_permanent_offline_time: `${LEASE_MS}ms`, migration_bandwidth: "1M", trash_retention: "1h" });
  const span = { from: 0, to: 0 };
  const { acknowledgedAt, counts } = await underLoad(rig, database, async ({ unit }) => {
    const to = rig.addressOf((rig.agentOf(unit) % AGENTS.length) + 1);
    const ballast = ["sh", "-c", 'head -c 200M /dev/urandom >"$DATA_DIR/ballast"'];
    const filler = await client.submitTask({ unit: unit.id, command: ballast });
    await until("there is data to move", async () => (await client.task({ id: filler.id })).ending);
    await client.migrate({ unit: unit.id, to });
    await until("it is being copied", async () => (await client.status()).migrations[0]?.phase === "copying");
    await rig.client.apply({ tenants: { batch: { unit: { cpu: 0.1, memory: "256M" }, parameters: SMALL_TASKS } } });
    const { id } = await client.submitTask({ tenant: "batch", command: TASK });
    const taskPid = await until("the task runs", async () => (await client.task({ id })).pid);

    span.from = Date.now();
    rig.executable = BALLAST;
    await upgrade("root");
    await until("every server waits", async () => (await client.status()).servers.every((one) => one.awaitsUpgrade));
    await pause(3 * LEASE_MS);
    assert.deepEqual((await client.events({ kind: "server_lost,server_inactive" })).events, []);
    await client.setParameters({ values: { server_permanent_offline_time: "1h" } });
    for (const agent of AGENTS) {
      await upgrade(agent);
      await until("it takes orders", async () =>
        (await client.status()).servers.some(
          ({ address, status }) => address === rig.addressOf(agent) && status === "active",
        ),
      );
    }
    assert.equal((await rig.settled(database.name)).pid, unit.pid, "the service was restarted");
    span.to = Date.now();
    assert.equal((await client.task({ id })).pid, taskPid, "the task was restarted");
    const lines = Buffer.from((await client.logs({ task: id, stream: "stdout" })).base64, "base64")
      .toString()
      .trim()
      .split("\n");
    assert.ok(lines.length > 100 && lines.every((line, index) => Number(line) === index + 1), "its log has a gap");

    rig.note("the new release stops what the old one started, and moves it");
    await client.setParameters({ values: { migration_bandwidth: "0" } });
    await client.migrate({ unit: unit.id, to });
    assert.equal((await rig.settled(database.name)).server, to);
    assert.deepEqual((await client.events({ kind: "forced_kill" })).events, []);
  });
  const during = [span.from, ...acknowledgedAt.filter((at) => at > span.from && at < span.to), span.to];
  const longestGapMs = during.reduce((longest, at, index) => Math.max(longest, at - (during[index - 1] ?? at)), 0);
  return { ...counts, longestGapMs };
}
