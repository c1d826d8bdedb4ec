import { expect, test } from "vitest";
import { copiesOf } from "../../src/root/core/copies/look-up.js";
import { cancelMigration, migrate } from "../../src/root/core/moves/manual.js";
import { renameTenant } from "../../src/root/core/oceanbase/tenants.js";
import { bookAt } from "../../src/root/core/state/ledger.js";
import { reissue } from "../../src/root/core/units/orders.js";
import { startPlan } from "../../src/root/core/zones/plans.js";
import { Scene } from "./scene.js";

const UNIT = 1001;

/** Each arrangement that the unit's copies go through until its moves are over, with servers by number. */
function rolesSeen(scene: Scene, each = () => {}) {
  const seen: string[] = [];
  const look = () => {
    const now = copiesOf(scene.state, UNIT).map(({ role, server }) => `${role} ${server.match(/(\d):/)[1]}`);
    if (seen.at(-1) !== now.join(", ")) seen.push(now.join(", "));
    each();
  };
  scene.until(() => scene.state.activeMigrationOfUnit.count(UNIT) === 0, look);
  look();
  return seen;
}

function moving() {
  const scene = new Scene(2);
  scene.tenant("db");
  scene.run((state) => migrate(state, UNIT, scene.address(2)));
  return scene;
}

test("a move swaps the roles once, and leaves one copy", () => {
  expect(rolesSeen(moving())).toEqual([
    "home 1, incoming 2",
    "home 2, incoming 1",
    "home 2, incoming 1, leftover 1",
    "home 2",
  ]);
});

test("a move that is cancelled before the commit point never swaps them", () => {
  const scene = moving();
  scene.until(() => scene.moves[0].phase === "copying");
  scene.run((state) => cancelMigration(state, UNIT));
  const seen = rolesSeen(scene);
  expect([seen[0], seen.at(-1)]).toEqual(["home 1, incoming 2, leftover 2", "home 1"]);
  expect(seen.filter((roles) => !roles.startsWith("home 1"))).toEqual([]);
});

test("a copy is sent on, unbroken, while its service crashes and starts again", () => {
  const scene = moving();
  const source = scene.server(1);
  const sending = () => source.agent.chores.get(`copy ${UNIT}`);
  scene.until(sending);
  // This keeps the sending from ending.
  scene.server(2).freeze(6000);
  const [chore, { id }] = [sending(), source.running[0]];
  source.end(source.running[0], "exit");
  scene.until(() => source.running.some((process) => process.id !== id));
  expect(sending()).toBe(chore);
  expect(rolesSeen(scene).at(-1)).toBe("home 2");
});

test("a copy is sent on, unbroken, while its service is stopped", () => {
  const scene = moving();
  const source = scene.server(1);
  const sending = () => source.agent.chores.get(`copy ${UNIT}`);
  scene.until(sending);
  scene.server(2).freeze(6000);
  const chore = sending();
  // By its record, since `stop` refuses a unit that is moving.
  scene.run((state) => reissue(state, UNIT, { stopped: true }));
  scene.until(() => source.running.length === 0);
  scene.wait(0.2);
  expect(sending()).toBe(chore);
});

test("a leftover keeps its tenant off its server under a new name too", () => {
  const scene = moving();
  scene.until(() => scene.moves[0].phase === "starting");
  scene.server(1).cutOff = true;
  expect(rolesSeen(scene).at(-1)).toBe("home 2, leftover 1");
  const keepsOff = (name: string) => bookAt(scene.state, scene.address(1)).groups.has(`tenant ${name}`);
  expect(keepsOff("db")).toBe(true);
  scene.run((state) => renameTenant(state, state.tenantsNamed.first("db"), "shop"));
  expect([keepsOff("db"), keepsOff("shop")]).toEqual([false, true]);
});

test("a plan takes no copy to a server that has changed its zone since", () => {
  const scene = new Scene(2);
  scene.tenant("db");
  const [from, to] = [scene.address(1), scene.address(2)];
  scene.run((state) => {
    startPlan(state, "z1", "plan", [{ unit: UNIT, from, to, reason: "" }]);
    state.servers.update(to, { node: { ...state.servers.get(to).node, zone: "z2" } });
  });
  expect([scene.moves, scene.state.plans.get(1).stopReason]).toEqual([[], `${to} has left the zone`]);
});
