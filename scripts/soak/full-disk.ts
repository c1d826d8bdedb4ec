// The destination agent's whole folder is a small tmpfs, which is full before the copy, during it, or in the pause.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { MigrationView, UnitView } from "../../src/protocol/api/views.js";
import { askRedis, REDIS } from "./redis.js";
import type { Rig } from "./rig.js";
import { underLoad } from "./under-load.js";
import { until } from "./waiting.js";

const DESTINATION = 3;
const MB = 2 ** 20;
const DISK_MB = 128;
const DATA_MB = 24;

class SmallDisk {
  private readonly filler: string;

  constructor(private readonly folder: string) {
    mkdirSync(folder);
    execFileSync("mount", ["-t", "tmpfs", "-o", `size=${DISK_MB}m,mode=711`, "soak", folder]);
    this.filler = join(folder, "filler");
  }

  leaveFree(freeMb: number): void {
    this.empty();
    const { bavail, bsize } = statfsSync(this.folder);
    try {
      writeFileSync(this.filler, Buffer.alloc(bavail * bsize - freeMb * MB));
    } catch (error) {
      // The copy took the last of it first.
      assert.match(String(error), /ENOSPC/);
    }
  }

  empty(): void {
    rmSync(this.filler, { force: true });
  }

  remove(): void {
    execFileSync("umount", ["--lazy", this.folder]);
  }
}

async function askToMove(rig: Rig, unit: UnitView): Promise<MigrationView | null> {
  return (await rig.client.migrate({ unit: unit.id, to: rig.addressOf(DESTINATION) })).migration;
}

async function move(rig: Rig, unit: UnitView, meanwhile?: (id: number) => Promise<void>): Promise<MigrationView> {
  // The root service learns of freed space with the agent's next measurement.
  const migration = await until("a move is accepted", async () => (await askToMove(rig, unit)) ?? undefined);
  await meanwhile?.(migration.id);
  await rig.settled(REDIS.name);
  const ended = await rig.client.migration({ id: migration.id });
  rig.note(`move ${ended.id}: ${ended.history.map(({ phase }) => phase).join(", ")}: ${ended.detail ?? "no fault"}`);
  return ended;
}

/** Gives the stored reason. */
async function failsIn(phase: string, rig: Rig, unit: UnitView, ended: MigrationView): Promise<string> {
  const after = await rig.settled(REDIS.name);
  assert.deepEqual(
    ended.history.slice(-3).map((step) => step.phase),
    [phase, "undoing", "failed"],
  );
  assert.equal(after.server, unit.server);
  assert.equal(after.pid === unit.pid, phase !== "pausing", "only a move that reached its pause restarts the service");
  assert.match(ended.detail ?? "", /no space left on device/);
  const { events } = await rig.client.events({ kind: "finish_migrate_unit", limit: 1 });
  assert.ok(events[0]?.message.includes(ended.detail ?? ""), "the history lacks the reason");
  return ended.detail ?? "";
}

async function fillDisk(rig: Rig, disk: SmallDisk, unit: UnitView): Promise<object> {
  const address = { host: rig.network.hostOf("gateway"), port: unit.gatewayPort ?? 0 };
  await askRedis(address, "config", "set", "auto-aof-rewrite-percentage", "0", "rdbcompression", "no");
  await askRedis(address, "eval", `for n = 1, ${DATA_MB} do redis.call('set', n, string.rep('x', ${MB})) end`, "0");
  const dataMb = async (): Promise<number> => (await rig.settled(REDIS.name)).dataMb ?? 0;
  await until("the agent has measured the data", async () => (await dataMb()) >= DATA_MB);

  disk.leaveFree(DATA_MB / 2);
  const freeMb = async (): Promise<number | undefined> =>
    (await rig.client.status()).servers.find(({ address }) => address === rig.addressOf(DESTINATION))?.freeDiskMb;
  await until("the agent has measured its disk", async () => ((await freeMb()) ?? DISK_MB) < DATA_MB);
  await assert.rejects(askToMove(rig, unit), (error) => /dataDisk/.test(JSON.stringify(error)));

  disk.empty();
  await rig.client.setParameters({ values: { migration_bandwidth: "1M" } });
  const fillWhileCopying = async (id: number): Promise<void> => {
    await until("the copy has begun", async () => (await rig.client.migration({ id })).phase === "copying");
    disk.leaveFree(0);
  };
  const during = await failsIn("copying", rig, unit, await move(rig, unit, fillWhileCopying));
  await rig.client.setParameters({ values: { migration_bandwidth: "0" } });

  // Redis now writes a snapshot as it stops, which doubles the data after the live copy has fitted.
  await askRedis(address, "config", "set", "save", "3600 1");
  disk.leaveFree(DATA_MB * 1.75);
  const inPause = await failsIn("pausing", rig, unit, await move(rig, unit));

  disk.empty();
  assert.equal((await move(rig, unit)).phase, "done");
  return { during, inPause };
}

export async function soakFullDisk(rig: Rig): Promise<object> {
  const disk = new SmallDisk(rig.folderOf(DESTINATION));
  try {
    await rig.start({ lease_time: "10s" });
    let reasons = {};
    const { counts } = await underLoad(rig, REDIS, async ({ unit }) => {
      reasons = await fillDisk(rig, disk, unit);
    });
    return { reasons, ...counts };
  } finally {
    await rig.stop();
    disk.remove();
  }
}
