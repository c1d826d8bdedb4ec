import { expect, test } from "vitest";
import { Outbox } from "../../src/agent/core/outbox.js";
import { Root } from "../../src/root/core/root.js";
import { emptyReport, fleetStatus } from "../support/fleet.js";

/** One that the root service of epoch 1 has answered, for units 1, 2 and 3. `send` gives the units of the next report. */
function answeredOutbox() {
  const outbox = new Outbox(() => {});
  const send = (...states: string[]) => {
    const units = states.map((state, index) => ({ unitId: index + 1, health: { state } }));
    const { report } = outbox.take({ ...emptyReport(), units }, true);
    if (report) expect(report.isPartial ?? false).toBe(report.units.length < states.length);
    return report?.units.map(({ unitId }) => unitId);
  };
  const answer = (epoch = 1, sequence = outbox.nextSequence - 1) => outbox.answered(sequence, epoch);
  expect(send("up", "up", "up")).toEqual([1, 2, 3]);
  answer();
  return { outbox, send, answer };
}

test("a unit is repeated until its news is answered, also when it has gone back to what was known", () => {
  const { outbox, send, answer } = answeredOutbox();
  expect(send("up", "up", "up")).toBeUndefined();
  expect(send("up", "down", "up")).toEqual([2]);
  const earlier = outbox.nextSequence - 1;
  expect(send("up", "up", "down")).toEqual([2, 3]);
  answer(1, earlier);
  expect(send("up", "up", "down")).toEqual([2, 3]);
  answer();
  expect(send("down", "up", "down")).toEqual([1]);
});

test("a new root service that has answered only a part gets the whole, once", () => {
  const { send, answer } = answeredOutbox();
  expect(send("up", "down", "up")).toEqual([2]);
  answer(2);
  expect(send("up", "down", "up")).toEqual([1, 2, 3]);
  answer(2);
  expect(send("up", "down", "up")).toBeUndefined();
});

test("a recovering root service takes no part for the whole", () => {
  const root = new Root([], { now: 0, epoch: 1, randomId: () => "id" });
  root.execute(0, (state) => state.cluster.update("cluster", { recovery: { cause: "restored" } }));
  const status = fleetStatus(1);
  const asked = (sequence: number, isPartial?: boolean) => {
    root.hear(0, { ...status, sequence, report: { ...status.report, isPartial } });
    return root.takeOutput().orders.get(status.address).recovering;
  };
  expect([asked(1, true), asked(2)]).toEqual(["tell", "wait"]);
});
