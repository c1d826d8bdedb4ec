import { expect, test } from "vitest";
import { apply } from "../../src/root/core/commands/apply.js";
import { createConfig, resizeConfig } from "../../src/root/core/commands/configs.js";
import { createPool } from "../../src/root/core/commands/pools.js";
import { createTenant, dropTenant } from "../../src/root/core/commands/tenants.js";
import { restart, setStopped } from "../../src/root/core/commands/units.js";
import { configNamed, tenantNamed } from "../../src/root/core/state/look-up.js";
import { tenantSpecsView } from "../../src/root/views/settings.js";
import { tenantSpec } from "../simulator/operator.js";
import { Scene } from "./scene.js";

const applyIn = (scene: Scene, tenants, flags = {}) =>
  scene.run((state) => apply(state, { tenants, trashData: false, overwrite: false, ...flags }));
const commands = (scene: Scene) =>
  scene.machines.map(({ running }) => running.map(({ order }) => order.service.command[0]).join());

test("a file is placed whole or not at all", () => {
  const scene = new Scene(2);
  const tenants = [tenantSpec("db1"), tenantSpec("db2", { units: 2, memoryMb: 3500 })];
  expect(() => applyIn(scene, tenants)).toThrow(
    "no server in zone z1 can take unit 2 of 2 new units (1 CPU / 3500M) for tenant db2",
  );
  expect([scene.status.tenants, scene.state.pools.size, scene.state.configs.size]).toEqual([[], 0, 0]);
  expect(scene.tenant("db1")[0].id).toBe(1001);
});

test("a dry run lists each restart, and stores nothing", () => {
  const scene = new Scene(2);
  scene.tenant("db", { units: 2 });
  const tenants = [tenantSpec("db", { units: 2, command: "serve2" })];
  const { changes } = scene.root.root!.execute(scene.clock.now, (state) => apply(state, { tenants }), { dryRun: true });
  expect(changes.map(({ message }) => message)).toEqual([
    "change service.command (needs a restart)",
    `restart unit 1001 on ${scene.address(1)}`,
    `restart unit 1002 on ${scene.address(2)}`,
  ]);
  expect(scene.root.root!.takeOutput().changes).toEqual([]);
});

test.each([
  ["a new command", (scene) => applyIn(scene, [tenantSpec("db", { units: 3, command: "serve2" })])],
  ["a new size", (scene) => applyIn(scene, [tenantSpec("db", { units: 3, milliCpu: 2000 })])],
  ["a restart", (scene) => scene.run((state) => restart(state, { tenant: "db" }))],
])("%s rolls out one unit at a time", (_, change) => {
  const scene = new Scene(3);
  scene.tenant("db", { units: 3 });
  const { launches } = scene.referee;
  change(scene);
  const running = () => scene.units("db").filter(({ state }) => state === "running").length;
  scene.until(
    () => scene.referee.launches === launches + 3 && running() === 3,
    () => expect(running()).toBeGreaterThanOrEqual(2),
  );
});

test("a roll-out halts at the first failure, and the old file goes back without touching the rest", () => {
  const scene = new Scene(3);
  scene.tenant("db", { units: 3 });
  const untouched = () => [2, 3].map((server) => scene.server(server).running[0].id);
  const before = untouched();
  scene.tenant("db", { units: 3, command: "false" });
  scene.wait(120);
  expect(scene.status.alerts).toContain("the roll-out of db has halted: unit 1001 does not start");
  scene.tenant("db", { units: 3 });
  scene.wait(10);
  expect([commands(scene), untouched(), scene.status.alerts, scene.state.services.size]).toEqual([
    ["serve", "serve", "serve"],
    before,
    [],
    1,
  ]);
});

test("nothing that holds data is removed without being told to, and then it goes to the trash", () => {
  const scene = new Scene(2);
  scene.tenant("db", { units: 2 });
  const fewer = [tenantSpec("db")];
  expect(() => applyIn(scene, fewer)).toThrow(
    `remove the data of unit 1002 of db on ${scene.address(2)}; add --trash-data`,
  );
  expect(() => applyIn(scene, [{ ...tenantSpec("db", { units: 2 }), service: undefined }])).toThrow("add --trash-data");
  expect(() => applyIn(scene, [{ ...tenantSpec("db", { units: 2 }), service: tenantSpec("web").service }])).toThrow(
    "add --trash-data",
  );
  expect(applyIn(scene, [tenantSpec("web")]).changes.every(({ tenant }) => tenant === "web")).toBe(true);
  applyIn(scene, fewer, { trashData: true });
  scene.wait(5);
  expect([scene.units("db").length, scene.server(2).trash.size]).toEqual([1, 1]);
});

