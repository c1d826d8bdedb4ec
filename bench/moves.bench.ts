// Moves the example databases under load, on a real cluster with a gateway. TMPDIR needs 30 GB free, and XFS and Btrfs
// need root. --only takes file systems and databases, like `--only xfs,pg100`.
import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { exampleTenant, Rig } from "../scripts/soak/rig.js";
import { waitFor } from "../src/client/waiting.js";
import { mountLoopDisk } from "../test/support/loop-disk.js";
import { chosenBy, percentile, show } from "./figures.js";
import { type Commit, type Database, MARIADB, postgresql, REDIS } from "./moves/clients.js";
import { emptied, timeRsync } from "./transfer/folders.js";

const DATABASES = { pg100: postgresql(100), pg400: postgresql(400), mariadb: MARIADB, redis: REDIS };
/** `ext4` is whatever TMPDIR is on. */
const FILE_SYSTEMS = ["ext4", "xfs", "btrfs"] as const;
const LOOP_DISK_MB = 20 * 1024;
const QUIET_MS = 10_000;

export async function run({ only }: { only?: string }) {
  const [fileSystems, names] = chosenBy(only, FILE_SYSTEMS, Object.keys(DATABASES));
  for (const fileSystem of fileSystems)
    for (const name of names)
      if (fileSystem === "ext4" || name.startsWith("pg")) await onCluster(fileSystem, DATABASES[name]);
}

async function onCluster(fileSystem: string, database: Database) {
  const rig = new Rig({ hostOf: (party) => `127.42.0.${typeof party === "number" ? party : 100}`, enter: () => [] });
  const unmounts: (() => void)[] = [];
  try {
    for (const folder of fileSystem === "ext4" ? [] : [rig.folderOf(1), rig.folderOf(2)]) {
      mkdirSync(folder);
      unmounts.push(mountLoopDisk(fileSystem as "xfs", folder, LOOP_DISK_MB));
      chmodSync(folder, 0o711);
    }
    await rig.start({ lease_time: "10s", trash_retention: "1h" });
    console.log(`${database.label}, on ${fileSystem}`);
    await measure(rig, database, fileSystem);
  } finally {
    await rig.stop();
    for (const unmount of unmounts) unmount();
    rmSync(rig.folder, { recursive: true, force: true });
  }
}

function longestGapMs(commits: readonly Commit[], { from, to }: { from: number; to: number }) {
  const times = commits
    .map(({ at }) => at)
    .filter((at) => at > from && at < to)
    .sort((a, b) => a - b);
  return times.reduce((longest, at, index) => Math.max(longest, at - (times[index - 1] ?? at)), 0);
}

function slowestMs(commits: readonly Commit[], from: number, to: number) {
  return percentile(
    commits.filter(({ at }) => at > from && at < to).map(({ tookMs }) => tookMs),
    0.99,
  );
}

async function measure(rig: Rig, database: Database, fileSystem: string) {
  const { client } = rig;
  const unit = await rig.apply("db", {
    ...exampleTenant(database.example),
    servers: [1, 2].map((agent) => rig.addressOf(agent)),
  });
  const [home, away] = rig.agentOf(unit) === 1 ? [1, 2] : [2, 1];
  const place = { host: rig.network.hostOf("gateway"), port: unit.gatewayPort!, folder: rig.folder };
  const dataOf = (agent: number) => join(rig.folderOf(agent), "units", String(unit.id), "data");
  const done = async (command: Promise<{ operation?: number }>) => {
    const from = Date.now() - 500;
    const { state, summary } = await waitFor(client, await command);
    if (state !== "done") throw new Error(summary);
    await sleep(1000);
    return { from, to: Date.now() };
  };
  await sleep(1000);
  await database.fill(place);
  // The loading's own writes go to the disk first.
  await done(client.controlUnit({ unit: unit.id, action: "restart" }));
  execFileSync("sync");

  const stop = new AbortController();
  const committing = database.commit(place, stop.signal);
  const timeline = async () => {
    await sleep(QUIET_MS);
    const restart = await done(client.controlUnit({ unit: unit.id, action: "restart" }));
    await sleep(QUIET_MS);
    const moves = [];
    for (const agent of [away, home]) {
      const dataBytes = Number.parseInt(execFileSync("du", ["-sb", dataOf(3 - agent)], { encoding: "utf8" }), 10);
      const { expectedPauseMs: guessMs } = (await client.units({ unit: unit.id })).units[0];
      const span = await done(client.migrate({ unit: unit.id, to: rig.addressOf(agent) }));
      moves.push({ ...(await client.migrations({ limit: 1 })).migrations[0], span, dataBytes, guessMs });
      await sleep(QUIET_MS / 2);
    }
    return { restart, moves };
  };
  const { restart, moves } = await timeline().finally(() => stop.abort());
  const commits = await committing;
  const [first, back] = moves;
  const at = (phase: string) => first.history.find((step) => step.phase === phase)!.at;
  const pauses = moves.map(({ span }) => longestGapMs(commits, span));
  const restartMs = longestGapMs(commits, restart);
  const peakMb = (agent: number) =>
    Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${rig.pidOf(agent)}/status`, "utf8"))![1]) / 1024;

  show("data, MB", first.dataBytes / 2 ** 20);
  show("the gap in a plain restart, ms", restartMs);
  show(`the whole move, by ${first.method}, s`, (at("done") - at("queued")) / 1000);
  show("its pause: guessed before it, ms", first.guessMs);
  show("           foreseen before the stop, ms", first.expectedPauseMs);
  show("           the longest gap that a client saw, ms", pauses[0]);
  show("the same gap in the move back, ms", pauses[1]);
  show("bytes sent, against the folder's size", first.sentBytes / first.dataBytes, { atMost: 1.1 });
  show("the same in the move back", back.sentBytes / back.dataBytes);
  show("99% of commits before the move, ms", slowestMs(commits, restart.to, first.span.from));
  show("99% of commits during the live rounds, ms", slowestMs(commits, at("copying"), at("pausing")));
  show("peak memory of either agent, MB", Math.max(peakMb(1), peakMb(2)), { under: 250 });
  if (fileSystem !== "ext4")
    return show("the longer pause, beyond the restart, ms", Math.max(...pauses) - restartMs, { atMost: 500 });
  await done(client.controlUnit({ unit: unit.id, action: "stop" }));
  const rsyncMs = timeRsync(dataOf(home), emptied(rig.folder, "by-hand"));
  show("rsync -a of the stopped folder and a sync, ms", rsyncMs);
  show(
    "the longer pause, against that",
    Math.max(...pauses) / rsyncMs,
    database.example === "postgresql" ? { atMost: 0.2 } : undefined,
  );
}
