import { describe, expect, test } from "vitest";
import { renderKill } from "../../../src/cli/render/kill.js";
import { isRunning, MODES, node, openHarness, sh } from "./harness.js";

/** Holds exactly that much: `dd` fills its buffer, and then blocks on a pipe that nobody reads. */
const hold = (sizeMb: number) => `dd if=/dev/zero bs=${sizeMb}M count=1 2>/dev/null | sleep 600`;
const FORKS = "held=$(head -c 40000000 /dev/zero | tr '\\0' x)";

describe.each(MODES)("$mode", ({ options }) => {
  test("children count together, even one that left its parent, and only their tree dies", async () => {
    const { launch, run, status } = await openHarness(options);
    const neighbour = await launch("neighbour", sh(hold(50)), { limitMb: 100 });
    const script = `echo starting; echo trouble >&2; ${hold(40)} & ${hold(40)} & (setsid sh -c '${hold(40)}' &); wait`;
    const { kill, ...ending } = await run("a", sh(script), { limitMb: 100 });

    expect(ending).toMatchObject({ cause: "memory", exitStatus: 137, peakMb: kill.peakMb });
    expect(kill).toMatchObject({ by: "polling", limitMb: 100, logTail: "starting\ntrouble" });
    expect(kill.peakMb).toBeGreaterThan(100);
    expect(kill.samples.at(-1).usedMb).toBe(kill.peakMb);
    expect(kill.processes.filter(({ command }) => command.startsWith("dd "))).toHaveLength(3);
    expect(kill.processes.filter(({ pid }) => isRunning(pid))).toEqual([]);
    expect(renderKill(kill)).toMatch(/limit 100M.*still growing.*dd if=.*trouble/s);
    expect(isRunning(neighbour.pid)).toBe(true);
    expect(status("neighbour").ending).toBeUndefined();
  });

  test("a daemon is held to its limit after its start command has returned", async () => {
    const { run } = await openHarness(options);
    const ending = await run("a", sh(`setsid sh -c 'sleep 0.1; ${hold(80)}' &`), { limitMb: 50, daemon: true });
    expect(ending).toMatchObject({ cause: "memory" });
  });
});

test("forks that share their pages live, however much they add up to", async () => {
  const { launch, printed, workloads, status } = await openHarness();
  const script = `${FORKS}; for i in 1 2 3 4 5 6 7 8; do (sleep 600; :) & done; echo ready
    for i in $(seq 100); do (:) & (:); done; echo churned; wait`;
  await launch("a", sh(script), { limitMb: 200 });
  await printed("a", "churned");
  await expect.poll(() => workloads.usage("a").usedMb).toBeGreaterThan(35);
  expect(workloads.usage("a").peakMb).toBeLessThan(200);
  expect(status("a").ending).toBeUndefined();
});

test("address space that is only reserved does not count", async () => {
  const { run } = await openHarness();
  const script = "globalThis.held = [1, 2, 3].map(() => Buffer.allocUnsafeSlow(2 ** 30)); setTimeout(() => {}, 500)";
  expect(await run("a", node(script), { limitMb: 100 })).toMatchObject({ cause: "exit", exitStatus: 0 });
});

test("growth draws one warning before the kill", async () => {
  const { launch, warnings, ending } = await openHarness();
  const { pid } = await launch("a", sh(`trap '${hold(30)}' USR1; ${hold(184)} & wait`), { limitMb: 200 });
  await expect.poll(() => warnings).toMatchObject([{ id: "a", limitMb: 200 }]);
  expect(warnings[0].usedMb).toBeGreaterThanOrEqual(180);
  process.kill(pid, "SIGUSR1");
  expect(await ending("a")).toMatchObject({ cause: "memory" });
  expect(warnings).toHaveLength(1);
});

test("the limit holds again after adoption, and the record outlasts the agent", async () => {
  const harness = await openHarness();
  const script = `trap '${hold(80)}' USR1; sleep 600 & echo ready; wait`;
  const { pid } = await harness.launch("a", sh(script), { limitMb: 50 });
  await harness.printed("a", "ready");
  await harness.reopen(() => process.kill(pid, "SIGUSR1"));
  await expect.poll(() => harness.status("a").ending?.cause).toBe("memory");
  const { ending } = harness.status("a");
  await harness.reopen();
  expect(harness.status("a").ending).toEqual(ending);
});

test("without a limit a tree is only measured", async () => {
  const { launch, workloads } = await openHarness();
  await launch("a", sh(hold(60)));
  await expect.poll(() => workloads.usage("a").usedMb).toBeGreaterThanOrEqual(59);
  expect(workloads.usage("a").peakMb).toBeLessThan(70);
});

test("a named cgroup that is none is refused", async () => {
  const { folder } = await openHarness();
  await expect(openHarness({ cgroup: folder })).rejects.toThrow(/cannot be used: it is not a cgroup v2 folder/);
});
