import { expect, test } from "vitest";
import { maintain, undrain } from "../../src/root/core/commands/servers.js";
import { restart, setStopped } from "../../src/root/core/commands/units.js";
import { Scene } from "./scene.js";

const commands = (scene: Scene) =>
  scene.machines.map(({ running }) => running.map(({ order }) => order.service.command[0]).join());
const halted = (scene: Scene) => scene.status.tenants[0].rollout?.halted;

function sceneOf(units: number) {
  const scene = new Scene(units, { lease_time: "10s", server_permanent_offline_time: "1h" });
  scene.tenant("db", { units });
  return scene;
}

test.each([
  { away: 1, silentSeconds: 20 },
  { away: 2, silentSeconds: 20 },
  { away: 2, silentSeconds: 0.1 },
])("the last unit that serves is left alone, $silentSeconds s after server $away went", ({ away, silentSeconds }) => {
  const scene = sceneOf(2);
  const survivor = scene.server(3 - away);
  const [{ id, order }] = survivor.running;
  scene.server(away).isAway = true;
  scene.wait(silentSeconds);
  scene.tenant("db", { units: 2, command: "serve2" });
  scene.wait(60);
  expect(survivor.running.map((process) => process.id)).toEqual([id]);
  expect(halted(scene)).toBe(
    `unit ${order.unitId} is the last that serves, since unit ${1000 + away} is on ${scene.address(away)}, which is silent`,
  );
  scene.server(away).isAway = false;
  scene.until(
    () => commands(scene).join() === "serve2,serve2",
    () => expect(commands(scene).join()).not.toBe(","),
  );
});

test("a roll-out passes over a silent server while another unit serves", () => {
  const scene = sceneOf(3);
  scene.server(2).isAway = true;
  scene.tenant("db", { units: 3, command: "serve2" });
  scene.wait(60);
  expect([commands(scene), halted(scene)]).toEqual([
    ["serve2", "serve", "serve2"],
    `unit 1002 is on ${scene.address(2)}, which is silent`,
  ]);
});

test("a roll-out waits for a server in maintenance", () => {
  const scene = sceneOf(2);
  scene.run((state) => maintain(state, scene.address(2)));
  scene.tenant("db", { units: 2, command: "serve2" });
  scene.wait(60);
  expect([commands(scene), halted(scene)]).toEqual([
    ["serve", ""],
    `unit 1002 is on ${scene.address(2)}, which is in maintenance`,
  ]);
  scene.run((state) => undrain(state, [scene.address(2)]));
  scene.wait(20);
  expect(commands(scene)).toEqual(["serve2", "serve2"]);
});

test("while a roll-out is halted, a unit that crashes comes back with the settings that worked", () => {
  const scene = sceneOf(2);
  scene.tenant("db", { units: 2, command: "false" });
  scene.wait(20);
  scene.server(2).end(scene.server(2).running[0], "exit");
  scene.wait(20);
  expect([scene.unit(1002).state, commands(scene)[1], halted(scene)]).toEqual([
    "running",
    "serve",
    "unit 1001 does not start",
  ]);
});

test.each([
  ["restarting it", (state) => restart(state, { unit: 1001 })],
  ["stopping the silent one", (state) => setStopped(state, { unit: 1002 }, true)],
])("an operator can have the last unit updated by %s", (_, command) => {
  const scene = sceneOf(2);
  scene.server(2).isAway = true;
  scene.wait(20);
  scene.tenant("db", { units: 2, command: "serve2" });
  scene.run(command);
  scene.wait(10);
  expect(commands(scene)[0]).toBe("serve2");
});

test("a new unit gets a gateway port, however many in a row are taken when their turn comes again", () => {
  const scene = new Scene(1);
  const small = { milliCpu: 10, memoryMb: 16, serviceMb: 16 };
  for (let count = 0; count < 20; count += 1) scene.tenant(`db${count}`, small);
  scene.run((state) => state.counters.put({ name: "gatewayPort", last: 3999 }));
  expect(scene.tenant("db-late", small)[0].gatewayPort).toBe(16_020);
});
