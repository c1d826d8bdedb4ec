import { expect, test } from "vitest";
import { restart, setPinned, setStopped } from "../../src/root/core/commands/units.js";
import { killTask } from "../../src/root/core/tasks/lifecycle.js";
import { submitTask } from "../../src/root/core/tasks/submit.js";
import { Scene } from "./scene.js";

function sceneWithTask(...command: string[]) {
  const scene = new Scene(1);
  scene.tenant("batch");
  const id = scene.run((state) => submitTask(state, { tenant: "batch", command, env: {} }));
  scene.wait(1);
  return { scene, id, ending: () => scene.state.tasks.get(id).ending };
}

test("a task that outlasts its signal is stored as killed by force", () => {
  const { scene, id, ending } = sceneWithTask("forever", "stubborn");
  scene.run((state) => killTask(state, id));
  scene.wait(15);
  expect(ending()).toMatchObject({ forced: true, exitStatus: 137 });
  expect(scene.messages("forced_kill")).toEqual([
    "task 1 of batch did not stop within 10s of SIGTERM, and was killed (an operator sent SIGTERM)",
  ]);
});

test("a task that exits 0 on its signal while its agent restarts was still cut short", () => {
  const { scene, id, ending } = sceneWithTask("forever", "stubborn");
  scene.run((state) => killTask(state, id));
  scene.wait(1);
  scene.server(1).crashAgent(1000);
  scene.server(1).end(scene.server(1).running[0], "exit", 0);
  scene.wait(3);
  expect(ending()).toMatchObject({ cause: "signal", exitStatus: 143 });
});

test("a forced kill is stored once, though its agent dies before it sees the end", () => {
  const scene = new Scene(1);
  scene.tenant("db", { command: "stubborn" });
  scene.run((state) => setStopped(state, { tenant: "db" }, true));
  scene.until(() => scene.server(1).running.length === 0);
  scene.server(1).crashAgent(1000);
  scene.wait(5);
  expect([scene.messages("forced_kill").length, scene.unit(1001).state]).toEqual([1, "stopped"]);
});

test("a forced kill is no failure of the settings that follow it", () => {
  const scene = new Scene(2);
  scene.tenant("db", { units: 2, command: "stubborn" });
  scene.run((state) => restart(state, { tenant: "db" }));
  scene.wait(60);
  expect([scene.messages("forced_kill").length, scene.messages("service_failed"), scene.status.alerts]).toEqual([
    2,
    [],
    [],
  ]);
});

test("one service's crash loop pushes no other's kill out of an agent that is cut off", () => {
  const scene = new Scene(1, { server_permanent_offline_time: "1d" });
  scene.tenant("db");
  scene.tenant("web", { command: "false" });
  const machine = scene.server(1);
  machine.isAway = true;
  machine.end(machine.running[0], "memory");
  scene.wait(4 * 3600);
  machine.isAway = false;
  scene.wait(30);
  expect(scene.messages("memory_kill")).toHaveLength(1);
});

test("a unit that its tenants file pins is not said to be unpinned", () => {
  const scene = new Scene(1);
  scene.tenant("db", {}, { pinned: true });
  expect(() => scene.run((state) => setPinned(state, { unit: 1001 }, false))).toThrow("is pinned by its tenants file");
});
