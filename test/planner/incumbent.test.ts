import { expect, test } from "vitest";
import { zonesOf } from "../../src/planner/rules/zones.js";
import { encodeZone } from "../../src/planner/search/encode.js";
import { Incumbent } from "../../src/planner/search/incumbent.js";
import { clusterOf } from "./support.js";

test("the best plan does not change when a search goes on with the steps that it offered", () => {
  const { problem } = encodeZone(zonesOf(clusterOf([2, 2, 2, 2], []))[0], { goal: "balance" });
  const incumbent = new Incumbent(problem, Number.POSITIVE_INFINITY);
  const steps = [{ unit: 0, to: 1 }];
  expect(incumbent.offerSteps(steps)).toBe(true);
  steps.push({ unit: 1, to: 1 });
  expect(incumbent.best.steps).toEqual([{ unit: 0, to: 1 }]);
});
