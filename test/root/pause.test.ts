import { expect, test } from "vitest";
import { drain } from "../../src/root/core/commands/servers.js";
import { restart } from "../../src/root/core/commands/units.js";
import { migrate } from "../../src/root/core/moves/manual.js";
import { applying, tenantSpec } from "../simulator/operator.js";
import { Scene } from "./scene.js";

function db(name: string, service = {}) {
  const spec = tenantSpec(name, { milliCpu: 400, memoryMb: 409, serviceMb: 128 });
  return { ...spec, service: { ...spec.service, ...service } };
}

/** Tenants on the first server, whose copies foresee this last round. */
function withSecondServer(tenants, lastRoundMs: number, parameters = {}) {
  const scene = new Scene(1, parameters);
  scene.server(1).lastRoundMs = lastRoundMs;
  scene.run(applying(...tenants));
  scene.wait(5);
  scene.addMachine();
  scene.wait(1);
  return scene;
}

const phasesOf = (move) => move.history.map(({ phase }) => phase);
const untilStill = (scene: Scene) => scene.until(() => scene.state.migrationsByProgress.count("active") === 0);

test("a move that would pause for longer than maxPause never stops the service, and goes once that is raised", () => {
  const scene = withSecondServer([db("db", { maxPauseMs: 5000 })], 6000);
  const [{ id }] = scene.server(1).running;
  scene.run((state) => migrate(state, 1001, scene.address(2)));
  untilStill(scene);
  expect(scene.moves[0].abort).toMatchObject({
    as: "failed",
    reason: expect.stringMatching(/about 6\.\ds .* over its maxPause of 5s/),
  });
  expect(phasesOf(scene.moves[0])).not.toContain("pausing");
  expect(scene.unit(1001).expectedPauseMs).toBeGreaterThan(6000);
  scene.run(applying(db("db", { maxPauseMs: 20_000 })));
  scene.wait(2);
  expect(scene.server(1).running).toMatchObject([{ id }]);
  scene.run((state) => migrate(state, 1001, scene.address(2)));
  untilStill(scene);
  expect(scene.moves[1]).toMatchObject({ phase: "done", method: "reading" });
});

test("a pause that overruns before the commit point ends at the source", () => {
  const scene = withSecondServer([db("db", { maxPauseMs: 3000 })], 100, { lease_time: "60s" });
  scene.run((state) => migrate(state, 1001, scene.address(2)));
  scene.until(() => scene.moves[0].phase === "pausing");
  scene.server(2).freeze(8000);
  scene.wait(6);
  expect(scene.moves[0].abort.reason).toContain("its pause ran over its maxPause of 3s");
  expect(scene.runningOn(1001)).toEqual([scene.address(1)]);
  untilStill(scene);
  expect([scene.unit(1001).state, scene.messages("forced_kill")]).toEqual(["running", []]);
});

test("the balancer passes over a unit whose pause is too long, once, and picks another", () => {
  const scene = withSecondServer(
    [db("db1", { maxPauseMs: 2000 }), db("db2", { maxPauseMs: 2000 }), db("db3"), db("db4")],
    3000,
  );
  scene.set({ enable_rebalance: "true", balancer_idle_time: "1s" });
  scene.wait(3600);
  expect(["db1", "db2", "db3", "db4"].map((name) => scene.units(name)[0].server)).toEqual(
    [1, 1, 2, 2].map((n) => scene.address(n)),
  );
  const calledOff = scene.moves.filter(({ abort }) => abort);
  expect(new Set(calledOff.map(({ unitId }) => unitId)).size).toBe(calledOff.length);
  expect(calledOff.flatMap(phasesOf)).not.toContain("pausing");
});

test("the balancer has a limit by default, which a drain does not", () => {
  const scene = withSecondServer([db("db1"), db("db2")], 11_000);
  scene.set({ enable_rebalance: "true", balancer_idle_time: "1s" });
  scene.wait(600);
  expect(scene.unitCounts).toEqual([2, 0]);
  expect(scene.status.zones[0].balancer).toContain("over balance_max_pause of 10s");
  scene.run((state) => drain(state, [scene.address(1)], { remove: false }));
  scene.wait(60);
  expect(scene.unitCounts).toEqual([0, 2]);
});

test("a stop and a start are timed, and a start after a crash is not", () => {
  const scene = withSecondServer([db("db")], 0);
  scene.run((state) => restart(state, { unit: 1001 }));
  scene.wait(5);
  const { timings } = scene.state.units.get(1001);
  expect(timings).toEqual({ stopMs: expect.any(Number), startMs: expect.any(Number) });
  scene.server(1).end(scene.server(1).running[0], "exit");
  scene.wait(5);
  expect([scene.unit(1001).restarts, scene.state.units.get(1001).timings]).toEqual([1, timings]);
});
