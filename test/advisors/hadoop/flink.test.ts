import { expect, test } from "vitest";
import { flinkMemory, flinkSizeMb } from "../../../src/advisors/hadoop/yarn/flink.js";

const BYTES = 2 ** 20;

test("the sizes that Flink ships give the JVM options that its logs show", () => {
  const task = flinkMemory("taskmanager", { "process.size": 1728 });
  expect([task.heapMb * BYTES, task.directMb * BYTES, task.overheadMb]).toEqual([536870902, 268435458, 192]);
  expect(flinkMemory("jobmanager", { "process.size": 1600 })).toMatchObject({ heapMb: 1024, directMb: 128 });
});

test("the process follows from its parts", () => {
  expect(flinkMemory("jobmanager", { "heap.size": 1024 })).toMatchObject({ processMb: 1600 });
  expect(flinkMemory("taskmanager", { "flink.size": 1280 })).toMatchObject({ processMb: 1728 });
});

test.each([
  [{}, "is not set"],
  [{ "process.size": 4096, "flink.size": 2048 }, "leave 1792 MB of JVM overhead, which must be at most 1024 MB"],
  [{ "process.size": 512 }, "the parts of the total Flink memory need 346 MB, and it has 64 MB"],
  [{ "process.size": 4096, "jvm-overhead.min": 2048 }, "is above the greatest"],
  [{ "process.size": 4096, "managed.fraction": 1 }, "from 0 to under 1"],
])("a TaskManager with %j is refused", (settings, cause) => {
  expect(flinkMemory("taskmanager", settings).fault).toContain(cause);
});

test("a size is binary, and in bytes when bare", () => {
  expect(["2g", "2 GB", "1048576", "1.5g", "2gi"].map(flinkSizeMb)).toEqual([2048, 2048, 1, undefined, undefined]);
});
