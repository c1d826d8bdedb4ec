import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { readBootId, readStat } from "../../../src/platform/proc.js";
import { scratchFolder } from "../../support/cli.js";
import { isRunning, MODES, openHarness, sh } from "./harness.js";

const LAUNCHER = fileURLToPath(new URL("launcher.js", import.meta.url));
const journalPath = (folder, id) => join(folder, "workloads/journals", `${id}.jsonl`);
const wrapperPid = (folder, id) => JSON.parse(readFileSync(journalPath(folder, id), "utf8").split("\n")[0]).wrapper.pid;

describe.each(MODES)("$mode", ({ options }) => {
  test("an adopted workload keeps its pid and its output, and its ending is told", async () => {
    const harness = await openHarness(options);
    const script = "trap 'echo during' USR1; trap 'echo after; exit 5' TERM; sleep 600 & echo before; wait; wait";
    const launched = await harness.launch("a", sh(script));
    await harness.printed("a", "before");
    await harness.reopen(() => process.kill(launched.pid, "SIGUSR1"));
    expect(harness.status("a")).toEqual(launched);
    await harness.printed("a", "during");
    harness.workloads.signal("a", "SIGTERM");
    expect(await harness.ending("a")).toMatchObject({ cause: "exit", exitStatus: 5 });
    expect(await harness.output("a")).toBe("before\nduring\nafter\n");
  });

  test("what ended while no agent ran keeps its status, and is not run again", async () => {
    const harness = await openHarness(options);
    const command = sh("echo ran; until [ -e go ]; do sleep 0.02; done; exit 9");
    await harness.launch("a", command);
    await harness.reopen(async () => {
      writeFileSync(join(harness.folder, "go"), "");
      await expect.poll(() => isRunning(wrapperPid(harness.folder, "a"))).toBe(false);
    });
    expect(harness.status("a").ending).toMatchObject({ cause: "exit", exitStatus: 9 });
    expect((await harness.launch("a", command)).ending).toMatchObject({ exitStatus: 9 });
    expect(await harness.output("a")).toBe("ran\n");
    expect(harness.endings).toEqual([]);
  });

  test("a workload whose wrapper was killed ends as lost", async () => {
    const { launch, folder, workloads, ending } = await openHarness(options);
    const { pid } = await launch("a", ["sleep", "600"]);
    process.kill(readStat(pid).parentPid, "SIGKILL");
    workloads.signal("a", "SIGTERM");
    expect(await ending("a")).toMatchObject({ cause: "lost" });
    expect([pid, wrapperPid(folder, "a")].filter(isRunning)).toEqual([]);
  });

  test.each([
    ["emptied", (path) => truncateSync(path)],
    ["cut in its first line", (path) => truncateSync(path, 40)],
    ["cut after its first line", (path) => truncateSync(path, readFileSync(path, "utf8").indexOf("\n") + 5)],
    ["overwritten", (path) => writeFileSync(path, '\0\0\nnull\n[]\n{"bootId":"other","main":7}\n{"bootId":"other"}\n')],
    ["removed", (path) => rmSync(path)],
  ])("a workload whose journal was %s is adopted, with its limit, and not run again", async (_, damage) => {
    const harness = await openHarness({ ...options, onFault() {} });
    const command = sh(
      "trap 'dd if=/dev/zero bs=80M count=1 | sleep 600' USR1; (sleep 600 &); sleep 600 & echo ready; wait",
    );
    const launched = await harness.launch("a", command, { limitMb: 50, log: "service" });
    await harness.printed("service", "ready");
    await harness.reopen(() => damage(journalPath(harness.folder, "a")));
    await harness.reopen();
    expect(await harness.launch("a", command)).toEqual(launched);
    process.kill(launched.pid, "SIGUSR1");
    expect(await harness.ending("a")).toMatchObject({ cause: "memory", kill: { logTail: "ready" } });
  });

  test("a workload that lost both its journal and its wrapper is ended, and never left beside a second", async () => {
    const harness = await openHarness({ ...options, onFault() {} });
    const { pid } = await harness.launch("a", ["sleep", "600"]);
    await harness.reopen(() => {
      process.kill(wrapperPid(harness.folder, "a"), "SIGKILL");
      truncateSync(journalPath(harness.folder, "a"));
    });
    await expect.poll(() => harness.status("a").ending).toMatchObject({ cause: "lost" });
    expect(isRunning(pid)).toBe(false);
  });

  test("a task that has run is not run again because its journal was damaged", async () => {
    const harness = await openHarness({ ...options, onFault() {} });
    await harness.run("a", ["echo", "ran"]);
    await harness.reopen(() => truncateSync(journalPath(harness.folder, "a"), 10));
    expect((await harness.launch("a", ["echo", "ran"])).ending.reason).toBe("left no status: its record was damaged");
    expect(await harness.output("a")).toBe("ran\n");
  });

  test("a memory kill that the agent did not live to carry out is finished by the next", async () => {
    const harness = await openHarness(options);
    const { pid } = await harness.launch("a", ["sleep", "600"], { limitMb: 10 });
    const kill = { by: "polling", limitMb: 10, peakMb: 11, samples: [], processes: [], logTail: "" };
    await harness.reopen(() => {
      appendFileSync(journalPath(harness.folder, "a"), `${JSON.stringify({ kill })}\n`);
      process.kill(pid, "SIGSTOP");
    });
    await expect.poll(() => harness.status("a").ending).toMatchObject({ cause: "memory", kill });
    expect(isRunning(pid)).toBe(false);
  });
});

