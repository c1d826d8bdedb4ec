import fc from "fast-check";
import { expect, test } from "vitest";
import { DEFAULT_TIMING } from "../../../src/agent/core/system-run.js";
import { SystemSupervisor } from "../../../src/agent/core/system-supervisor.js";

function service(name: string, dependsOn: string[] = [], memoryMb = 100) {
  const commands = { type: "foreground", start: name, env: {}, cwd: "/" };
  return { name, memoryMb, commands, dependsOn, dependsLocally: false, retries: 3, retryIntervalMs: 1_800_000 };
}

/** Processes that do as they are told, under a clock that moves a second a turn. */
function world(services) {
  const seen = new Map();
  const starts: { id: string; name: string; at: number; memoryMb: number }[] = [];
  let [now, agents] = [0, 0];
  let supervisor = new SystemSupervisor(services, [], "0", DEFAULT_TIMING);
  const end = (id: string) =>
    seen.set(id, { ending: { cause: "exit", exitStatus: 1, at: now, reason: "exited with status 1" } });
  const live = () => starts.filter(({ id }) => seen.has(id) && !seen.get(id).ending);
  function turn(actionsDone = Number.POSITIVE_INFINITY) {
    now += 1000;
    for (const action of supervisor.turn(now, new Map(seen)).slice(0, actionsDone)) {
      if (action.kind === "launch") {
        seen.set(action.id, {});
        starts.push({ id: action.id, name: action.service.name, at: now, memoryMb: action.service.memoryMb });
      } else if (action.kind === "forget") seen.delete(action.id);
      else if (action.kind !== "log") end(action.id);
    }
  }
  function restartAgent(wanted) {
    supervisor = new SystemSupervisor(
      wanted,
      JSON.parse(JSON.stringify(supervisor.runs)),
      String(++agents),
      DEFAULT_TIMING,
    );
  }
  return { starts, live, end, turn, restartAgent, states: () => supervisor.statuses(seen).map(({ state }) => state) };
}

test("a service that keeps failing gets four starts every half hour", () => {
  const { starts, live, end, turn, states } = world([service("a")]);
  for (let second = 0; second < 3000; second++) {
    turn();
    for (const { id } of live()) end(id);
  }
  expect(starts).toHaveLength(8);
  expect(starts[4].at - starts[3].at).toBe(1_801_000);
  expect(states()).toEqual(["alarm"]);
});

test("rare crashes never add up to an alarm", () => {
  const { starts, live, end, turn, states } = world([service("a")]);
  for (let second = 1; second <= 3500; second++) {
    turn();
    if (second % 600 === 0) end(live()[0].id);
  }
  expect([starts.length, states()]).toEqual([6, ["running"]]);
});

test("whenever the agent dies and whatever changes, nothing runs twice and the last configuration comes to run", () => {
  const configurations = [
    [service("a"), service("b", ["a"]), service("c", ["b"])],
    [service("a", ["b"], 200), service("b")],
    [service("b", ["c"], 300), service("c")],
    [],
  ];
  const step = fc.record({
    actionsDone: fc.option(fc.nat(3), { freq: 2 }),
    crash: fc.boolean(),
    next: fc.constantFrom(...configurations),
  });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 30 }), fc.constantFrom(...configurations), (steps, last) => {
      const { live, end, turn, restartAgent } = world(configurations[0]);
      for (const { actionsDone, crash, next } of steps) {
        turn(actionsDone ?? undefined);
        expect(new Set(live().map(({ name }) => name)).size).toBe(live().length);
        if (actionsDone !== null) restartAgent(next);
        else if (crash && live()[0]) end(live()[0].id);
      }
      restartAgent(last);
      for (let second = 0; second < 2000; second++) turn();
      const described = (list) => list.map(({ name, memoryMb }) => `${name} ${memoryMb}`).sort();
      expect(described(live())).toEqual(described(last));
    }),
    { seed: 4, numRuns: 150 },
  );
});
