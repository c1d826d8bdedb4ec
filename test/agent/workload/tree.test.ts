import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isRunning, MODES, openHarness, sh } from "./harness.js";

let strays = 0;

/** A child that double-forks, starts a session, drops its environment and descriptors, and ignores SIGTERM. */
function stray() {
  const seconds = `600.${process.pid}0${++strays}`;
  const pids = () =>
    readdirSync("/proc").filter((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, "utf8") === `sleep\0${seconds}\0` && isRunning(Number(pid));
      } catch {
        return false;
      }
    });
  return {
    start: `(trap '' TERM; setsid env -i sleep ${seconds} >/dev/null 2>&1 & echo $! >pid)`,
    pids,
    appeared: () => expect.poll(pids).toHaveLength(1),
  };
}

describe.each(MODES)("$mode", ({ options }) => {
  test("when the command exits, a stray child is gone before the ending is given", async () => {
    const { launch, workloads, ending } = await openHarness(options);
    const { start, pids, appeared } = stray();
    await launch("a", sh(`${start}; exec sleep 600`));
    await appeared();
    workloads.signal("a", "SIGTERM");
    expect(await ending("a")).toMatchObject({ exitStatus: 143 });
    expect(pids()).toEqual([]);
  });

  test("a kill takes a stray child made while no agent ran, and spares the neighbour's", async () => {
    const harness = await openHarness(options);
    const [own, neighbours] = [stray(), stray()];
    await harness.launch("neighbour", sh(`${neighbours.start}; exec sleep 600`));
    const { pid } = await harness.launch("a", sh(`trap : USR1; sleep 600 & echo ready; wait; ${own.start}; wait`));
    await harness.printed("a", "ready");
    await harness.reopen(async () => {
      process.kill(pid, "SIGUSR1");
      await Promise.all([own.appeared(), neighbours.appeared()]);
    });
    harness.workloads.kill("a");
    expect(await harness.ending("a")).toMatchObject({ cause: "signal", exitStatus: 137 });
    expect(own.pids()).toEqual([]);
    expect(neighbours.pids()).toHaveLength(1);
  });

  test("a daemon outlasts its start command and its agent, and ends with its last process", async () => {
    const harness = await openHarness(options);
    const { start, pids, appeared } = stray();
    await harness.launch("a", sh(start), { daemon: true });
    await appeared();
    await expect.poll(() => harness.status("a").commandExitStatus).toBe(0);
    await harness.reopen();
    expect(harness.status("a")).toMatchObject({ commandExitStatus: 0, ending: undefined });
    expect(harness.workloads.usage("a").usedMb).toBeGreaterThan(0);
    process.kill(Number(pids()[0]), "SIGKILL");
    expect(await harness.ending("a")).toMatchObject({ cause: "exit", reason: "has no process left" });
  });

  test("a daemon can be killed, and one that fails to start ends with that status", async () => {
    const { launch, run, workloads, ending, status } = await openHarness(options);
    const { start, pids, appeared } = stray();
    await launch("a", sh(start), { daemon: true });
    await appeared();
    await expect.poll(() => status("a").commandExitStatus).toBe(0);
    workloads.kill("a");
    expect(await ending("a")).toMatchObject({ cause: "signal", exitStatus: 137 });
    expect(pids()).toEqual([]);
    expect(await run("b", sh("exit 4"), { daemon: true })).toMatchObject({ cause: "exit", exitStatus: 4 });
  });
});

test("with isolate: false, a daemon's pid file serves its stop command", async () => {
  const { launch, run, ending, folder, status } = await openHarness();
  const { start, pids, appeared } = stray();
  await launch("a", sh(start), { daemon: true, isolate: false });
  await appeared();
  await expect.poll(() => status("a").commandExitStatus).toBe(0);
  expect([readFileSync(join(folder, "pid"), "utf8").trim()]).toEqual(pids());
  expect(await run("stop", sh('kill -KILL "$(cat pid)"'), { isolate: false })).toMatchObject({ exitStatus: 0 });
  expect(await ending("a")).toMatchObject({ cause: "exit" });
});
