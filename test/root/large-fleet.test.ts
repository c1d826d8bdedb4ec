import { expect, test } from "vitest";
import { Root } from "../../src/root/core/root.js";
import { fleetStatus } from "../support/fleet.js";

const SERVERS = 200;

function rootWithNewServers() {
  let ids = 0;
  const root = new Root([], { now: 0, epoch: 1, randomId: () => String(++ids) });
  const statuses = Array.from({ length: SERVERS }, (_, number) => fleetStatus(number));
  for (const status of statuses) root.hear(0, status);
  const save = () => [...root.takeOutput().orders].filter(([, orders]) => orders.assignment);
  return { root, statuses, save };
}

test("a burst of assignments goes out over several saves, in order, each once", () => {
  const { statuses, save } = rootWithNewServers();
  const saves = Array.from({ length: 30 }, save);
  expect(saves[0]).toHaveLength(8);
  expect(saves.flat().map(([address]) => address)).toEqual(statuses.map(({ address }) => address));
});

test("a server that waits for its assignment has each status answered at once, and once", () => {
  const { root, statuses } = rootWithNewServers();
  const last = statuses.at(-1);
  const toLast = () => root.takeOutput().orders.get(last.address);
  expect(toLast()).toEqual({ clusterId: "1", epoch: 1, version: 1, answers: { incarnation: 1, sequence: 1 } });
  expect(toLast()).toBeUndefined();
  root.hear(1, { ...last, sequence: 2 });
  expect(toLast()).toMatchObject({ answers: { sequence: 2 } });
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
