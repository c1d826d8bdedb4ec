import { afterEach, describe, expect, test, vi } from "vitest";
import { AgentCore } from "../../src/agent/core/agent-core.js";
import { Outbox } from "../../src/agent/core/outbox.js";
import { ServiceKeeper } from "../../src/agent/core/service-keeper.js";
import { UnitKeeper } from "../../src/agent/core/unit-keeper.js";
import * as vocabulary from "../../src/agent/core/vocabulary.js";
import * as fit from "../../src/planner/rules/fit.js";
import * as migration from "../../src/root/core/moves/migration.js";
import * as progress from "../../src/root/core/moves/progress.js";
import * as standbys from "../../src/root/core/protection/standbys.js";
import * as sightings from "../../src/root/core/recovery/sightings.js";
import * as tenants from "../../src/root/core/recovery/tenants.js";
import { Root } from "../../src/root/core/root.js";
import { Table } from "../../src/root/core/state/table.js";
import { BrokenPromise } from "./referee.js";
import { simulateRestore } from "./restore.js";
import { simulate } from "./simulate.js";

const SEEDS = 300;

test(`promises 1 to 6 and 13 hold over ${SEEDS} seeds of faults and commands`, () => {
  const phases = new Set<string>();
  for (let seed = 1; seed <= SEEDS; seed += 1) {
    expect(() => {
      for (const move of simulate(seed).root.state.migrations.values())
        for (const { phase } of move.history) phases.add(phase);
    }, `npm run simulate -- --seed ${seed}`).not.toThrow();
  }
  expect([...phases]).toEqual(expect.arrayContaining(["copying", "undoing", "turning", "done", "cancelled", "failed"]));
}, 600_000);

test.each([
  2084, 2370, 3424, 4340, 4747, 4862, 5875, 6949, 11_126, 14_350, 15_093, 20_740, 35_350, 72_461, 79_107, 80_347,
  91_075,
])("they hold on seed %i, whose faults are rare", (seed) => {
  expect(() => simulate(seed)).not.toThrow();
});

test(`promise 8 holds over ${SEEDS / 2} seeds of stores that go back in time`, () => {
  for (const seed of [...Array(SEEDS / 2).keys(), 972, 1700, 1779, 2170, 3635, 3750])
    expect(() => simulateRestore(seed), `npm run simulate -- --restore --seed ${seed}`).not.toThrow();
}, 600_000);

test("a seed replays the same run", () => {
  const [first, second] = [[], []] as string[][];
  simulate(7, (line) => first.push(line));
  simulate(7, (line) => second.push(line));
  expect(first.length).toBeGreaterThan(20);
  expect(second).toEqual(first);
});

/** Replaces a function with one that is given the real one. */
function plant(owner, name: string, bug) {
  const real = owner[name];
  vi.spyOn(owner, name).mockImplementation(function (...args) {
    return bug.call(this, real.bind(this), ...args);
  });
}

const PLANTED: [promise: number, bug: string, plant: () => void][] = [
  [
    1,
    "the fit rule forgets CPU",
    () => plant(fit, "failedRules", (real, ...args) => real(...args).filter(({ rule }) => !/cpu/i.test(rule))),
  ],
  [
    2,
    "a repeated request is applied again",
    () => plant(Root.prototype, "execute", (real, now, command) => real(now, command)),
  ],
  [
    3,
    "a restarted agent stops what it finds",
    () =>
      plant(AgentCore.prototype, "recover", function (real, world) {
        real(world);
        for (const { id } of this.found.workloads) world.act({ type: "kill", workloadId: id });
      }),
  ],
  [
    4,
    "the commit point does not wait for the source",
    () =>
      plant(progress, "advanceMigrations", (real, state) => {
        for (const move of state.migrationsByProgress.get("active"))
          if (move.phase === "pausing") migration.commit(state, { ...move, copiesData: false });
        real(state);
      }),
  ],
  [
    4,
    "the last copy is made while the service still runs",
    () =>
      plant(UnitKeeper.prototype, "towardsHosting", function (real, world, order) {
        return order.intent === "handOver" && order.move.copiesData ? this.choreForMove(order) : real(world, order);
      }),
  ],
  [
    4,
    "missing data is made again, empty",
    () =>
      plant(UnitKeeper.prototype, "accept", (real, world, order) =>
        real(world, order.ifNoData ? { ...order, ifNoData: "create" } : order),
      ),
  ],
  [
    4,
    "a returning agent trusts its saved orders",
    () => plant(AgentCore.prototype, "surroundings", (real, now) => ({ ...real(now), mayAct: true })),
  ],
  [
    13,
    "a failover does not wait for a home that it can reach to stop",
    () =>
      plant(UnitKeeper.prototype, "stateUnder", (real, order) => (order.intent === "stop" ? "stopped" : real(order))),
  ],
  [
    13,
    "a standby claims to be newer than it is",
    () =>
      plant(UnitKeeper.prototype, "reportOnStandby", (real, order) => {
        const { standby, move } = real(order);
        return { move, standby: { ...standby, takenAt: standby.takenAt && standby.takenAt + 10_000 } };
      }),
  ],
  [
    13,
    "a service starts on a folder that has been emptied",
    () => plant(vocabulary, "mayStartOn", (real, { stamp }, order) => real({ stamp }, order)),
  ],
  [
    13,
    "a lost standby is never made anew",
    () => plant(standbys, "keepStandby", (real, state, unit) => state.counters.find("standby") ?? real(state, unit)),
  ],
  [
    4,
    "a move to a standby commits on an earlier refresh",
    () =>
      plant(progress, "advanceMigrations", (real, state) => {
        for (const move of state.migrationsByProgress.get("active"))
          if (
            move.phase === "pausing" &&
            state.standbysOnServer.get(move.to).some(({ unitId }) => unitId === move.unitId)
          )
            migration.commit(state, move);
        real(state);
      }),
  ],
  [5, "a stubborn service is never killed", () => plant(ServiceKeeper.prototype, "kill", () => undefined)],
  [
    6,
    "a notice is dropped before it is stored",
    () => plant(Outbox.prototype, "answered", (real, _, epoch) => real(Number.POSITIVE_INFINITY, epoch)),
  ],
  [
    6,
    "a refusal is not recorded",
    () => plant(Table.prototype, "put", (real, row) => (row.kind === "refused" ? row : real(row))),
  ],
  [
    8,
    "a recovery believes the store over the agents",
    () => plant(sightings, "judge", (real, record, ...rest) => (record ? { kind: "asStored" } : real(record, ...rest))),
  ],
  [
    8,
    "a recovery keeps a tenant's old service",
    () =>
      plant(tenants, "takeOwners", (real, state, sighting, note) => {
        const before = state.tenants.find(sighting.memo.tenant?.id);
        real(state, sighting, note);
        if (before) state.tenants.put(before);
      }),
  ],
];

describe("the simulator catches a planted bug", () => {
  afterEach(() => vi.restoreAllMocks());

  test.each(PLANTED)(
    "against promise %i: %s",
    (promise, _, plantBug) => {
      plantBug();
      const broken = new Set<string>();
      for (let seed = 1; seed <= 2000 && !broken.has(`promise ${promise}`); seed += 1) {
        try {
          (promise === 8 ? simulateRestore : simulate)(seed);
        } catch (error) {
          if (!(error instanceof BrokenPromise)) throw error;
          broken.add(error.message.split(":")[0]!);
        }
        vi.clearAllMocks();
      }
      expect(broken).toContain(`promise ${promise}`);
    },
    600_000,
  );
});
