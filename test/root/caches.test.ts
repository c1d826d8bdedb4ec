import { deepStrictEqual } from "node:assert";
import { expect, onTestFinished, test, vi } from "vitest";
import { NO_RESOURCES } from "../../src/model/resources.js";
import { booksOf } from "../../src/planner/rules/books.js";
import { place } from "../../src/planner/rules/place.js";
import { bookAt, placeIn, snapshot } from "../../src/root/core/state/ledger.js";
import { RootState } from "../../src/root/core/state/state.js";
import { allRoutes } from "../../src/root/views/gateway-routes.js";
import { TENANTS } from "../simulator/operator.js";
import { Referee } from "../simulator/referee.js";
import { simulate } from "../simulator/simulate.js";
import { Scene } from "./scene.js";

const SEEDS = 25;
const SIZE = { ...NO_RESOURCES, milliCpu: 500, maxMilliCpu: 500, memoryMb: 512 };

/** The same records and measurements, with nothing worked out from them yet. */
function uncached(state: RootState) {
  const copy = new RootState(state.epoch, () => "");
  copy.load(state.dump());
  for (const { address } of state.servers.values()) copy.presenceOf(address).usage = state.presenceOf(address).usage;
  return copy;
}

function expectFresh(state: RootState) {
  const plain = uncached(state);
  deepStrictEqual(snapshot(state), snapshot(plain));
  deepStrictEqual(allRoutes(state), allRoutes(plain));
  for (const { name: zone } of state.zones.values()) {
    const books = [...booksOf(snapshot(plain, zone)).values()];
    for (const { server, used, settled } of books) {
      const book = bookAt(state, server.address);
      deepStrictEqual([book.used, book.settled], [used, settled]);
    }
    for (const tenant of TENANTS) {
      const demand = { size: SIZE, owner: `tenant ${tenant}` } as const;
      deepStrictEqual(placeIn(state, zone, demand), place(books, demand)?.server.address);
    }
  }
}

test("what is cached equals what is worked out afresh, at every save of a cluster under faults", () => {
  const check = vi.spyOn(Referee.prototype, "checkBooks").mockImplementation(expectFresh);
  onTestFinished(() => check.mockRestore());
  for (let seed = 1; seed <= SEEDS; seed += 1) simulate(seed);
  expect(check.mock.calls.length).toBeGreaterThan(SEEDS * 20);
});

test("a change of resource_hard_limit reaches the books", () => {
  const scene = new Scene(2);
  scene.tenant("a");
  const before = bookAt(scene.state, scene.address(1)).server.capacity.maxMilliCpu;
  scene.set({ resource_hard_limit: "300" });
  expect(bookAt(scene.state, scene.address(1)).server.capacity.maxMilliCpu).toBe(3 * before);
  expectFresh(scene.state);
});

test("placement passes over a server whose disk has filled since its last change", () => {
  const { state, machines } = new Scene(2);
  const demand = { size: { ...SIZE, dataDiskMb: 100 } };
  const measure = (server: number, freeDiskMb: number) => {
    state.presenceOf(machines[server].address).usage = { freeDiskMb, units: {}, tasks: {}, systemMb: {} };
  };
  measure(0, 100);
  measure(1, 100);
  expect(placeIn(state, "z1", demand)).toBe(machines[0].address);
  measure(0, 99);
  expect(placeIn(state, "z1", demand)).toBe(machines[1].address);
});
