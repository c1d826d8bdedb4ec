import { expect, test } from "vitest";
import { effectiveMaximum, grantMb, isValidAsk, normaliseAmount } from "../../src/memory/normalise.js";
import { parseSizeMb } from "../../src/model/quantities.js";

const capacity = { scheduler: "capacity", minimumMb: 1024, incrementMb: 128, maximumMb: 8192 } as const;

test.each([
  [-1024, 1024],
  [0, 1024],
  [1034, 2048],
  [1536, 2048],
  [2048, 2048],
  [8182, 8192],
  [8192, 8192],
  [8292, 8192],
])("capacity steps by the minimum: %i is granted %i", (askedMb, grantedMb) => {
  expect(grantMb(askedMb, capacity)).toBe(grantedMb);
});

test("the cap trims rounding, so a grant need not be a multiple", () => {
  expect(grantMb(8092, { ...capacity, maximumMb: 8182 })).toBe(8182);
});

test.each([
  { min: [1024, 1], step: [1024, 1], max: [10240, 10], ask: [-1024, -1], granted: [1024, 1] },
  { min: [1024, 1], step: [1024, 1], max: [10240, 10], ask: [0, 0], granted: [1024, 1] },
  { min: [1024, 1], step: [1024, 1], max: [10240, 10], ask: [1536, 0], granted: [2048, 1] },
  { min: [1024, 1], step: [1024, 4], max: [8192, 8], ask: [1111, 2], granted: [2048, 4] },
  { min: [2048, 2], step: [1024, 1], max: [8192, 8], ask: [512, 0], granted: [2048, 2] },
  { min: [2048, 2], step: [1024, 1], max: [8192, 8], ask: [9216, 9], granted: [8192, 8] },
  { min: [2048, 2], step: [0, 0], max: [8192, 8], ask: [1111, 2], granted: [2048, 2] },
])("memory and vcores: $ask is granted $granted with step $step", ({ min, step, max, ask, granted }) => {
  expect(ask.map((amount, at) => normaliseAmount(amount, min[at], step[at], max[at]))).toEqual(granted);
});

test.each([
  [0, "256M", 769, 1024],
  [0, "256M", 1023, 1024],
  [0, "256M", 1024, 1024],
  [0, "256M", 1025, 1280],
  [0, "1 Gi", 1023, 1024],
  [0, "1 Gi", 1024, 1024],
  [0, "1 Gi", 1025, 2048],
  [256, "1024M", 256, 1024],
])("fair, minimum %i, increment %s: %i is granted %i", (minimumMb, increment, askedMb, grantedMb) => {
  expect(grantMb(askedMb, { scheduler: "fair", minimumMb, incrementMb: parseSizeMb(increment), maximumMb: 8192 })).toBe(
    grantedMb,
  );
});

test.each([
  [0, 1, true],
  [1024, 0, true],
  [8192, 1, true],
  [1024, 4, true],
  [-1, 1, false],
  [1024, -1, false],
  [8193, 1, false],
  [1024, 5, false],
])("under a maximum of (8192, 4), (%i, %i) is valid: %s", (memoryMb, vcores, valid) => {
  expect(isValidAsk(memoryMb, 8192) && isValidAsk(vcores, 4)).toBe(valid);
});

test.each([
  [[], 10240],
  [[15360], 10240],
  [[5120], 5120],
  [[5120, 6144], 6144],
])("a maximum of 10240 with nodes %j is in effect %i", (nodes, maximumMb) => {
  expect(effectiveMaximum(10240, nodes)).toBe(maximumMb);
});
