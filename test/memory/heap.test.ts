import { expect, test } from "vitest";
import { heapMbOf, heapWarning, withHeap } from "../../src/memory/heap.js";

test("the heap is a share of the grant, rounded down", () => {
  expect([heapMbOf(1024, 80), heapMbOf(2048, 75)]).toEqual([819, 1536]);
});

const QUIET = "-XX:+PerfDisableSharedMem";

test.each([
  [["-jar", "a.jar"], {}, ["-Xmx409m"]],
  [["Main", "-Xmx9g"], {}, ["-Xmx409m"]],
  [["Main"], { JAVA_OPTS: "-Xmx9g" }, ["-Xmx409m"]],
  [["-Xmx1g", "Main"], {}, []],
  [["Main"], { JAVA_TOOL_OPTIONS: "-Xmx100m" }, []],
  [["-XX:MaxRAM=400m", "Main"], {}, []],
  [["-XX:MaxRAMPercentage=50", "Main"], {}, ["-Xmx256m"]],
  [["-XX:MaxRAMFraction=4", "Main"], {}, ["-Xmx128m"]],
  [["-XX:MaxRAMPercentage=50", "Main"], { _JAVA_OPTIONS: "-XX:MaxRAMPercentage=12.5" }, ["-Xmx64m"]],
  [["-XX:InitialRAMPercentage=25", "Main"], {}, ["-Xmx409m", "-Xms128m"]],
  [["-Xms420m", "Main"], {}, ["-Xmx420m"]],
  [["-Xms420m", "-Xms8m", "Main"], {}, ["-Xmx409m"]],
  [["Main"], { JDK_JAVA_OPTIONS: "-XX:SoftMaxHeapSize=420m" }, ["-Xmx420m"]],
])("in 512M, java %j with %j is given %j", (args, env, added) => {
  const launch = { command: ["/opt/jdk/bin/java", ...args], env };
  expect(withHeap(launch, 409, 512)).toEqual({ command: [launch.command[0], ...added, QUIET, ...args], env });
});

test("a start script gets the heap through the environment, before its own options", () => {
  const { env } = withHeap({ command: ["start.sh"], env: { JAVA_TOOL_OPTIONS: "-Da=b" } }, 819, 1024);
  expect(env.JAVA_TOOL_OPTIONS).toMatch(/^-XX:ErgoHeapSizeLimit=819m .* -Da=b$/);
  expect(env.OPENJ9_JAVA_OPTIONS).toBe("-Xmx819m");
});

test.each([
  [["java", "-XX:MaxRAMPercentage=95", "Main"], {}, 972],
  [["java", "-Xms1g", "Main"], {}, 1024],
  [["java", "-Xmx${MEMORY_MB}m", "Main"], {}, 1024],
  [["java", "-XX:MaxRAM=8g", "Main"], {}, 2048],
  [["bin/kafka-server-start.sh"], { KAFKA_HEAP_OPTS: "-Xmx6g -Xms6g" }, 6144],
])("in 1G, %j with %j draws a warning of its heap of %d MB", (command, env, heapMb) => {
  expect(heapWarning(command, env, 1024, 819)).toContain(`a heap of ${heapMb}M`);
});

test("a heap that leaves too little draws a warning with one that would do", () => {
  expect(heapWarning(["java", "-Xmx1000M", "Main"], {}, 1024, 819)).toMatch(/leaves 24M of 1024M.*lower it to 819M/);
  expect(heapWarning(["java", "Main"], {}, 128, 102)).toMatch(/leaves 26M of 128M.*lower it to 80M/);
  expect(heapWarning(["java", "Main"], {}, 1024, 819)).toBeUndefined();
  expect(heapWarning(["redis-server"], {}, 64, 51)).toBeUndefined();
});
