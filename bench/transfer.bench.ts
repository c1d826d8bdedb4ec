// The copy alone, between two processes over loopback, in TMPDIR, which needs 21 GB free.
// --only takes large, small and memory.
import { execFileSync } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { appendFileSync, closeSync, mkdirSync, mkdtempSync, openSync, rmSync, statSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BYTES_PER_MB as MB } from "../src/model/quantities.js";
import { chosenBy, percentile, show } from "./figures.js";
import { emptied, timeMs, timeRsync } from "./transfer/folders.js";
import { startParties, timeRsyncDaemon } from "./transfer/parties.js";

const REPEATS = 3;
const CHANGED_BYTES = 4096;
const PARTS = { large, small, memory };

export async function run({ only }: { only?: string }) {
  const base = mkdtempSync(join(tmpdir(), "ballast-bench-"));
  try {
    for (const part of chosenBy(only, Object.keys(PARTS))[0]) await PARTS[part](base);
  } finally {
    rmSync(base, { recursive: true });
  }
}

/** The median of each figure. */
async function repeated<Figures extends Record<string, number>>(measure: () => Promise<Figures>) {
  const runs: Figures[] = [];
  while (runs.length < REPEATS) runs.push(await measure());
  const median = (name: string) =>
    percentile(
      runs.map((figures) => figures[name]),
      0.5,
    );
  return Object.fromEntries(Object.keys(runs[0]).map((name) => [name, median(name)])) as Figures;
}

async function beside(base: string, changing: string[]) {
  const source = join(base, "source");
  const localMs = timeRsync(source, emptied(base, "copy"));
  const daemonMs = await timeRsyncDaemon(source, emptied(base, "copy"));
  const duMs = timeMs(() => execFileSync("du", ["-s", source]));
  return { localMs, daemonMs, duMs, ...(await move(base, changing)) };
}

function showRsync({ localMs, daemonMs, firstMs }: { localMs: number; daemonMs: number; firstMs: number }) {
  show("rsync -a and a sync, ms", localMs);
  show("the same through rsync's daemon on loopback, ms", daemonMs);
  show("first copy, ms", firstMs);
  return daemonMs;
}

async function large(base: string) {
  const files = await fill(base, 1000, MB);
  const figures = await repeated(() => beside(base, files.slice(0, 10)));
  console.log(`1,000 files of 1 MB, ten of them changing; median of ${REPEATS} runs`);
  show("first copy's rate, against rsync over loopback", showRsync(figures) / figures.firstMs, { atLeast: 0.9 });
  show("last round, ms", figures.lastMs);
}

async function small(base: string) {
  const files = await fill(base, 100_000, 4096);
  const figures = await repeated(() => beside(base, files.slice(0, 10)));
  console.log(`100,000 files of 4 KB, ten of them changing; median of ${REPEATS} runs`);
  show("first copy, against rsync over loopback", figures.firstMs / showRsync(figures), { atMost: 2 });
  show("du, ms", figures.duMs);
  show("last round, ms", figures.lastMs);
  show("last round, against du", figures.lastMs / figures.duMs, { atMost: 3 });
  showCosts(figures);
}

async function memory(base: string) {
  const figures = await move(base, await fill(base, 10, 1024 * MB));
  console.log("Ten files of 1 GB, all changing");
  show("first copy, ms", figures.firstMs);
  show("last round, ms", figures.lastMs);
  showCosts(figures);
}

function showCosts({ senderMb, receiverMb, stallMs }: Awaited<ReturnType<typeof move>>) {
  show("peak memory of the sending process, MB", senderMb);
  show("peak memory of the receiving process, MB", receiverMb);
  show("longest stall of either's main thread, ms", stallMs);
}

async function move(base: string, changing: string[]) {
  const [source, copy] = [join(base, "source"), emptied(base, "copy")];
  const { sender, receiver } = await startParties(source, copy);
  const changeAll = () => {
    for (const file of changing) {
      const [descriptor, page] = [openSync(file, "r+"), randomInt(statSync(file).size / CHANGED_BYTES)];
      writeSync(descriptor, randomBytes(CHANGED_BYTES), 0, CHANGED_BYTES, page * CHANGED_BYTES);
      closeSync(descriptor);
    }
  };
  const service = setInterval(changeAll, 100);
  try {
    const live = await sender.order("catchUp");
    clearInterval(service);
    changeAll();
    const last = await sender.order("finish");
    const [atSender, atReceiver] = [await sender.order("usage"), await receiver.order("usage")];
    execFileSync("diff", ["--recursive", "--brief", source, copy]);
    const stallMs = Math.max(atSender.stallMs, atReceiver.stallMs);
    return {
      firstMs: live.firstRoundMs,
      lastMs: last.tookMs,
      senderMb: atSender.peakMb,
      receiverMb: atReceiver.peakMb,
      stallMs,
    };
  } finally {
    clearInterval(service);
    sender.stop();
    receiver.stop();
  }
}

/** Random data that is on disk, and in the page cache, and was not written a moment ago. A folder has 1,000 files. */
async function fill(base: string, count: number, sizeBytes: number) {
  emptied(base, "copy");
  const source = emptied(base, "source");
  const files = Array.from({ length: count }, (_, index) =>
    join(source, `${Math.floor(index / 1000)}`, `file-${index}`),
  );
  for (const file of files) {
    mkdirSync(dirname(file), { recursive: true });
    for (let left = sizeBytes; left > 0; left -= MB) appendFileSync(file, randomBytes(Math.min(MB, left)));
  }
  await sleep(2000);
  return files;
}
