import { expect, test } from "vitest";
import { localAccess } from "../../src/cli/connect.js";
import { createClient } from "../../src/client/client.js";
import { ballast, scratchFolder } from "../support/cli.js";
import { freePort } from "../support/cluster.js";
import { rootInProcess, startDaemon } from "./support.js";

const linesOf = (text: string) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

test("all three daemons log JSON lines, with the root's events and without a token or a tenant's secret", async () => {
  const token = "a-token-that-no-log-may-hold";
  const env = { BALLAST_DATA: scratchFolder(), BALLAST_TOKEN: token, BALLAST_LOG_FORMAT: "JSON" };
  const start = async (args: string[], ready: string) => {
    const output = startDaemon(args, env);
    await expect.poll(() => output.stderr).toContain(ready);
    return output;
  };
  const address = `127.0.0.1:${await freePort()}`;
  const root = await start(["root", "--port", "0"], "the root service is at");
  const [agent, gateway] = await Promise.all([
    start(["agent", "--address", address, "--memory", "900T"], "connected"),
    start(["gateway"], "following"),
  ]);
  const second = await ballast(["gateway"], { env });
  const service = { command: ["sh", "-c", "echo $PASSWORD; exit 3"], env: { PASSWORD: "hunter2" } };
  const client = createClient(() => localAccess(env.BALLAST_DATA));
  await client.apply({ tenants: { leaky: { unit: { cpu: 1, memory: "64M" }, service } } });
  await expect.poll(() => root.stderr).toContain("exited with status 3");
  expect((await client.events({ kind: "service_failed" })).events[0].message).toContain("hunter2");
  for (const { stderr } of [root, agent, gateway, second]) {
    for (const secret of [token, "hunter2"]) expect(stderr).not.toContain(secret);
    for (const line of linesOf(stderr))
      expect(line).toMatchObject({
        level: expect.stringMatching(/^(info|warn|error)$/),
        time: expect.stringMatching(/Z$/),
        msg: expect.any(String),
      });
  }
  expect(linesOf(root.stderr).find(({ event }) => event?.kind === "add_server").event.server).toBe(address);
  expect(linesOf(agent.stderr)[0]).toMatchObject({ level: "warn", msg: expect.stringContaining("--memory") });
  expect(linesOf(second.stderr)).toMatchObject([{ level: "error", msg: expect.stringContaining("is running on") }]);
});

test("plain lines are the default, a level hides what is below it, and a wrong setting is named", async () => {
  const env = { BALLAST_DATA: scratchFolder() };
  const output = startDaemon(["gateway"], { ...env, BALLAST_LOG_LEVEL: "Warning" });
  const { code, stderr } = await ballast(["gateway"], { env: { ...env, BALLAST_LOG_FORMAT: "xml" } });
  expect([code, stderr]).toEqual([2, 'error: BALLAST_LOG_FORMAT: "xml" is not one of plain, json\n']);
  await expect.poll(() => output.stderr).toMatch(/^\d{4}-\S+Z warning: no cluster runs on/);
});

test("a burst of events is cut short, but hides no alert; a kill's output and commands stay out", async () => {
  const { logged, record } = await rootInProcess();
  await record(3000);
  const kill = {
    by: "polling",
    limitMb: 64,
    peakMb: 70,
    logTail: "hunter2",
    processes: [{ command: "db -p hunter2" }],
  };
  await record(1, { severity: "alert", kill });
  await expect.poll(() => logged.find(({ skipped }) => skipped)).toBeDefined();
  const notes = logged.filter(({ event }) => event?.kind === "note");
  expect(notes.length).toBeLessThanOrEqual(1001);
  expect(notes.length + logged.find(({ skipped }) => skipped).skipped).toBe(3001);
  expect(notes.at(-1).event.kill).toEqual({ by: "polling", limitMb: 64, peakMb: 70 });
  expect(JSON.stringify(logged)).not.toContain("hunter2");
});
