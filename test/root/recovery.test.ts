import { expect, test } from "vitest";
import { dropTenant } from "../../src/root/core/commands/tenants.js";
import { setStopped } from "../../src/root/core/commands/units.js";
import { migrate } from "../../src/root/core/moves/manual.js";
import { recoveryOf } from "../../src/root/core/recovery/hearing.js";
import { recover } from "../../src/root/core/recovery/recover.js";
import { currentReign } from "../../src/root/core/recovery/reigns.js";
import { markRestored } from "../../src/root/core/recovery/restored.js";
import { tenantNamed } from "../../src/root/core/state/look-up.js";
import { submitTask } from "../../src/root/core/tasks/submit.js";
import { Scene } from "./scene.js";

function processes(scene: Scene) {
  return scene.machines.map(({ running }) => running.map(({ id }) => id));
}

function replaceStore(scene: Scene, records) {
  scene.root.replaceStore(records, 10);
  scene.wait(15);
}

function recoverByHand(scene: Scene, partial = false) {
  const result = scene.root.root!.execute(scene.clock.now, (state) => recover(state, { partial }), {
    whileRecovering: true,
  });
  scene.wait(5);
  return result.findings.map(({ message }) => message);
}

function move(scene: Scene, unit: number, server: number) {
  scene.run((state) => migrate(state, unit, scene.address(server)));
  scene.until(() => scene.state.migrationsByProgress.count("active") === 0);
}

test("an old backup takes over what was moved, changed, made and dropped since, and touches nothing", () => {
  const scene = new Scene(3);
  for (const name of ["db1", "db2", "web"]) scene.tenant(name);
  const backup = markRestored(scene.root.backUp());
  scene.addMachine();
  scene.wait(1);
  move(scene, 1001, 4);
  scene.tenant("db2", { command: "serve2", memoryMb: 2048 });
  scene.run((state) => dropTenant(state, tenantNamed(state, "web"), "remove"));
  scene.tenant("db3");
  scene.set({ trash_retention: "30d" });
  scene.wait(1);
  for (let restarts = 0; restarts < 3; restarts += 1) {
    scene.root.crash(10);
    scene.wait(3);
  }
  const [running, { units }, { epoch }] = [processes(scene), scene.status, currentReign(scene.state)];
  replaceStore(scene, backup);
  expect(recoveryOf(scene.state)).toBeUndefined();
  expect(processes(scene)).toEqual(running);
  // How long a service took to stop is known only to the server where it did.
  expect(scene.status.units).toEqual(units.map((unit) => ({ ...unit, expectedPauseMs: expect.any(Number) })));
  expect(scene.status.tenants.map(({ name }) => name)).toEqual(["db1", "db2", "db3"]);
  expect(scene.state.settings.trash_retention).toBe(30 * 86_400_000);
  expect(currentReign(scene.state).epoch).toBeGreaterThan(epoch);
  expect(scene.state.counters.get("server").last).toBe(4);
  expect(scene.tenant("db4")).toMatchObject([{ id: 20_001, state: "running" }]);
});

test("a task that was queued in the backup does not run a second time, and a later one is followed to its end", () => {
  const scene = new Scene(1);
  scene.tenant("batch");
  const submit = (word: string) =>
    scene.run((state) => submitTask(state, { tenant: "batch", command: [word], env: {}, memoryMb: 1024 }));
  const [, queued] = [submit("work"), submit("work")];
  scene.wait(0.02);
  const backup = markRestored(scene.root.backUp());
  scene.until(() => scene.state.tasks.get(queued).state === "ended");
  const later = submit("forever");
  scene.wait(3);
  const { launches } = scene.referee;
  replaceStore(scene, backup);
  expect(scene.referee.launches).toBe(launches);
  expect(scene.state.tasks.get(queued).ending?.reason).toMatch(/too old to say whether it ran/);
  scene.server(1).end(scene.server(1).running[0]!, "exit");
  scene.wait(1);
  expect(scene.state.tasks.get(later).ending?.cause).toBe("exit");
});

