import fc from "fast-check";
import { expect, test } from "vitest";
import { isBreach, isNearLimit, needsCount, pollIntervalMs } from "../../src/memory/breach.js";
import { enoughMb, withSample } from "../../src/memory/growth.js";

const quiet = { countedMb: 100, countAgeMs: 50, residentMb: 900, driftMb: 0, sharedDriftMb: 0, processCount: 9 };

test("only more than the limit is a breach", () => {
  expect([isBreach(200, 200), isBreach(201, 200), isBreach(1e9, undefined)]).toEqual([false, true, false]);
});

test.each([
  ["idle forks whose sum is over the limit", quiet, false],
  ["forks that may have copied their pages", { ...quiet, driftMb: 101 }, true],
  ["the same, just after a count", { ...quiet, driftMb: 101, countAgeMs: 5 }, false],
  ["page faults in a tree too small to breach", { ...quiet, residentMb: 150, driftMb: 500 }, false],
  ["growth into the warning band", { ...quiet, driftMb: 85, countAgeMs: 100 }, true],
  ["a small change, in time", { ...quiet, driftMb: 5, countAgeMs: 1000 }, true],
  ["shared memory that may have passed the limit", { ...quiet, sharedDriftMb: 101 }, true],
  [
    "a little more shared memory, which is likely a neighbour's",
    { ...quiet, sharedDriftMb: 5, countAgeMs: 1000 },
    false,
  ],
  ["an old count", { ...quiet, countAgeMs: 60_000 }, true],
])("an exact count for %s: %#", (_, estimate, due) => {
  expect(needsCount(estimate, 200)).toBe(due);
});

test.each([
  [100, undefined, true, 1000],
  [100, 8192, true, 1000],
  [512, 1024, false, 512],
  [512, 1024, true, 128],
  [1024, 1024, true, 10],
  [1024, 1024, false, 100],
])("%d of %s MiB, changing %s, is polled after %d ms", (usedMb, limitMb, changing, intervalMs) => {
  expect(pollIntervalMs(usedMb, limitMb, changing)).toBe(intervalMs);
});

test("a tree that hovers at the warning line stays warned, until it has shrunk well away", () => {
  let near = false;
  const states = [89, 90, 85, 91, 79, 85].map((usedMb) => {
    near = isNearLimit(usedMb, 100, near);
    return near;
  });
  expect(states).toEqual([false, true, true, true, false, false]);
});

test("the history is bounded, in order, and keeps both ends", () => {
  const property = fc.property(fc.array(fc.nat(5000), { minLength: 1, maxLength: 200, size: "max" }), (gaps) => {
    const all = gaps.map((_, index) => ({ at: gaps.slice(0, index).reduce((a, b) => a + b, 0), usedMb: index }));
    const kept = all.reduce(withSample, []);
    expect(kept).toHaveLength(Math.min(30, all.length));
    expect(kept).toEqual(all.filter((sample) => kept.includes(sample)));
    expect([kept[0], kept.at(-1)]).toEqual([all[0], all.at(-1)]);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test.each([
  ["a tree that levels off just over its limit", 60, (s) => 1001 * (1 - Math.exp(-s / 5)), 1280],
  ["a steady leak", 1000, (s) => 1 + s, undefined],
  ["a burst after a long calm", 60, (s) => (s < 60 ? 980 : 1001), undefined],
  ["a tree watched only briefly", 5, () => 1001, undefined],
])("the size that would have been enough for %s", (_, seconds, usedAt, expected) => {
  const all = Array.from({ length: seconds + 1 }, (_, s) => ({ at: s * 1000, usedMb: Math.ceil(usedAt(s)) }));
  expect(enoughMb(all.reduce(withSample, []), 1001)).toBe(expected);
});
