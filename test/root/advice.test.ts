import { expect, test } from "vitest";
import { endTask } from "../../src/root/core/tasks/lifecycle.js";
import { submitTask } from "../../src/root/core/tasks/submit.js";
import { DAYS_KEPT, noteServicePeak, noteServicePeaks, RUNS_KEPT } from "../../src/root/core/usage/history.js";
import { adviceView } from "../../src/root/views/advice.js";
import { Scene } from "./scene.js";

const MINUTE = 60_000;
const DAY = 86_400_000;
const advice = (scene: Scene) => adviceView(scene.state, { minHistoryMs: DAY, minRuns: 5 });

/** Measures the service once a minute, and gives how many records that stored. */
function watch(scene: Scene, durationMs: number, peakMb: number, everyMs = MINUTE) {
  const root = scene.root.root!;
  let writes = 0;
  for (const end = scene.state.now + durationMs; scene.state.now < end; ) {
    root.execute(scene.state.now + everyMs, (state) => noteServicePeak(state, state.units.get(1001), peakMb));
    writes += root.takeOutput().changes.length;
  }
  return writes;
}

function runTask(scene: Scene, askedMb: number, ending: object, times = 1) {
  for (let run = 0; run < times; run += 1) {
    const id = scene.run((state) =>
      submitTask(state, { tenant: "batch", command: ["report"], env: {}, memoryMb: askedMb }),
    );
    scene.run((state) =>
      endTask(state, state.tasks.get(id), { cause: "exit", exitStatus: 0, at: 0, reason: "", ...ending }),
    );
  }
}

test("a service is shrunk only on a day of history, which is stored as summaries", () => {
  const scene = new Scene(2);
  scene.tenant("db", { units: 2, serviceMb: 1024 });
  watch(scene, DAY / 2, 100);
  expect(advice(scene)).toMatchObject([{ verdict: "tooLittleHistory", freedMb: 0 }]);
  expect(watch(scene, DAY, 100)).toBeLessThan(300);
  expect(advice(scene)).toMatchObject([
    { verdict: "oversized", reservedMb: 1024, peakMb: 100, proposedMb: 128, freedMb: 2 * 896 },
  ]);
});

test("one peak near the limit is enough to propose growth, until it is older than the history kept", () => {
  const scene = new Scene(1);
  scene.tenant("db", { serviceMb: 1024 });
  watch(scene, MINUTE, 1000);
  expect(advice(scene)).toMatchObject([{ verdict: "nearKill", proposedMb: 1264 }]);
  watch(scene, (DAYS_KEPT + 1) * DAY, 700, 9 * MINUTE);
  expect(advice(scene)).toMatchObject([{ verdict: "right", peakMb: 700 }]);
  expect(scene.state.serviceHistories.all()[0].days.length).toBeLessThanOrEqual(DAYS_KEPT);
});

test("starts that fail are no evidence of what a service needs", () => {
  const scene = new Scene(1);
  scene.tenant("db");
  scene.server(1).broken = true;
  scene.server(1).end(scene.server(1).running[0], "exit");
  scene.wait(5);
  const usage = { freeDiskMb: 0, units: { 1001: { memory: { usedMb: 2, peakMb: 2 } } }, tasks: {}, systemMb: {} };
  scene.run((state) => noteServicePeaks(state, scene.address(1), usage));
  expect(advice(scene)).toMatchObject([{ peakMb: 0, historyMs: 0 }]);
});

test("time in which nothing was measured is not history", () => {
  const scene = new Scene(1);
  scene.tenant("db");
  watch(scene, 10 * DAY, 100, DAY);
  expect(advice(scene)).toMatchObject([{ verdict: "tooLittleHistory" }]);
});

test("a repeated task's advice shows what rounding wastes, is bounded, and survives a restart", () => {
  const scene = new Scene(1, { task_minimum_memory: "1G", task_increment_memory: "1G" });
  scene.tenant("batch", { memoryMb: 4096 });
  runTask(scene, 1536, { peakMb: 300 }, 4);
  runTask(scene, 1536, { peakMb: 1, exitStatus: 1 });
  expect(advice(scene)).toMatchObject([{ verdict: "tooLittleHistory", count: 4, roundingMb: 512 }]);
  runTask(scene, 1536, { peakMb: 200 });
  scene.wait(1);
  scene.root.crash(10);
  scene.wait(1);
  expect(advice(scene)).toMatchObject([
    { verdict: "oversized", reservedMb: 2048, proposedMb: 384, freedMb: 1024, roundingMb: 640 },
  ]);
  runTask(scene, 1536, { peakMb: 200 }, 60);
  runTask(scene, 1536, { cause: "memory", peakMb: 2050 });
  expect(advice(scene)).toMatchObject([{ verdict: "killed", proposedMb: 3072, count: RUNS_KEPT }]);
});
