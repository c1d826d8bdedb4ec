import { expect, test } from "vitest";
import { drain, undrain } from "../../src/root/core/commands/servers.js";
import { setPinned } from "../../src/root/core/commands/units.js";
import { cancelMigration, migrate } from "../../src/root/core/moves/manual.js";
import { applying, tenantSpec } from "../simulator/operator.js";
import { Scene } from "./scene.js";

/** Each unit is a tenth of a server. */
function withTenths(servers: number, units: number, parameters = {}) {
  const scene = new Scene(servers, { enable_rebalance: "true", balancer_idle_time: "5s", ...parameters });
  scene.run(
    applying(
      ...Array.from({ length: units }, (_, index) =>
        tenantSpec(`db${index}`, { milliCpu: 400, memoryMb: 409, serviceMb: 128 }),
      ),
    ),
  );
  scene.wait(10);
  return scene;
}

const inFlight = (scene: Scene) => scene.state.migrationsByProgress.get("active");

test("a new server receives exactly four of twelve units, never more at once than the cap", () => {
  const scene = withTenths(2, 12, { max_migrations: "2" });
  scene.addMachine();
  let most = 0;
  scene.until(
    () => scene.messages("finish_plan").length > 0,
    () => {
      most = Math.max(most, inFlight(scene).length);
    },
  );
  scene.wait(120);
  expect({ most, counts: scene.unitCounts, moves: scene.moves.map(({ phase }) => phase) }).toEqual({
    most: 2,
    counts: [4, 4, 4],
    moves: Array(4).fill("done"),
  });
  expect(scene.status.zones[0].balancer).toBe("idle: every server is within the band");
});

test("a server that joins and leaves before the zone has settled causes no move", () => {
  const scene = withTenths(2, 12);
  scene.addMachine();
  scene.wait(4.8);
  scene.server(3).cutOff = true;
  scene.wait(5);
  expect(scene.status.zones[0].balancer).toMatch(/waiting for the zone to settle|silent, but not yet lost/);
  scene.wait(300);
  expect(scene.moves).toEqual([]);
});

test("with enable_rebalance off a new server receives nothing, until it is switched on", () => {
  const scene = withTenths(2, 12, { enable_rebalance: "false" });
  scene.addMachine();
  scene.wait(120);
  expect(scene.unitCounts).toEqual([6, 6, 0]);
  scene.set({ enable_rebalance: "true" });
  scene.wait(120);
  expect(scene.unitCounts).toEqual([4, 4, 4]);
});

test("one large unit is not passed from server to server, and status says why", () => {
  const scene = new Scene(3, { enable_rebalance: "true" });
  scene.tenant("db", { milliCpu: 3200, memoryMb: 3276 });
  scene.wait(2000);
  expect(scene.moves).toEqual([]);
  expect(scene.messages("plan_short")).toHaveLength(1);
  expect(scene.messages("plan_short")[0]).toContain(scene.status.zones[0].balancer.replace("idle: ", ""));
});

test("the balancer undoes no manual move and redoes no cancelled one within the cool-down", () => {
  const scene = withTenths(2, 2);
  scene.run((state) => migrate(state, 1001, scene.address(2)));
  scene.until(() => scene.moves.length === 2);
  expect(scene.moves[1]).toMatchObject({ unitId: 1002, cause: "balance" });
  scene.run((state) => cancelMigration(state, 1002));
  scene.wait(600);
  expect(scene.moves.map(({ phase }) => phase)).toEqual(["done", "cancelled"]);
  expect(scene.unitCounts).toEqual([0, 2]);
});

test("pinned units and tenants stay, and balance_window holds moves back", () => {
  const scene = withTenths(1, 4, { balance_window: "01:00-02:00 UTC" });
  scene.run((state) => setPinned(state, { unit: 1001 }, true));
  scene.tenant("db1", { milliCpu: 400, memoryMb: 409, serviceMb: 128 }, { pinned: true });
  scene.addMachine();
  scene.wait(3000);
  expect(scene.status.zones[0].balancer).toBe("idle: outside balance_window");
  scene.wait(1000);
  expect(scene.moves.map(({ unitId }) => unitId).sort()).toEqual([1003, 1004]);
});

test("draining two servers together takes down one unit of a tenant at a time, and they stay closed", () => {
  const scene = new Scene(4);
  const units = scene.tenant("db", { units: 2 });
  scene.run((state) => drain(state, [scene.address(1), scene.address(2)], { remove: false }));
  const up = () => units.filter(({ id }) => scene.runningOn(id).length > 0).length;
  scene.until(
    () => scene.status.servers.slice(0, 2).every(({ drain }) => drain === "done"),
    () => expect(up()).toBeGreaterThanOrEqual(1),
  );
  expect([...scene.server(1).running, ...scene.server(2).running]).toEqual([]);
  scene.root.crash(100);
  scene.wait(5);
  expect(scene.tenant("db2")[0].server).toBe(scene.address(3));
  scene.run((state) => undrain(state, [scene.address(1)]));
  expect(scene.tenant("db3")[0].server).toBe(scene.address(1));
});

test("a drain stops nothing that has nowhere to go, and says why it is stuck", () => {
  const scene = new Scene(2);
  scene.tenant("db", { units: 2 });
  const launches = scene.referee.launches;
  scene.run((state) => drain(state, [scene.address(1)], { remove: false }));
  scene.wait(30);
  expect(scene.status.servers[0]).toMatchObject({ drain: "stuck", detail: expect.stringContaining("stranded") });
  expect([scene.referee.launches, scene.runningOn(1001)]).toEqual([launches, [scene.address(1)]]);
  scene.addMachine();
  scene.until(() => scene.status.servers[0].drain === "done");
});
