import { expect, test } from "vitest";
import { drain } from "../../src/root/core/commands/servers.js";
import { setStopped } from "../../src/root/core/commands/units.js";
import { type GivingUp, giveUp } from "../../src/root/core/moves/give-up.js";
import { migrate } from "../../src/root/core/moves/manual.js";
import { deleteFromTrash, restoreFromTrash } from "../../src/root/core/moves/trash.js";
import { trashView } from "../../src/root/views/units.js";
import { Scene } from "./scene.js";

const UNIT = 1001;

function move(scene: Scene, to: number) {
  scene.run((state) => migrate(state, UNIT, scene.address(to)));
  scene.until(() => scene.moves.at(-1)!.phase === "done");
  scene.wait(5);
}

/** The unit is on server 2, and its old copy in the trash of server 1. */
function afterAMove() {
  const scene = new Scene(3);
  scene.tenant("db");
  move(scene, 2);
  return { scene, entry: trashView(scene.state)[0]!.id };
}

function lose(scene: Scene, server: number) {
  scene.server(server).reboot(3_600_000);
  scene.wait(30);
}

const givesWay = (scene: Scene) => trashView(scene.state).map((entry) => entry.givesWay);
const givingUp = (scene: Scene, choice?: GivingUp) => () => scene.run((state) => giveUp(state, UNIT, choice));

test("a source copy gives way only once the service has been ready at its new home", () => {
  const scene = new Scene(2);
  scene.tenant("db");
  scene.server(1).diskIsLow = true;
  scene.run((state) => setStopped(state, { unit: UNIT }, true));
  scene.wait(5);
  move(scene, 2);
  scene.wait(60);
  expect(givesWay(scene)).toEqual([false]);
  scene.run((state) => setStopped(state, { unit: UNIT }, false));
  scene.wait(15);
  expect(givesWay(scene)).toEqual([]);
  expect(scene.messages("trash_gave_way")).toEqual([
    expect.stringContaining(`left the trash of ${scene.address(1)} early`),
  ]);
});

test.each([
  ["is silent", (scene: Scene) => scene.server(2).reboot(3_600_000)],
  ["has lost its disk", (scene: Scene) => scene.server(2).reboot(1000, { newDisk: true })],
])("no copy gives way while the new home %s, nor after the unit has started empty", (_, mishap) => {
  const { scene } = afterAMove();
  expect(givesWay(scene)).toEqual([true]);
  mishap(scene);
  scene.wait(30);
  scene.server(1).diskIsLow = true;
  scene.wait(30);
  givingUp(scene, { empty: true })();
  scene.until(() => scene.unit(UNIT).state === "running");
  scene.wait(30);
  expect(givesWay(scene)).toEqual([false]);
});

test("a spare copy that was lost with its disk is not said to have given way", () => {
  const { scene } = afterAMove();
  scene.server(1).reboot(1000, { newDisk: true });
  scene.wait(30);
  expect([givesWay(scene), scene.messages("trash_gave_way")]).toEqual([[], []]);
});

test("an agent that is cut off lets no copy give way on old orders", () => {
  const { scene } = afterAMove();
  scene.server(1).cutOff = true;
  scene.wait(30);
  scene.server(1).diskIsLow = true;
  scene.wait(30);
  expect(scene.server(1).trash.size).toBe(1);
});

test("give-up names the surviving copy, changes nothing by itself, and starts from the copy when told", () => {
  const { scene, entry } = afterAMove();
  const written = scene.server(1).trash.get(entry)!.data;
  lose(scene, 2);
  expect(givingUp(scene)).toThrow(new RegExp(`${entry}.* on ${scene.address(1)}.*--from ${entry}.*--empty`, "s"));
  expect(scene.unit(UNIT).server).toBe(scene.address(2));
  expect(givingUp(scene, { from: entry, stopped: true })()).toMatchObject({ server: scene.address(1), copies: [] });
  scene.wait(10);
  expect([scene.unit(UNIT).state, scene.server(1).folders.get(UNIT)?.data]).toEqual(["stopped", written]);
});

test("a unit whose chosen copy has gone waits, and does not start empty", () => {
  const { scene, entry } = afterAMove();
  lose(scene, 2);
  scene.server(1).trash.clear();
  givingUp(scene, { from: entry })();
  scene.wait(30);
  expect([scene.unit(UNIT).state, scene.runningOn(UNIT)]).toEqual(["dataMissing", []]);
});

test("a copy on a server that cannot take the unit is refused, with the cure", () => {
  const { scene, entry } = afterAMove();
  scene.run((state) => drain(state, [scene.address(1)], { remove: false }));
  lose(scene, 2);
  expect(givingUp(scene, { from: entry })).toThrow(`ballast undrain ${scene.address(1)}`);
  expect(givingUp(scene, { empty: true })().copies).toEqual([expect.stringContaining(entry)]);
});

test("a unit whose folder has vanished goes to the server that has its copy", () => {
  const { scene, entry } = afterAMove();
  scene.server(2).reboot(1000, { newDisk: true });
  scene.wait(30);
  givingUp(scene, { from: entry })();
  scene.wait(10);
  expect(scene.runningOn(UNIT)).toEqual([scene.address(1)]);
});

test("a disposable unit is given up with no flag", () => {
  const scene = new Scene(3, { server_permanent_offline_time: "1h" });
  scene.tenant("web");
  lose(scene, 1);
  expect(givingUp(scene)().message).toContain("empty");
});

test("an entry that is being deleted cannot be restored, and the order outlasts both daemons", () => {
  const { scene, entry } = afterAMove();
  move(scene, 1);
  scene.server(1).crashAgent(3000);
  scene.run((state) => deleteFromTrash(state, entry));
  expect(() => scene.run((state) => restoreFromTrash(state, entry, UNIT))).toThrow("is being deleted");
  scene.wait(1);
  scene.root.crash(100);
  scene.wait(15);
  expect([scene.server(1).trash.size, scene.server(2).trash.size]).toEqual([0, 1]);
  expect(scene.messages("trash_gave_way")).toEqual([]);
});
