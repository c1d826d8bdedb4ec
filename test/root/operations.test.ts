import { describe, expect, test } from "vitest";
import { drain } from "../../src/root/core/commands/servers.js";
import { dropTenant } from "../../src/root/core/commands/tenants.js";
import { restart, setStopped } from "../../src/root/core/commands/units.js";
import { cancelMigration, migrate } from "../../src/root/core/moves/manual.js";
import { applyFile } from "../../src/root/core/operations/apply.js";
import { markRestored } from "../../src/root/core/recovery/restored.js";
import { tenantNamed } from "../../src/root/core/state/look-up.js";
import { CAPACITY } from "../simulator/machine.js";
import { tenantSpec } from "../simulator/operator.js";
import { Scene } from "./scene.js";

const latest = (scene: Scene) => scene.state.operations.all().at(-1)!;

function ended(scene: Scene, id = latest(scene).id) {
  scene.until(() => scene.root.root && scene.state.operations.get(id).state !== "running");
  return scene.state.operations.get(id);
}

const share = (eighths: number) => ({ milliCpu: 100, memoryMb: (CAPACITY.memoryMb * eighths) / 8, serviceMb: 128 });
const file =
  (tenants, flags = {}) =>
  (state) =>
    applyFile(state, { tenants, trashData: false, overwrite: false, makeRoom: true, ...flags });

/** Each of four servers is three eighths full, so two large tenants take a round of moves each. */
function fragmented() {
  const scene = new Scene(4);
  for (const name of ["db1", "db2", "db3", "db4"]) scene.tenant(name, share(3));
  expect(scene.unitCounts).toEqual([1, 1, 1, 1]);
  return scene;
}
const LARGE = [tenantSpec("large1", share(7)), tenantSpec("large2", share(7))];
const largeTenants = (scene: Scene) => scene.status.tenants.filter(({ name }) => name.startsWith("large"));

function makingRoom(flags = {}) {
  const scene = fragmented();
  expect(scene.run(file(LARGE, flags)).applied).toBe(false);
  scene.until(() => scene.moves.length > 0);
  return { scene, id: latest(scene).id };
}

