import { expect, test } from "vitest";
import { maxHeapMbOf } from "../../src/memory/jvm.js";

test.each([
  ["-Xmx4294967296", 4096],
  ["-Xmx4194304k", 4096],
  ["-Xmx4096M", 4096],
  ["-Xmx4g", 4096],
  ["-Xmx1t", 1048576],
  ["-Xmx0x100m", 256],
  ["-Xmx825955249", 787],
  ["java -Xmx1g -XX:MaxHeapSize=256m Main", 256],
  ["/usr/bin/java -XX:MaxHeapSize=256m -cp lib -Xmx1g Main", 1024],
  ["java -Xmx1g -jar app.jar -Xmx2g", 1024],
  ["-Xmx1g nice java -Xmx2g Main", 2048],
  ["java Main -Xmx2g", undefined],
  ["java --module=app/Main -Xmx2g", undefined],
  ["-Xmx1.5g", undefined],
  ["-Xmx1gb", undefined],
  ["-xmx1g", undefined],
  ["-Xms1g", undefined],
])("%s sets a heap of %s", (line, heapMb) => {
  expect(maxHeapMbOf(line.split(" "))).toBe(heapMb);
});
