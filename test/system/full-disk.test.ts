// The agent's whole folder is a real file system of 200M.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isRunning, TestCluster } from "../support/cluster.js";
import { redis } from "../support/databases.js";
import { exampleTenant, IS_ROOT, succeed } from "../support/examples.js";

const MB = 2 ** 20;
const chatty = (command) => ({
  unit: { cpu: 0.2, memory: "128M" },
  service: { command, memory: "64M", ready: ["true"] },
});

async function onSmallDisk() {
  const cluster = await TestCluster.start({ servers: 0 });
  const [folder, image] = [cluster.agentFolder(1), join(cluster.folder, "disk")];
  mkdirSync(folder);
  execFileSync("mkfs.ext4", ["-q", "-m0", "-b4096", image, "200M"]);
  execFileSync("mount", ["-o", "loop", image, folder]);
  const stopAll = () => cluster.ballast(["agent", "--address", cluster.address(1), "--data", folder, "--stop-all"]);
  onTestFinished(async () => {
    await cluster.kill(1);
    await stopAll();
    execFileSync("umount", ["--lazy", folder]);
    await cluster.stop();
  });
  await cluster.startAgent(1);
  const freeMb = () => (statfsSync(folder).bavail * statfsSync(folder).bsize) / MB;
  // A file system keeps a little back until its writes are on the disk.
  const fill = () =>
    spawnSync("sh", ["-c", 'for n in 1 2 3; do cat /dev/zero >>"$0"; sync -f "$0"; done', join(folder, "filler")]);
  return { cluster, freeMb, fill, stopAll };
}

test.runIf(IS_ROOT)("services that log flat out leave room for a neighbour, with an agent or without", async () => {
  const { cluster, freeMb } = await onSmallDisk();
  const flood = chatty(["sh", "-c", "yes >&2 & exec yes"]);
  const [cache, ...floods] = await cluster.apply({ redis: exampleTenant("redis"), one: flood, two: flood });
  const written = async ({ id }) => (await cluster.client.logs({ unit: id, stream: "stderr", offset: -1 })).nextOffset;
  let leastMb = freeMb();
  const writeAndLook = async () => {
    expect(await redis(cache.endpoint, "incr", "count")).toMatch(/^\d+$/);
    leastMb = Math.min(leastMb, freeMb());
  };
  while ((await written(floods[1])) < 200 * MB) await writeAndLook();
  await cluster.kill(1);
  for (let round = 0; round < 30; round++) await writeAndLook();
  expect(leastMb).toBeGreaterThan(20);
  expect([cache, ...floods].every(({ pid }) => isRunning(pid))).toBe(true);
});

test.runIf(IS_ROOT)(
  "on a full disk an agent starts, enforces, frees space and stops, and logging holds nobody up",
  async () => {
    const { cluster, freeMb, fill, stopAll } = await onSmallDisk();
    const grows = "trap 'dd if=/dev/zero bs=99M count=1 | sleep 600' USR1; sleep 600 & wait";
    const talks = "trap 'seq 3000000; kill $!' USR1; sleep 600 & wait; wait; exec sleep 601";
    const [hog, talker] = await cluster.apply({
      hog: chatty(["sh", "-c", grows]),
      talker: chatty(["sh", "-c", talks]),
    });
    const task = await succeed(cluster, ["run", "--tenant", "hog", "--detach", "--", "seq", "4000000"]);
    await expect.poll(async () => (await cluster.client.task({ id: Number(task) })).state).toBe("ended");
    await cluster.kill(1);
    fill();
    expect(freeMb()).toBeLessThan(0.1);

    process.kill(talker.pid, "SIGUSR1");
    await expect
      .poll(() => spawnSync("cat", [`/proc/${talker.pid}/cmdline`]).stdout.toString())
      .toContain("sleep\u0000601");
    await cluster.startAgent(1);
    await expect.poll(freeMb).toBeGreaterThan(15);
    expect(await succeed(cluster, ["logs", "--task", task])).toMatch(/\n4000000$/);
    await cluster.kill(1);
    fill();
    await cluster.startAgent(1);
    process.kill(hog.pid, "SIGUSR1");
    await expect.poll(async () => (await cluster.events("memory_kill")).length).toBe(1);

    await cluster.kill(1);
    fill();
    expect(await stopAll()).toMatchObject({ code: 0 });
    expect(isRunning(talker.pid)).toBe(false);
  },
);