describe("an apply that makes room", () => {
  test("goes through all its rounds by itself, and then forgets the file", () => {
    const { scene } = makingRoom({ untilReady: true });
    const { state, subject, apply } = ended(scene);
    expect([state, subject.plans.length]).toEqual(["done", 2]);
    expect(apply.changes.map(({ action }) => action)).toEqual(["move", "move", "create", "place", "create", "place"]);
    expect(["large1", "large2"].flatMap((name) => scene.units(name).map((unit) => unit.state))).toEqual([
      "running",
      "running",
    ]);
    expect([scene.state.pendingFiles.size, scene.state.holds.size]).toEqual([0, 0]);
  });

  test("is applied once, at whichever save the root service dies", () => {
    for (let saves = 1, isOver = false; !isOver; saves += 1) {
      const scene = fragmented();
      scene.root.ask(file(LARGE));
      for (let left = saves; left > 0 && !isOver; left -= 1) {
        const last = scene.referee.lastSaveAt;
        scene.until(() => scene.referee.lastSaveAt > last);
        isOver = latest(scene).state !== "running";
      }
      scene.root.crash(300);
      scene.wait(0.4);
      expect(ended(scene), `after ${saves} saves`).toMatchObject({ state: "done", apply: { applied: true } });
      expect([largeTenants(scene).length, scene.moves.length, scene.state.operations.size]).toEqual([2, 2, 1]);
    }
  });

  test("is joined by the same file, and overruled by another", () => {
    const { scene, id } = makingRoom();
    scene.run(file(LARGE));
    expect(() => scene.run(file([tenantSpec("large1", share(80))]))).toThrow("no server");
    expect(latest(scene)).toMatchObject({ id, state: "running" });
    scene.run(file([tenantSpec("large1", share(1))]));
    expect(ended(scene, id).problems).toEqual([expect.stringContaining("a later apply")]);
    scene.wait(60);
    expect([largeTenants(scene).length, scene.units("large1")[0].memoryMb]).toEqual([1, share(1).memoryMb]);
    expect([scene.state.pendingFiles.size, scene.state.holds.size]).toEqual([0, 0]);
  });

  test("does not bring back a tenant that was dropped meanwhile", () => {
    const scene = fragmented();
    scene.tenant("batch", share(1));
    scene.run(file([tenantSpec("batch", share(1)), LARGE[0]]));
    const { id } = latest(scene);
    scene.run((state) => dropTenant(state, tenantNamed(state, "batch"), "remove"));
    expect(ended(scene, id).problems).toEqual([expect.stringContaining("batch was dropped")]);
    expect(scene.status.tenants).toHaveLength(4);
  });

  test("ends, with nothing applied, when its move is called off", () => {
    const { scene, id } = makingRoom();
    scene.run((state) => cancelMigration(state, scene.moves[0].unitId));
    expect(ended(scene, id).problems).toEqual([expect.stringContaining("no room was made, and nothing was applied")]);
    expect(largeTenants(scene)).toEqual([]);
  });

  test("is refused, with the reason stored, when no moves will do", () => {
    const scene = new Scene(2);
    for (const name of ["db1", "db2"]) scene.tenant(name, share(3), { pinned: true });
    scene.run(file([LARGE[0]]));
    const { refused } = ended(scene);
    scene.wait(1);
    expect(refused).toMatchObject({ code: "no_room", refusal: { scattered: false } });
    expect(scene.messages("refused")).toEqual([expect.stringContaining("no moves were found")]);
  });

  test("is not taken up again from a backup", () => {
    const { scene, id } = makingRoom();
    scene.wait(0.01);
    const backup = scene.root.backUp();
    ended(scene);
    for (const { name } of LARGE) scene.run((state) => dropTenant(state, tenantNamed(state, name), "remove"));
    const lastId = ended(scene).id;
    scene.root.replaceStore(markRestored(backup), 100);
    expect(ended(scene, id).problems).toEqual([expect.stringContaining("had to recover")]);
    scene.wait(60);
    expect([largeTenants(scene), scene.state.pendingFiles.size]).toEqual([[], 0]);
    scene.run((state) => restart(state, { tenant: "db1" }));
    expect(latest(scene).id).toBeGreaterThan(lastId);
  });
});

test("a plain apply is no operation", () => {
  const scene = new Scene(1);
  expect(scene.run(file([tenantSpec("db")])).applied).toBe(true);
  expect(scene.state.operations.size).toBe(0);
});

test("a drain says what it waits for, and ends across a restart", () => {
  const scene = new Scene(2);
  const [{ id, server }] = scene.tenant("db");
  scene.run((state) => drain(state, [server], { remove: false }));
  expect(latest(scene).wait.for).toBe(`the units of ${server} to move`);
  scene.until(() => scene.moves.length > 0);
  scene.root.crash(500);
  expect(ended(scene, 1)).toMatchObject({ state: "done", result: expect.stringContaining("is drained") });
  expect(scene.runningOn(id)).toEqual([scene.unit(id).server]);
});

test("a move that is called off fails, and the calling off is done", () => {
  const scene = new Scene(2);
  const [{ id }] = scene.tenant("db");
  scene.run((state) => migrate(state, id, scene.address(2)));
  scene.run((state) => cancelMigration(state, id));
  expect([ended(scene, 1).state, ended(scene, 2).state]).toEqual(["failed", "done"]);
});

test("a repeated command joins its operation, and only the latest are kept", () => {
  const scene = new Scene(1);
  scene.tenant("db");
  const stop = () => scene.run((state) => setStopped(state, { tenant: "db" }, true));
  for (let times = 0; times < 10; times += 1) stop();
  expect([ended(scene).state, scene.state.operations.size]).toEqual(["done", 1]);
  for (let times = 0; times < 2010; times += 1) stop();
  expect([scene.state.operations.size, latest(scene).id]).toEqual([2000, 2011]);
});

test("an operation on many units is rewritten only a few times", () => {
  const scene = new Scene(4);
  const tenants = Array.from({ length: 24 }, (_, n) => tenantSpec(`web${n}`, share(1)));
  let writes = 0;
  scene.state.operations.onCommit(() => void writes++);
  scene.run(file(tenants, { untilReady: true }));
  expect(ended(scene).state).toBe("done");
  expect(writes).toBeLessThan(tenants.length / 2);
});