test("commands are refused until every server is heard, those that joined after the backup too", () => {
  const scene = new Scene(2);
  scene.tenant("db1");
  const backup = markRestored(scene.root.backUp());
  scene.addMachine();
  scene.wait(1);
  move(scene, 1001, 3);
  scene.server(2).cutOff = true;
  scene.server(3).cutOff = true;
  replaceStore(scene, backup);
  scene.wait(60);
  const unheard = "127.0.0.2:2882, 1 server that the store does not know";
  expect(() => scene.tenant("web")).toThrow(`It has yet to hear from ${unheard}.`);
  expect(() => recoverByHand(scene)).toThrow(`there is no word from ${unheard}; wait, or add --partial`);
  expect(scene.status.alerts[0]).toMatch(/^the root service is recovering/);
  for (const machine of scene.machines) machine.cutOff = false;
  scene.wait(15);
  expect(scene.unit(1001)).toMatchObject({ server: scene.address(3), state: "running" });
});

test("a source that was handing its data over stays stopped while its destination is unheard", () => {
  const scene = new Scene(2);
  scene.tenant("db1");
  const backup = markRestored(scene.root.backUp());
  scene.run((state) => migrate(state, 1001, scene.address(2)));
  scene.until(() => scene.moves[0]?.handedOverAt !== undefined);
  scene.server(1).cutOff = true;
  scene.until(() => scene.runningOn(1001).length > 0);
  scene.server(1).cutOff = false;
  scene.server(2).cutOff = true;
  replaceStore(scene, backup);
  expect(recoverByHand(scene, true)).toEqual([expect.stringMatching(/^unit 1001 of db1 stays stopped on 127.0.0.1/)]);
  expect(scene.runningOn(1001)).toEqual([scene.address(2)]);
  scene.server(2).cutOff = false;
  scene.wait(15);
  expect(recoverByHand(scene)).toEqual([
    "unit 1001 of db1 has moved from 127.0.0.1:2882 to 127.0.0.2:2882",
    "the outdated copy of unit 1001 on 127.0.0.1:2882 goes to the trash",
  ]);
  expect(scene.unit(1001)).toMatchObject({ server: scene.address(2), state: "running", restarts: 0 });
});

test("a store that was put back by hand is noticed, even in the same epoch, and waits for an operator", () => {
  const scene = new Scene(1);
  scene.tenant("db1");
  const copy = scene.root.backUp();
  scene.run((state) => setStopped(state, { unit: 1001 }, true));
  scene.wait(3);
  replaceStore(scene, copy);
  scene.wait(60);
  expect(recoveryOf(scene.state)).toEqual({ cause: "behind" });
  expect(recoverByHand(scene)).toEqual(["unit 1001 of db1 keeps the newer orders that 127.0.0.1:2882 has"]);
  expect([scene.unit(1001).state, scene.runningOn(1001)]).toEqual(["stopped", []]);
});

test("a root that was started empty by mistake leaves no trace on the agents", () => {
  const scene = new Scene(2);
  scene.tenant("db1", { units: 2 });
  const [running, real] = [processes(scene), scene.root.backUp()];
  replaceStore(scene, []);
  scene.wait(60);
  expect([recoveryOf(scene.state), scene.status.servers]).toEqual([{ cause: "empty" }, []]);
  replaceStore(scene, real);
  expect([recoveryOf(scene.state), processes(scene)]).toEqual([undefined, running]);
  expect(scene.tenant("web")).toMatchObject([{ id: 1003, state: "running" }]);
});

test("with no backup at all, the agents alone rebuild the cluster", () => {
  const scene = new Scene(2);
  for (const name of ["db1", "web", "batch"]) scene.tenant(name, { units: 2 });
  const [running, { clusterId, units }] = [processes(scene), scene.status];
  replaceStore(scene, []);
  recoverByHand(scene);
  expect(processes(scene)).toEqual(running);
  expect(scene.status).toMatchObject({ clusterId, units, alerts: [] });
  scene.tenant("db1", { units: 2 });
  expect(processes(scene)).toEqual(running);
});

test("a unit whose server lost its disk after the backup does not start empty", () => {
  const scene = new Scene(1);
  scene.server(1).cutOff = true;
  scene.tenant("db1");
  const backup = markRestored(scene.root.backUp());
  scene.server(1).cutOff = false;
  scene.until(() => scene.runningOn(1001).length > 0);
  scene.server(1).reboot(100, { newDisk: true });
  replaceStore(scene, backup);
  scene.wait(30);
  expect(scene.unit(1001).state).toBe("dataMissing");
});
