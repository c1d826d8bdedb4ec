import { expect, test } from "vitest";
import { basisOf } from "../../src/planner/rules/basis.js";
import { drain } from "../../src/root/core/commands/servers.js";
import { cancelMigration, migrate } from "../../src/root/core/moves/manual.js";
import { snapshot } from "../../src/root/core/state/ledger.js";
import { killTask } from "../../src/root/core/tasks/lifecycle.js";
import { submitTask } from "../../src/root/core/tasks/submit.js";
import { applySavedPlan } from "../../src/root/core/zones/operator-plans.js";
import { migrationView } from "../../src/root/views/moves.js";
import { Scene } from "./scene.js";

/** Two units on the first of two servers, each with a task that never ends. */
function lopsided({ busy = true, ...parameters } = {}) {
  const scene = new Scene(1, { migration_task_deadline: "60s", balancer_idle_time: "1s", ...parameters });
  const tasks = ["db1", "db2"].flatMap((tenant) => {
    scene.tenant(tenant);
    return busy ? [scene.run((state) => submitTask(state, { tenant, command: ["forever"], env: {} }))] : [];
  });
  scene.addMachine();
  scene.wait(1);
  return { scene, tasks, running: () => scene.state.tasksByState.count("running") };
}

function applyPlan(scene: Scene, goal, from: number, to: number) {
  const unit = scene.status.units.find(({ server }) => server === scene.address(from))!.id;
  const moves = [{ unit, from: scene.address(from), to: scene.address(to), wave: 1, reason: "planned" }];
  scene.run((state) => applySavedPlan(state, { goal, moves, basis: basisOf(snapshot(state), ["z1"]) }));
}

test("the balancer gives its move up rather than stop a task, and tries again when the task has ended", () => {
  const { scene, tasks, running } = lopsided();
  scene.set({ enable_rebalance: "true" });
  scene.wait(3600);
  expect([running(), scene.moves.map(({ phase }) => phase)]).toEqual([2, ["cancelled"]]);
  expect(scene.status.zones[0].balancer).toMatch(/because it is running task \d, a long one/);
  scene.run((state) => killTask(state, tasks[1]));
  scene.wait(60);
  expect([running(), scene.unitCounts, scene.moves.at(-1).unitId]).toEqual([1, [1, 1], 1002]);
});

test("a saved balance plan stops no task either, and a drain does", () => {
  const { scene, running } = lopsided();
  applyPlan(scene, "balance", 1, 2);
  scene.wait(120);
  expect([running(), scene.moves[0].phase]).toEqual([2, "cancelled"]);
  scene.run((state) => drain(state, [scene.address(1)], { remove: false }));
  scene.wait(120);
  expect([running(), scene.unitCounts]).toEqual([0, [0, 2]]);
});

test.each([
  ["waiting", "cancelled"],
  ["copying", "cancelled"],
  ["pausing", "done"],
])("switching the balancer off while its move is %s leaves that move %s", (phase, outcome) => {
  const { scene } = lopsided({ busy: phase === "waiting" });
  scene.set({ enable_rebalance: "true" });
  scene.until(() => scene.moves[0]?.phase === phase);
  const launches = scene.referee.launches;
  scene.set({ enable_rebalance: "false" });
  scene.wait(30);
  expect([scene.moves[0].phase, scene.referee.launches - launches]).toEqual([outcome, outcome === "done" ? 1 : 0]);
  expect(scene.state.units.get(scene.moves[0].unitId).rest).toBeUndefined();
});

test.each(["room", "drain"])("what a saved %s plan frees lasts for the stated time, across a restart", (goal) => {
  const { scene } = lopsided({ busy: false, enable_rebalance: "true", balance_cool_down: "20m" } as never);
  scene.wait(60);
  applyPlan(scene, goal, 2, 1);
  scene.wait(60);
  scene.root.crash(100);
  scene.wait(18 * 60);
  expect(scene.unitCounts).toEqual([2, 0]);
  expect(scene.messages("finish_plan").at(-1)).toContain("leaves its room alone for 20m");
  expect(scene.status.zones[0].balancer).toMatch(/^idle: keeping the room that plan 2 made, for another 1/);
  scene.wait(120);
  expect(scene.unitCounts).toEqual([1, 1]);
});

test("a unit whose drain was cancelled is not called pinned", () => {
  const scene = new Scene(2);
  scene.tenant("db");
  scene.run((state) => drain(state, [scene.address(1)], { remove: false }));
  scene.until(() => scene.moves[0]?.phase === "copying");
  scene.run((state) => cancelMigration(state, 1001));
  scene.wait(30);
  expect(scene.messages("plan_short")).toEqual([
    `zone z1 cannot fully drain: unit 1001 stays because its last move was cancelled; \`ballast drain ${scene.address(1)}\` tries again`,
  ]);
});

test.each(["starting", "releasing"])("after a cancel while %s, the move back tells the whole pause", (phase) => {
  const scene = new Scene(2);
  scene.tenant("db");
  scene.run((state) => migrate(state, 1001, scene.address(2)));
  scene.until(() => scene.moves[0].phase === phase);
  scene.run((state) => cancelMigration(state, 1001));
  scene.server(2).freeze(4000);
  const stoppedAt = scene.moves[0].history.find(
    (step) => step.phase === (phase === "starting" ? "pausing" : "turning"),
  );
  scene.until(() => scene.moves[1]?.phase === "starting");
  scene.until(() => scene.state.units.get(1001).health?.state === "running");
  const { pauseMs } = migrationView(scene.state, 2);
  expect(pauseMs).toBeGreaterThan(4000);
  expect(Math.abs(pauseMs - (scene.clock.now - stoppedAt.at))).toBeLessThan(5);
});
