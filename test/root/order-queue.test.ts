import { expect, test } from "vitest";
import { Root } from "../../src/root/root.js";
import { fleetStatus } from "../support/fleet.js";

const SERVERS = 200;

function rootWithNewServers() {
  let ids = 0;
  const root = new Root([], { now: 0, epoch: 1, randomId: () => String(++ids) });
  const statuses = Array.from({ length: SERVERS }, (_, number) => fleetStatus(number));
  for (const status of statuses) root.hear(0, status);
  const save = () => [...root.takeOutput().orders];
  return { root, statuses, save };
}

test("a burst of assignments goes out over several saves, in order, each once", () => {
  const { statuses, save } = rootWithNewServers();
  const saves = Array.from({ length: 10 }, save);
  expect(saves[0]).toHaveLength(32);
  expect(saves.flat().map(([address]) => address)).toEqual(statuses.map(({ address }) => address));
  expect(saves.flat().every(([, orders]) => orders.assignment)).toBe(true);
});

test("a heartbeat is answered ahead of the queue", () => {
  const { root, statuses, save } = rootWithNewServers();
  const [[address, { epoch, version }]] = save();
  root.hear(1, { ...statuses[0], report: undefined, sequence: 2, seen: { epoch, version } });
  expect(new Map(save()).get(address)).toMatchObject({ answers: { sequence: 2 } });
});

test("no server waits for more than half a lease, however slow the saves", () => {
  const { root, save } = rootWithNewServers();
  const first = save();
  root.tick(root.state.settings.lease_time / 2);
  expect(first.length + save().length).toBe(SERVERS);
});
