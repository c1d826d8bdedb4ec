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

test("a new root service renews an assignment that has not changed, and sends one that has", async () => {
  const [storePath, port, token] = [join(scratchFolder(), "ballast.db"), await freePort(), "t".repeat(32)];
  const start = () =>
    startRoot({ storePath, host: "127.0.0.1", port, token, version: "0", log: pino({ enabled: false }) });
  let root = await start();
  onTestFinished(() => root.close());
  const admin = createClient(() => ({ urls: [root.url], token }));
  const address = "127.0.9.1:2882";
  const joined = await admin.join({ address, folderId: "disk" });
  const heard = [];
  let [sequence, isQuiet] = [0, false];
  const speak = () => isQuiet || link.send({ type: "status", status: statusOf(address, ++sequence) }, 10_000);
  const link = new RootLink(() => ({ urls: [root.url], token: joined.token }), {
    connected: speak,
    message: (message) => message.orders?.assignment && heard.push(message),
    trouble: () => {},
  });
  link.open();
  onTestFinished(() => link.close());
  await expect.poll(() => heard.length).toBe(1);
  const tenant = { unit: { cpu: 1, memory: "1G" }, service: { command: ["serve"], env: { TEXT: '"}}' } } };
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
    return heard.find(({ orders }) => orders.epoch > epoch);
  };
  const before = heard.at(-1).orders.assignment;
  const { renewal, orders } = await restart();
  expect(renewal.reign).not.toBe(before.memo.reign);
  expect(orders.assignment).toEqual({ ...before, memo: { ...before.memo, ...renewal } });

  const changed = await restart(() => admin.setParameters({ values: { trash_retention: "1h" } }));
  expect(changed.renewal).toBeUndefined();
  expect(changed.orders.assignment.trashRetentionMs).toBe(3_600_000);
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
