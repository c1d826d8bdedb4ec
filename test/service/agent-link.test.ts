import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { RootLink } from "../../src/agent/root-link.js";
import { createClient } from "../../src/client/client.js";
import { setParameters } from "../../src/root/core/commands/parameters.js";
import { Root } from "../../src/root/core/root.js";
import { startRoot } from "../../src/root/start.js";
import { scratchFolder } from "../support/cli.js";
import { freePort } from "../support/cluster.js";
import { emptyReport } from "../support/fleet.js";

const report = emptyReport();
const statusOf = (address: string, sequence = 1) => ({ address, folderId: "disk", incarnation: 1, sequence, report });

test("units are sent only when they have changed, by the same root service or a new one", async () => {
  const [storePath, port, token] = [join(scratchFolder(), "ballast.db"), await freePort(), "t".repeat(32)];
  const start = () =>
    startRoot({ storePath, host: "127.0.0.1", port, token, version: "0", log: pino({ enabled: false }) });
  let root = await start();
  onTestFinished(() => root.close());
  const admin = createClient(() => ({ urls: [root.url], token }));
  const address = "127.0.9.1:2882";
  const joined = await admin.join({ address, folderId: "disk" });
  const [heard, onWire] = [[], []];
  let [sequence, isQuiet] = [0, false];
  const speak = () => isQuiet || link.send({ type: "status", status: statusOf(address, ++sequence) }, 10_000);
  const link = new RootLink(() => ({ urls: [root.url], token: joined.token }), {
    connected: () => {
      link.socket.on("message", (data) => onWire.push(JSON.parse(String(data))));
      speak();
    },
    message: (message) => message.orders?.assignment && heard.push(message),
    trouble: () => {},
  });
  link.open();
  onTestFinished(() => link.close());
  await expect.poll(() => heard.length).toBe(1);
  const service = { command: ["serve"], memory: "256M", env: { TEXT: '"}}' } };
  const tenant = { unit: { cpu: 1, memory: "2G" }, service };
  await admin.apply({ tenants: { b: tenant, a: tenant } });
  await expect.poll(() => heard.at(-1).orders.assignment.units.length).toBe(2);

  const restart = async (meanwhile = async () => {}) => {
    const { epoch } = heard.at(-1).orders;
    await root.close();
    isQuiet = true;
    root = await start();
    await meanwhile();
    isQuiet = false;
    await expect.poll(() => [speak(), heard.at(-1).orders.epoch][1]).toBeGreaterThan(epoch);
    return [heard.find(({ orders }) => orders.epoch > epoch), onWire.find(({ head }) => head?.epoch > epoch)];
  };
  const last = () => heard.at(-1).orders.assignment;
  const before = last();
  const [{ orders }, renewal] = await restart(() => admin.setParameters({ values: { trash_retention: "1h" } }));
  expect(renewal.units).toBeUndefined();
  expect(orders.assignment.memo.reign).not.toBe(before.memo.reign);
  expect(orders.assignment).toMatchObject({
    trashRetentionMs: 3_600_000,
    units: before.units,
    memo: { units: before.memo.units },
  });

  const [changed] = await restart(() => admin.apply({ tenants: { c: tenant } }));
  expect(changed.orders.assignment.units).toHaveLength(3);

  onWire.length = 0;
  await admin.submitTask({ tenant: "a", command: ["true"] });
  await expect.poll(() => last().tasks).toHaveLength(1);
  expect([last().units.length, onWire.filter(({ units }) => units)]).toEqual([3, []]);

  // As if the message that brought them had been unreadable.
  link.held = { digest: "older", units: { orders: [], memos: [] } };
  await admin.submitTask({ tenant: "b", command: ["true"] });
  await expect.poll(() => last().tasks).toHaveLength(2);
  expect(heard.find(({ orders }) => orders.assignment.tasks.length === 2).orders.assignment.units).toHaveLength(3);
});

test("a large fleet gets all its orders with no further input, and is asked to measure less often", () => {
  const root = new Root([], { now: 0, epoch: 1, randomId: () => "id" });
  root.execute(0, (state) => setParameters(state, { lease_time: "10s" }));
  root.hear(0, statusOf("10.0.0.1:1"));
  expect(root.takeOutput().orders.get("10.0.0.1:1").measureEveryMs).toBeUndefined();
  for (let port = 2; port <= 1500; port += 1) root.hear(0, statusOf(`10.0.0.1:${port}`));
  const assigned = [];
  for (let more = true; more; ) {
    const { orders, hasMoreOrders } = root.takeOutput();
    assigned.push(...[...orders.values()].filter(({ assignment }) => assignment));
    more = hasMoreOrders;
  }
  expect(assigned).toHaveLength(1499);
  expect(assigned.at(-1).measureEveryMs).toBe(3000);
});
