import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { isRunning, TestCluster } from "../support/cluster.js";
import { redis } from "../support/databases.js";
import { exampleTenant, exampleText, IS_ROOT, moveAcross, runBeside, succeed } from "../support/examples.js";
import { startGateway } from "../support/gateway.js";
import { requireProgram } from "../support/programs.js";

let cluster: TestCluster;

beforeAll(async () => {
  requireProgram("redis-server", "redis-server");
  cluster = await TestCluster.start();
  await succeed(cluster, ["apply", "-", "--wait"], exampleText("redis"));
});
afterAll(() => cluster?.stop());

test("keys survive a move, and are read at the new endpoint and through the gateway", async () => {
  const [unit] = await cluster.ready("redis");
  const stable = await (await startGateway(cluster)).addressOf(unit);
  const keys = Array.from({ length: 500 }, (_, index) => `key${index}`);
  await redis(unit.endpoint, "mset", ...keys.flatMap((key) => [key, `value of ${key}`]));
  expect(await redis(stable, "config", "get", "appendfsync")).toBe("appendfsync\nalways");

  const moved = await moveAcross(cluster, unit);
  expect(isRunning(unit.pid)).toBe(false);
  await expect(redis(unit.endpoint, "ping")).rejects.toThrow("refused");
  for (const address of [moved.endpoint, stable])
    expect((await redis(address, "mget", ...keys)).split("\n")).toEqual(keys.map((key) => `value of ${key}`));
});

test("the password is required, and shows in no status, event, log or process list", async () => {
  const [unit] = await cluster.ready("redis");
  const password = exampleTenant("redis").service.env.REDISCLI_AUTH;
  const [host, port] = unit.endpoint.split(":");
  expect(String(execFileSync("redis-cli", ["-h", host, "-p", port, "dbsize"]))).toContain("NOAUTH");
  expect(await runBeside(cluster, unit, "redis-cli", "-h", "${HOST}", "-p", "${PORT}", "ping")).toBe("PONG");

  const reports = [["status"], ["events"], ["tasks"], ["export"], ["logs", "redis"]];
  const shown = await Promise.all(reports.map((args) => succeed(cluster, [...args, "--json"])));
  const logs = [...cluster.processes.values()].map(({ output }) => output.stderr);
  for (const text of [...shown, ...logs, readFileSync(`/proc/${unit.pid}/cmdline`, "utf8")])
    expect(text).not.toContain(password);
});

test("the tenant's user inherits no BALLAST_ variable, and cannot read the admin token", async () => {
  const script = `id -un; env; cat '${join(cluster.folder, "admin.token")}' 2>&1; true`;
  const user = IS_ROOT ? "redis" : userInfo().username;
  const service = { user, command: ["sh", "-c", `(${script}) >seen.new; mv seen.new seen; exec sleep 600`] };
  const [unit] = await cluster.apply({
    curious: {
      unit: { cpu: 1, memory: "128M" },
      service: { ...service, memory: "64M", ready: ["test", "-e", "seen"] },
    },
  });
  const seen = await runBeside(cluster, unit, "cat", "${DATA_DIR}/seen");
  const byTask = await runBeside(cluster, unit, "sh", "-c", script);
  for (const text of [seen, byTask]) {
    expect(text.split("\n")[0]).toBe(user);
    expect(text).toContain("TENANT=curious");
    expect(text).not.toContain("BALLAST_");
    // The user that owns the cluster can, of course.
    expect(text.includes(cluster.read("admin.token"))).toBe(!IS_ROOT);
    expect(text.includes("Permission denied")).toBe(IS_ROOT);
  }
});