test("a dropped unit's memory is not offered to others until its service is gone", () => {
  const scene = new Scene(1);
  scene.tenant("db1", { memoryMb: 4096 });
  scene.run((state) => dropTenant(state, tenantNamed(state, "db1"), "remove"));
  expect(() => applyIn(scene, [tenantSpec("db2")])).toThrow("no server in zone z1");
  scene.wait(5);
  expect(scene.tenant("db2")).toHaveLength(1);
});

test("growth must fit in place, and shrinking must leave room for what is in use", () => {
  const scene = new Scene(1);
  scene.tenant("db1");
  scene.tenant("db2", { memoryMb: 2048 });
  expect(() => applyIn(scene, [tenantSpec("db1", { memoryMb: 3072 })])).toThrow("cannot grow to 1 CPU / 3G");
  expect(scene.state.events.all().at(-1)?.refusal).toMatchObject({
    servers: [{ failed: [{ rule: "memory", needed: 2048, free: 1024 }] }],
    largest: [{ memoryMb: 2048 }],
  });
  const smaller = { ...tenantSpec("db1").size!, memoryMb: 256 };
  expect(() => scene.run((state) => resizeConfig(state, configNamed(state, "db1_unit"), smaller))).toThrow(
    "needs 512M for its service",
  );
});

test("a stopped unit keeps its data and its room, and each unit keeps its index", () => {
  const scene = new Scene(3);
  scene.tenant("db", { units: 3 });
  scene.run((state) => setStopped(state, { tenant: "db" }, true));
  scene.wait(10);
  expect([commands(scene), scene.status.servers.map(({ reservedMb }) => reservedMb)]).toEqual([
    ["", "", ""],
    [1024, 1024, 1024],
  ]);
  scene.run((state) => setStopped(state, { unit: 1002 }, false));
  scene.wait(5);
  expect([commands(scene), scene.server(2).running[0].order.unitIndex]).toEqual([["", "serve", ""], 1]);
});

test("a tenant runs only on the servers that it lists", () => {
  const scene = new Scene(3);
  expect(scene.tenant("db", {}, { servers: [scene.address(3)] })[0].server).toBe(scene.address(3));
  expect(() => scene.tenant("db", { units: 2 }, { servers: [scene.address(3)] })).toThrow("no server in zone z1");
  expect(() => scene.tenant("db", {}, { servers: [scene.address(1)] })).toThrow("which is not among its servers");
});

test("the file and changes made elsewhere do not undo each other", () => {
  const scene = new Scene(1);
  const file = tenantSpec("batch");
  applyIn(scene, [file]);
  scene.run((state) => resizeConfig(state, configNamed(state, "batch_unit"), { ...file.size!, memoryMb: 2048 }));
  expect(applyIn(scene, [file])).toEqual({
    changes: [],
    warnings: [expect.stringContaining("was set to 1 CPU / 2G outside this file, and stays so")],
  });
  expect(applyIn(scene, [tenantSpec("batch", { memoryMb: 3072 })]).warnings).toEqual([
    expect.stringContaining("the file overwrites that with 1 CPU / 3G"),
  ]);
  expect(scene.unit(1001).memoryMb).toBe(3072);
});

test("a service can be attached to a tenant made of a config and a pool, and an export applies as no change", () => {
  const scene = new Scene(2);
  const { size, service } = tenantSpec("db");
  scene.run((state) => {
    const configId = createConfig(state, { name: "small", size, implicit: false, options: {} }).id;
    createPool(state, {
      name: "p",
      configId,
      unitCount: 2,
      zones: ["z1"],
      tenantId: createTenant(state, "db", {}).id,
      options: {},
    });
  });
  for (let times = 0; times < 2; times += 1) applyIn(scene, [{ name: "db", service, parameters: {}, pinned: false }]);
  scene.wait(3);
  expect(commands(scene)).toEqual(["serve", "serve"]);
  expect(applyIn(scene, tenantSpecsView(scene.state))).toEqual({ changes: [], warnings: [] });
});

test("apply warns when a unit's room for tasks is under the minimum", () => {
  const scene = new Scene(1, { task_minimum_memory: "1G" });
  expect(applyIn(scene, [tenantSpec("db")]).warnings).toEqual([
    expect.stringContaining("a unit has 512M for tasks, under the smallest grant of 1G"),
  ]);
});
