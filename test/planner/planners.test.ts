import { expect, onTestFinished, test } from "vitest";
import { generate } from "../../bench/planner/shapes.js";
import { InputError } from "../../src/model/errors.js";
import { plan } from "../../src/planner/questions/plan.js";
import { Planners } from "../../src/planner/threads/planners.js";
import { playSafely } from "./support.js";

const BALANCE = { goal: "balance" } as const;
const endless = { ...generate({ servers: 40, empty: 0.2 }), tolerancePercent: 0.01 };

function startPlanners() {
  const planners = new Planners();
  onTestFinished(() => planners.close());
  return planners;
}

test("threads give the plan that one thread gives, for more zones than threads", async () => {
  const cluster = generate({ servers: 8, zones: 10, empty: 0.2 });
  const options = { effort: 0.05, maxMoves: 40 };
  expect(await startPlanners().plan(cluster, BALANCE, options)).toEqual(plan(cluster, BALANCE, options));
});

test("an abort gives the best plan so far", async () => {
  const abort = new AbortController();
  const result = await startPlanners().plan(endless, BALANCE, {
    effort: 1000,
    signal: abort.signal,
    progress: () => abort.abort(),
  });
  expect(result.reason).toContain("interrupted");
  expect(playSafely(endless, BALANCE, result)).not.toEqual(endless);
});

test("closing rejects a plan that is still being made", async () => {
  const planners = startPlanners();
  await expect(planners.plan(endless, BALANCE, { effort: 1000, progress: () => planners.close() })).rejects.toThrow(
    "shut down",
  );
});

test("a large zone, which a thread plans from start to end, gets the same plan and the same refusal", async () => {
  const cluster = generate({ servers: 300, empty: 0.02 });
  const [planners, options] = [startPlanners(), { effort: 0.01, maxMoves: 30 }];
  expect(cluster.units.length).toBeGreaterThan(2000);
  expect(await planners.plan(cluster, BALANCE, options)).toEqual(plan(cluster, BALANCE, options));
  await expect(planners.plan(cluster, { goal: "drain", servers: ["a:1"] })).rejects.toBeInstanceOf(InputError);
});
