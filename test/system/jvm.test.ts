import { afterAll, beforeAll, expect, test } from "vitest";
import { TestCluster } from "../support/cluster.js";
import { applyExample, exampleTenant } from "../support/examples.js";
import { startGateway } from "../support/gateway.js";
import { requireProgram } from "../support/programs.js";

const SHOW_FLAGS = ["-XX:+PrintFlagsFinal", "-version"];
let cluster: TestCluster;

beforeAll(async () => {
  requireProgram("javac", "default-jdk-headless");
  cluster = await TestCluster.start({ agentFlags: ["--memory", "4G"] });
  await cluster.client.apply({ tenants: { batch: { unit: { cpu: 0.5, memory: "512M" } } } });
});
afterAll(() => cluster?.stop());

async function heapMbOf(unit) {
  const response = await fetch(`http://${unit.endpoint.split(":")[0]}:${unit.ports.admin}`);
  return (await response.json()).maxHeapMb;
}

function variant(command: string[]) {
  const { service, ...tenant } = exampleTenant("jvm");
  return { ...tenant, units: 1, service: { ...service, command } };
}

test("the example's JVMs get HEAP_MB, answer on their named port, and share one gateway port", async () => {
  const units = await applyExample(cluster, "jvm");
  expect(await Promise.all(units.map(heapMbOf))).toEqual([320, 320]);
  const { host, port } = await (await startGateway(cluster)).addressOf(units[0]);
  const greet = async () => (await fetch(`http://${host}:${port}`, { headers: { connection: "close" } })).text();
  expect([await greet(), await greet()].sort()).toEqual(units.map(({ id }) => `Hello from unit ${id}\n`));
});

test("a service's JVM gets HEAP_MB under a shell script too, and keeps a heap of its own", async () => {
  const units = await cluster.apply({
    scripted: variant(["sh", "-c", "java Service.java; exit $?"]),
    own: variant(["java", "-Xmx100m", "Service.java"]),
  });
  expect(await Promise.all(units.map(heapMbOf))).toEqual([320, 100]);
});

test("a service whose heap leaves too little draws a warning", async () => {
  const file = JSON.stringify({ tenants: { greedy: variant(["java", "-Xmx390m", "Service.java"]) } });
  const { stderr } = await cluster.ballast(["apply", "-", "--dry-run"], file);
  expect(stderr).toContain("a heap of 390M leaves 10M of 400M");
});

test.each([
  ["directly", ["java", ...SHOW_FLAGS], 256, false],
  ["under a shell script", ["sh", "-c", `java ${SHOW_FLAGS.join(" ")}; exit $?`], 256, false],
  ["with its own heap", ["java", "-Xmx64m", ...SHOW_FLAGS], 64, false],
  ["with its own heap under a script", ["sh", "-c", `J=java; $J -Xmx64m ${SHOW_FLAGS.join(" ")}`], 64, false],
  ["with too large a heap", ["java", "-Xmx310m", ...SHOW_FLAGS], 310, true],
])("a task's JVM, %s", async (_, command, heapMb, warned) => {
  const { code, stdout, stderr } = await cluster.ballast([
    "run",
    "--tenant",
    "batch",
    "--memory",
    "320M",
    "--",
    ...command,
  ]);
  expect(code, stderr).toBe(0);
  expect(Number(/ MaxHeapSize += (\d+)/.exec(stdout)![1]) / 2 ** 20).toBe(heapMb);
  expect(stderr.includes("expect a memory kill")).toBe(warned);
});
