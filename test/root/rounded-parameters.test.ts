import { expect, test } from "vitest";
import { setParameters } from "../../src/root/core/commands/parameters.js";
import { Scene } from "./scene.js";

test("a bandwidth under 1M reaches the agents as it was typed", () => {
  const scene = new Scene(1);
  expect(scene.run((state) => setParameters(state, { migration_bandwidth: "200K" }))).toEqual([]);
  scene.wait(1);
  expect(scene.server(1).agent.core.settings.bandwidthMbPerSecond * 2 ** 20).toBe(200 * 1024);
});

test.each([
  ["task_increment_memory", "1500K", "2M"],
  ["task_maximum_memory", "9.1G", "9319M"],
  ["task_maximum_memory", "9.5 GiB", undefined],
  ["balancer_idle_time", "1500us", "2ms"],
  ["trash_retention", "0.4ms", "0s"],
  ["trash_retention", "1.1d", undefined],
  ["max_migrations", "3", undefined],
])("%s=%s is stored as it takes effect, and any rounding is said", (name, typed, rounded) => {
  const scene = new Scene(0);
  const warnings = scene.run((state) => setParameters(state, { [name]: typed }));
  expect(warnings).toEqual(rounded ? [`${name}: ${typed} is rounded to ${rounded}`] : []);
  expect(scene.state.parameters.get(name).text).toBe(rounded ?? typed);
});
