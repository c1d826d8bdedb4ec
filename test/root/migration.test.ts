import { describe, expect, test } from "vitest";
import { isOver } from "../../src/model/migration.js";
import { giveUp } from "../../src/root/core/moves/give-up.js";
import { cancelMigration, migrate } from "../../src/root/core/moves/manual.js";
import { assumeDataExists } from "../../src/root/core/recovery/units.js";
import { submitTask } from "../../src/root/core/tasks/submit.js";
import { applying, tenantSpec } from "../simulator/operator.js";
import { Scene } from "./scene.js";

const UNIT = 1001;
const PHASES = ["preparing", "copying", "pausing", "starting", "releasing"];

function movingUntil(phase: string, parameters = {}) {
  const scene = new Scene(2, parameters);
  scene.tenant("db");
  scene.run((state) => migrate(state, UNIT, scene.address(2)));
  scene.until(() => scene.root.stored.get("migrations/1")?.value.phase === phase);
  return scene;
}

function expectAtRestOn(scene: Scene, server: number) {
  scene.until(() => scene.root.root && scene.moves.every(({ phase }) => isOver(phase)));
  scene.wait(5);
  expect(scene.runningOn(UNIT)).toEqual([scene.address(server)]);
  expect(scene.status.servers.map(({ reservedMb }) => reservedMb)).toEqual(server === 1 ? [1024, 0] : [0, 1024]);
}

test("a move goes through its phases, holds room on both ends, and leaves the old copy in the trash", () => {
  const scene = movingUntil("copying");
  expect(scene.status.servers.map(({ reservedMb }) => reservedMb)).toEqual([1024, 1024]);
  expectAtRestOn(scene, 2);
  expect(scene.moves[0].history.map(({ phase }) => phase)).toEqual([
    "queued",
    "preparing",
    "waiting",
    ...PHASES.slice(1),
    "done",
  ]);
  expect(scene.server(1).trash.size).toBe(1);
});

describe.each(PHASES)("while a move is %s", (phase) => {
  test("a cancel leaves one copy running, at the source", () => {
    const scene = movingUntil(phase);
    scene.run((state) => cancelMigration(state, UNIT));
    expectAtRestOn(scene, 1);
    expect(scene.moves[0].phase).toBe("cancelled");
  });

  test.each(["root", "source", "destination"])("a crash of the %s only delays it", (who) => {
    const scene = movingUntil(phase);
    if (who === "root") scene.root.crash(1000);
    else scene.server(who === "source" ? 1 : 2).crashAgent(1000);
    expectAtRestOn(scene, 2);
  });
});

test.each(PHASES.slice(0, 3))(
  "a destination that dies while the move is %s leaves the unit running at the source",
  (phase) => {
    const scene = movingUntil(phase);
    scene.server(2).reboot(3_600_000);
    scene.wait(30);
    expect(scene.moves[0]).toMatchObject({ phase: "failed", abort: { reason: `${scene.address(2)} went silent` } });
    expect(scene.runningOn(UNIT)).toEqual([scene.address(1)]);
  },
);

test("past the commit point, going back waits until the destination's copy is known to be dead", () => {
  const scene = movingUntil("starting");
  scene.until(() => scene.runningOn(UNIT).length > 0);
  scene.server(2).cutOff = true;
  scene.wait(1);
  scene.run((state) => cancelMigration(state, UNIT));
  scene.wait(120);
  expect(scene.runningOn(UNIT)).toEqual([scene.address(2)]);
  expect(scene.status.migrations[0].detail).toContain("silent and may be running the service");
  scene.server(2).cutOff = false;
  expectAtRestOn(scene, 1);
  expect(scene.moves[1]).toMatchObject({ cause: "return", phase: "done" });
});

test("giving up a destination that died past the commit point starts the source's copy", () => {
  const scene = movingUntil("starting");
  scene.server(2).reboot(3_600_000);
  scene.wait(30);
  expect(scene.runningOn(UNIT)).toEqual([]);
  expect(scene.run((state) => giveUp(state, UNIT)).message).toContain("from the copy that its move left there");
  scene.wait(5);
  expect(scene.runningOn(UNIT)).toEqual([scene.address(1)]);
  expect(scene.server(1).folders.get(UNIT)?.data).toBeGreaterThan(0);
});

test("a service that will not start at the destination goes back, with the reason stored", () => {
  const scene = movingUntil("copying");
  scene.server(2).broken = true;
  expectAtRestOn(scene, 1);
  expect(scene.messages("finish_migrate_unit")[0]).toContain(
    `failed: the service did not start on ${scene.address(2)}`,
  );
});

test("running tasks finish at the source up to a deadline, and new ones wait for the destination", () => {
  const scene = new Scene(2, { migration_task_deadline: "1s" });
  scene.tenant("db");
  const submit = () => scene.run((state) => submitTask(state, { tenant: "db", command: ["forever"], env: {} }));
  const first = submit();
  scene.run((state) => migrate(state, UNIT, scene.address(2)));
  const second = submit();
  scene.until(() => scene.state.tasks.get(second).state === "running");
  expect(scene.state.tasks.get(first).ending?.reason).toContain("migration_task_deadline, 1s, has passed");
  expect(scene.state.tasks.get(second).placement?.server).toBe(scene.address(2));
});

test("moves past a cap are queued with their room held, and say which cap", () => {
  const scene = new Scene(2, { max_migrations_per_server: "1" });
  scene.tenant("db1");
  scene.tenant("db2");
  scene.run((state) => [migrate(state, 1001, scene.address(2)), migrate(state, 1002, scene.address(1))]);
  expect(scene.status.migrations[1]).toMatchObject({
    phase: "queued",
    detail: expect.stringContaining("max_migrations_per_server"),
  });
  scene.until(() => scene.moves.every(({ phase }) => phase === "done"));
});

test("a move that cannot be made is refused with its code, and the refusal is stored", () => {
  const scene = new Scene(2);
  scene.tenant("db1", { units: 2 });
  scene.tenant("db2", { memoryMb: 3000 });
  scene.tenant("db3", { memoryMb: 3000 });
  const refusing = (command, code) => expect(() => scene.run(command)).toThrow(expect.objectContaining({ code }));
  refusing((state) => migrate(state, 1001, scene.address(2)), "tenant_on_server");
  refusing((state) => migrate(state, 1003, scene.address(2)), "no_room_on_server");
  refusing((state) => migrate(state, 9, scene.address(2)), "unknown_unit");
  refusing((state) => cancelMigration(state, 1001), "not_migrating");
  expect(scene.run((state) => migrate(state, 1001, scene.address(1)))).toBeUndefined();
  scene.wait(1);
  expect([scene.messages("refused").length, scene.moves.length]).toEqual([4, 0]);
});

test("a move that copies nothing fails once a recovery has put the unit's data on record", () => {
  const scene = new Scene(2);
  scene.run(applying(tenantSpec("db")));
  scene.run((state) => migrate(state, UNIT, scene.address(2)));
  expect(scene.moves).toMatchObject([{ phase: "preparing", copiesData: false }]);
  scene.run((state) => assumeDataExists(state, []));
  scene.until(() => isOver(scene.moves[0].phase));
  expect([scene.moves[0].phase, scene.unit(UNIT).server]).toEqual(["failed", scene.address(1)]);
});