test.each([
  { after: "a reboot", bootId: "an earlier boot", ticksEarlier: 0, reason: /machine restarted/ },
  { after: "its pid was recycled", bootId: readBootId(), ticksEarlier: 1, reason: /left no status/ },
])("after $after, a workload is lost and the pid's new owner is left alone", async (scene) => {
  const bystander = spawn("sleep", ["600"]);
  onTestFinished(() => void bystander.kill());
  const id = { pid: bystander.pid, startTicks: readStat(bystander.pid).startTicks - scene.ticksEarlier };
  const journal = { wrapper: id, init: id, main: id, holder: id, bootId: scene.bootId, startedAt: 1, log: "a" };
  const harness = await openHarness();
  await harness.reopen(() => writeFileSync(journalPath(harness.folder, "a"), `${JSON.stringify(journal)}\n`));
  harness.workloads.kill("a");
  expect(harness.status("a").ending).toMatchObject({ cause: "lost", reason: expect.stringMatching(scene.reason) });
  bystander.kill("SIGTERM");
  expect(await once(bystander, "exit")).toEqual([null, "SIGTERM"]);
});

test.each(["", '{"wrapper":{"pid":1,"star'])("a launch recorded only as %j never happened", async (torn) => {
  const harness = await openHarness();
  await harness.reopen(() => writeFileSync(journalPath(harness.folder, "a"), torn));
  expect(harness.workloads.list()).toEqual([]);
  expect(await harness.run("a", ["true"])).toMatchObject({ cause: "exit", exitStatus: 0 });
});

test("each command runs exactly once, at whatever instant its agent is killed", async () => {
  const folder = scratchFolder();
  const count = 40;
  for (let round = 0, finished = false; !finished; round++) {
    const agent = spawn(process.execPath, [LAUNCHER, folder, String(count)], { stdio: ["ignore", "pipe", "inherit"] });
    const exited = once(agent, "exit");
    await Promise.race([once(agent.stdout, "data"), exited]);
    if (round < 12) await sleep(2 * round).then(() => agent.kill("SIGKILL"));
    finished = (await exited)[0] !== null;
  }
  const { workloads, status } = await openHarness({}, folder);
  await expect.poll(() => workloads.list().filter(({ ending }) => ending)).toHaveLength(count);
  const ids = Array.from({ length: count }, (_, id) => id);
  const ran = readFileSync(join(folder, "ran"), "utf8").trim().split("\n").map(Number);
  expect(ran.sort((a, b) => a - b)).toEqual(ids);
  expect(ids.map((id) => status(String(id)).ending.exitStatus)).toEqual(ids);
});
