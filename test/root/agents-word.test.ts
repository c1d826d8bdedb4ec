import { expect, test } from "vitest";
import { dropTenant } from "../../src/root/core/commands/tenants.js";
import { giveUp } from "../../src/root/core/moves/give-up.js";
import { migrate } from "../../src/root/core/moves/manual.js";
import { restoreFromTrash } from "../../src/root/core/moves/trash.js";
import { submitTask } from "../../src/root/core/tasks/submit.js";
import { Scene } from "./scene.js";

const UNIT = 1001;
const kill = { by: "polling", limitMb: 9000, peakMb: 9999, samples: [], processes: [], logTail: "" };
const ending = { cause: "memory", exitStatus: 137, at: 0, reason: "was killed", kill };
const killNotice = (about) => ({ key: "key", kind: "memory_kill", message: "was killed", ending, ...about });
const lastKill = (scene: Scene) => scene.state.events.all().findLast(({ kind }) => kind === "memory_kill");
const peaksMb = (scene: Scene) =>
  scene.state.serviceHistories.all().flatMap(({ days }) => days.map(({ peakMb }) => peakMb));

/** One status from the server's agent, with a report that the test has made up. */
function say(scene: Scene, server: number, parts) {
  const { address, description } = scene.server(server);
  const { incarnation, sequence } = scene.state.presenceOf(address).status;
  const { folderId } = scene.state.servers.get(address);
  const report = { ...description, units: [], tasks: [], notices: [], ...parts };
  scene.root.hear({ address, folderId, incarnation, sequence: sequence + 1, report });
}

function withService(servers = 2) {
  const scene = new Scene(servers);
  scene.tenant("db", { memoryMb: 2048, serviceMb: 512 });
  expect(scene.unit(UNIT).server).toBe(scene.address(1));
  return scene;
}

test("a kill on the unit's own server goes into its tenant's history and advice", () => {
  const scene = withService();
  say(scene, 1, { notices: [killNotice({ unitId: UNIT })] });
  expect(lastKill(scene)).toMatchObject({ message: "unit 1001 of db: was killed", tenant: "db", unit: UNIT, kill });
  expect(peaksMb(scene)).toEqual([9999]);
});

test.each([
  ["another server's unit", 2, { unitId: UNIT }],
  ["another server's task", 2, { unitId: UNIT, taskId: 1 }],
  ["a unit that is yet to be made", 2, { unitId: UNIT + 1 }],
  ["a task that is yet to be made", 1, { unitId: UNIT, taskId: 2 }],
  ["its own task, in another unit", 1, { unitId: UNIT + 1, taskId: 1 }],
])("a notice about %s is stored as the server's word alone", (_, server, about) => {
  const scene = withService();
  scene.run((state) => submitTask(state, { tenant: "db", command: ["forever"], env: {} }));
  say(scene, server, { notices: [killNotice(about)] });
  const { message, tenant, tenantId, unit, task, ...rest } = lastKill(scene);
  expect(message).toMatch(/reports on (unit|task) \d+, which is not on record there: was killed/);
  expect([tenant, tenantId, unit, task]).toEqual([undefined, undefined, undefined, undefined]);
  expect(rest).toMatchObject({ server: scene.address(server), kill });
  expect(peaksMb(scene)).toEqual([]);
});

test("a notice about a task is the task's, and says nothing of the service's memory", () => {
  const scene = withService();
  const taskId = scene.run((state) => submitTask(state, { tenant: "db", command: ["forever"], env: {} }));
  say(scene, 1, { notices: [killNotice({ unitId: UNIT, taskId })] });
  expect(lastKill(scene)).toMatchObject({ message: "task 1: was killed", tenant: "db", unit: UNIT, task: taskId });
  expect(peaksMb(scene)).toEqual([]);
});

test.each([
  ["moved away", (state) => giveUp(state, UNIT, { empty: true }), { tenant: "db" }],
  ["been dropped", (state) => dropTenant(state, state.tenantsNamed.first("db"), "remove"), {}],
])("a kill that is heard of after the unit has %s is still the unit's", (_, command, fields) => {
  const scene = withService();
  const server = scene.server(1);
  server.isAway = true;
  server.end(server.running[0], "memory");
  scene.until(() => scene.unit(UNIT).state === "unreachable");
  scene.run(command);
  scene.wait(5);
  expect(lastKill(scene)).toBeUndefined();
  server.isAway = false;
  scene.until(() => scene.state.copiesBesidesHome.groupCount === 0);
  expect(lastKill(scene)).toMatchObject({ unit: UNIT, server: server.address, ...fields });
});

test("a server that has no part in a move cannot fail it", () => {
  const scene = withService(3);
  scene.run((state) => migrate(state, UNIT, scene.address(2)));
  const { generation } = scene.state.units.get(UNIT);
  const health = { state: "stopped", failedStarts: 0, restarts: 0 };
  say(scene, 3, {
    units: [{ unitId: UNIT, generation, health, hasData: false, move: { step: "failed", error: "no" } }],
  });
  scene.until(() => scene.state.migrationsByProgress.count("active") === 0);
  expect(scene.moves.map(({ phase }) => phase)).toEqual(["done"]);
});

test.each([
  [1, 2, [2, 1]],
  [2, 1, [2, 1, 2]],
])("server %i restores its trash entry, even if server %i lists it too", (home, other, route) => {
  const scene = withService();
  for (const to of route) {
    scene.run((state) => migrate(state, UNIT, scene.address(to)));
    scene.until(() => scene.state.migrationsByProgress.count("active") === 0);
  }
  const [entry] = scene.state.servers.get(scene.address(home)).trash;
  say(scene, other, { trash: [entry] });
  expect(scene.run((state) => restoreFromTrash(state, entry.id, UNIT))).toEqual({ units: [UNIT] });
});
