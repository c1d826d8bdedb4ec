import { expect, test } from "vitest";
import { allRoutes } from "../../src/root/views/gateway-routes.js";
import { Scene } from "./scene.js";

const states = (scene: Scene) => scene.units("db").map(({ state }) => state);

test("a service that listens elsewhere has ten seconds to open PORT, and is never stopped for it", () => {
  const scene = new Scene(1);
  const [{ id }] = scene.tenant("db", { command: "astray" });
  expect(states(scene)).toEqual(["starting"]);
  scene.wait(600);
  expect(scene.unit(id)).toMatchObject({ state: "unreachable", restarts: 0 });
  expect(scene.runningOn(id)).toHaveLength(1);
  expect(scene.status.alerts).toEqual([expect.stringContaining("is unreachable: it listens elsewhere")]);
  expect(allRoutes(scene.state).routes).toMatchObject([{ endpoints: [] }]);
});

test("a version that listens elsewhere halts its roll-out, and the old one comes back", () => {
  const scene = new Scene(2);
  scene.tenant("db", { units: 2 });
  scene.tenant("db", { units: 2, command: "astray" });
  scene.wait(60);
  expect(states(scene).sort()).toEqual(["running", "unreachable"]);
  expect(scene.status.tenants[0].rollout?.halted).toMatch(/is unreachable/);
  scene.tenant("db", { units: 2 });
  scene.wait(10);
  expect(states(scene)).toEqual(["running", "running"]);
});
