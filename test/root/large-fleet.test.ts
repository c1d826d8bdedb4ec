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

test("a fleet that takes longer than a lease to dial a new root is not marked inactive, but for the server that never does", () => {
  const { root: earlier, statuses } = rootWithNewServers();
  const root = new Root(earlier.state.dump(), { now: 0, epoch: 2, randomId: () => "id" });
  const inactive = () => root.state.serversByLiveness.get("inactive").map(({ address }) => address);
  const [absent, ...returning] = statuses;
  for (let second = 1; second <= 25; second += 1) {
    for (const status of returning.slice(0, 10 * second)) root.hear(1000 * second, { ...status, sequence: 1 + second });
    root.tick(1000 * second);
    if (second <= 20) expect(inactive()).toEqual([]);
  }
  expect(inactive()).toEqual([absent.address]);
});
