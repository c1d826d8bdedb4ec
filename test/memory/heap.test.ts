import { expect, test } from "vitest";
import { heapMbOf, heapWarning, withHeap } from "../../src/memory/heap.js";

test("the heap is a share of the grant, rounded down", () => {
  expect([heapMbOf(1024, 80), heapMbOf(2048, 75)]).toEqual([819, 1536]);
});

test("java gets the heap as an option, and a start script through the environment", () => {
  expect(withHeap({ command: ["/opt/jdk/bin/java", "-jar", "a.jar"], env: {} }, 819).command).toEqual([
    "/opt/jdk/bin/java",
    "-Xmx819m",
    "-jar",
    "a.jar",
  ]);
  expect(withHeap({ command: ["start.sh"], env: { JAVA_TOOL_OPTIONS: "-Da=b" } }, 819).env).toEqual({
    JAVA_TOOL_OPTIONS: "-Xmx819m -Da=b",
  });
  expect(withHeap({ command: ["java", "Main", "-Xmx9g"], env: {} }, 819).command[1]).toBe("-Xmx819m");
});

test.each([
  [["java", "-Xmx1g", "Main"], {}],
  [["sh", "-c", "exec java -Xmx1g Main"], {}],
  [["java", "-XX:MaxRAMPercentage=50", "Main"], {}],
  [["java", "Main"], { JAVA_TOOL_OPTIONS: "-Xmx100m" }],
])("a command that sizes its own heap keeps it: %j %j", (command, env) => {
  expect(withHeap({ command, env }, 819)).toEqual({ command, env });
});

test("a heap that leaves too little draws a warning with one that would do", () => {
  expect(heapWarning(["java", "-Xmx1000M", "Main"], {}, 1024, 819)).toMatch(/leaves 24M of 1024M.*lower it to 819M/);
  expect(heapWarning(["java", "Main"], {}, 128, 102)).toMatch(/leaves 26M of 128M.*lower it to 80M/);
  expect(heapWarning(["java", "Main"], {}, 1024, 819)).toBeUndefined();
  expect(heapWarning(["redis-server"], {}, 64, 51)).toBeUndefined();
});
