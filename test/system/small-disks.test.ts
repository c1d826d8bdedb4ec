import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { UnitFolders } from "../../src/agent/copies/unit-folders.js";
import { scratchFile, scratchFolder } from "../support/cli.js";
import { TestCluster } from "../support/cluster.js";
import { IS_ROOT } from "../support/examples.js";
import { notesTenant } from "../support/notes.js";
import { requireProgram } from "../support/programs.js";

const MB = 2 ** 20;

/** Each agent's folder is a disk of 100M. */
async function onSmallDisks() {
  const cluster = await TestCluster.start({ servers: 0, parameters: { lease_time: "10s" } });
  const disks = [1, 2].map((agent) => cluster.agentFolder(agent));
  onTestFinished(async () => {
    for (const disk of disks) rmSync(join(disk, "filler"), { force: true });
    // A mount point cannot be removed, so the first try only ends the processes.
    await cluster.stop().catch(() => {});
    for (const disk of disks) execFileSync("umount", ["--lazy", disk]);
    rmSync(cluster.folder, { recursive: true, force: true });
  });
  for (const disk of disks) {
    mkdirSync(disk);
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=100m,mode=711", "none", disk]);
  }
  await Promise.all([1, 2].map((agent) => cluster.startAgent(agent)));
  const fileOf = (agent: number, { id }) => join(cluster.agentFolder(agent), "units", String(id), "data", "bulk");
  const freeMb = (agent: number) => statfsSync(disks[agent - 1]).bavail / 256;
  const fill = (agent: number, leavingMb = 0) => {
    const script = `head -c ${leavingMb > 0 ? Math.floor(freeMb(agent) - leavingMb) : 200}M /dev/zero >> filler || true`;
    execFileSync("sh", ["-c", script], { cwd: disks[agent - 1], stdio: "ignore" });
  };
  const entries = async () => (await cluster.client.trash()).entries;
  const migrate = async ({ id }, agent: number) =>
    expect(await cluster.ballast(["migrate", String(id), cluster.address(agent)])).toMatchObject({ code: 0 });
  const load = async (unit, sizeMb: number) => {
    const bulk = randomBytes(sizeMb * MB);
    writeFileSync(fileOf(cluster.agentAt(unit.server), unit), bulk);
    await expect.poll(async () => (await cluster.units(unit.tenant))[0].dataMb).toBeGreaterThanOrEqual(sizeMb);
    return bulk;
  };
  return { cluster, fileOf, freeMb, fill, entries, migrate, load };
}

test.runIf(IS_ROOT)("a unit that fills over half of each disk moves back and forth", async () => {
  const { cluster, fileOf, entries, migrate, load } = await onSmallDisks();
  const [unit] = await cluster.apply({ notes: notesTenant() });
  const bulk = await load(unit, 55);
  for (const agent of [2, 1, 2, 1]) await migrate(unit, agent);
  expect(readFileSync(fileOf(1, unit)).equals(bulk)).toBe(true);
  expect(await entries()).toMatchObject([{ server: cluster.address(2), givesWay: true }]);
  expect(await cluster.events("trash_gave_way")).toHaveLength(3);
});

test.runIf(IS_ROOT)("on a low disk the oldest source copy gives way, and dropped data never does", async () => {
  const { cluster, fill, entries, migrate, load } = await onSmallDisks();
  const [dropped] = await cluster.apply({ dropped: notesTenant() });
  await load(dropped, 10);
  await cluster.ballast(["drop", "dropped"]);
  const [unit] = await cluster.apply({ notes: notesTenant() });
  await load(unit, 15);
  for (const agent of [2, 1, 2]) await migrate(unit, agent);
  const onFirst = async () => (await entries()).filter(({ server }) => server === cluster.address(1));
  await expect.poll(async () => (await onFirst()).map(({ givesWay }) => givesWay)).toEqual([false, true, true]);
  const [kept, , newer] = await onFirst();
  fill(1, 5);
  await expect.poll(onFirst).toEqual([kept, newer]);
  fill(1);
  await expect.poll(onFirst).toEqual([kept]);
});

test.runIf(IS_ROOT)("data that outgrows its measured size during the copy gets the spare room too", async () => {
  const { cluster, fileOf, migrate, load, entries } = await onSmallDisks();
  const [unit] = await cluster.apply({ notes: notesTenant() });
  await load(unit, 50);
  await migrate(unit, 2);
  writeFileSync(fileOf(2, unit), "");
  await expect.poll(async () => (await cluster.units("notes"))[0].dataMb).toBeLessThan(2);
  const bulk = randomBytes(70 * MB);
  writeFileSync(fileOf(2, unit), bulk);
  await migrate(unit, 1);
  expect(readFileSync(fileOf(1, unit)).equals(bulk)).toBe(true);
  expect(await entries()).toMatchObject([{ server: cluster.address(2) }]);
});

test.runIf(IS_ROOT)("with no block free, data goes to the trash, is deleted there, and is discarded", async () => {
  const { cluster, fill, freeMb, entries, load } = await onSmallDisks();
  const servers = [cluster.address(1)];
  const units = await cluster.apply({
    kept: { ...notesTenant(), servers },
    disposable: { ...notesTenant({ keepData: false }), servers },
  });
  for (const unit of units) await load(unit, 20);
  for (const [command, freedMb] of [
    [async () => ["drop", "kept"], 0],
    [async () => ["trash", "delete", (await entries())[0].id], 20],
    [async () => ["drop", "disposable"], 20],
  ] as const) {
    fill(1);
    expect(freeMb(1)).toBe(0);
    expect(await cluster.ballast([...(await command())])).toMatchObject({ code: 0 });
    expect(Math.floor(freeMb(1))).toBe(freedMb);
  }
  expect(await entries()).toEqual([]);
});

test.runIf(IS_ROOT && existsSync("/dev/loop-control"))(
  "on a full ext4, the trash's own list can still grow",
  async () => {
    const [image, disk] = [scratchFile("image", Buffer.alloc(8 * MB)), scratchFolder()];
    execFileSync(requireProgram("mkfs.ext4", "e2fsprogs", ["/usr/sbin", "/sbin"]), [
      "-qF",
      "-b",
      "1024",
      "-m",
      "0",
      image,
    ]);
    execFileSync("mount", ["-o", "loop", image, disk]);
    onTestFinished(() => void execFileSync("umount", [disk]));
    const folders = await UnitFolders.open(disk, () => {});
    const ids = Array.from({ length: 60 }, (_, index) => 1001 + index);
    for (const id of ids) await folders.begin(id, { dataId: String(id), tenant: "db", whole: true }, "");
    await folders.trash.catchUp();
    for (const id of ids) {
      execFileSync("sh", ["-c", "dd if=/dev/zero bs=1k >> filler || true"], { cwd: disk, stdio: "ignore" });
      await folders.clear(id, true, { reason: "dropped" });
    }
    const { entries } = (await UnitFolders.open(disk, () => {})).trash;
    expect(entries.map(({ unitId, tenant }) => `${unitId} ${tenant}`).sort()).toEqual(ids.map((id) => `${id} db`));
  },
);
