// Copies between two processes over loopback, in TMPDIR, which needs 7 GB free.
import { execFileSync } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { appendFileSync, closeSync, mkdirSync, mkdtempSync, openSync, rmSync, statSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { formatBytes, BYTES_PER_MB as MB } from "../src/model/quantities.js";
import { startParties, timeRsync } from "./transfer/parties.js";

const REPEATS = 3;
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;
const ms = (value: number) => `${Math.round(value)} ms`;
const spread = (values: number[]) => `${ms(median(values))} (${values.map(Math.round).join(", ")})`;
const verdict = (met: boolean) => (met ? "met" : "MISSED");

export async function run() {
  const base = mkdtempSync(join(tmpdir(), "ballast-bench-"));
  try {
    await manyFiles(base);
    await largeFile(base);
    await smallFiles(base);
  } finally {
    rmSync(base, { recursive: true });
  }
}

async function manyFiles(base: string) {
  const files = await fill(base, 1000, MB);
  const [rsync, whole, first, pause]: [number[], number[], number[], number[]] = [[], [], [], []];
  const rsyncTls: number[] = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    rsync.push(await timeRsync(join(base, "source"), emptied(base, "copy")));
    rsyncTls.push(await timeRsync(join(base, "source"), emptied(base, "copy"), { encrypted: true }));
    whole.push((await move(base, { live: false })).last.tookMs);
    const { live, last } = await move(base, { changing: files.slice(0, 10), changeBytes: MB });
    first.push(live!.firstRoundMs);
    pause.push(last.tookMs);
  }
  const [share, rate] = [median(pause) / median(whole), median(rsync) / median(first)];
  console.log(`1,000 files of 1 MB, ten of them rewritten every 100 ms; median of ${REPEATS} runs`);
  console.log(`  stop-and-copy    ${spread(whole)}`);
  console.log(`  pause            ${spread(pause)}`);
  console.log(`                   ${share.toFixed(3)} of stop-and-copy; target under 0.2: ${verdict(share < 0.2)}`);
  console.log(`  rsync, synced    ${spread(rsync)}`);
  console.log(`  rsync over TLS   ${spread(rsyncTls)}`);
  console.log(`  first copy       ${spread(first)}`);
  console.log(`                   ${rate.toFixed(2)} of rsync's rate; target at least 0.5: ${verdict(rate >= 0.5)}`);
  console.log(`                   ${(median(rsyncTls) / median(first)).toFixed(2)} of the rate of rsync over TLS`);
}

async function largeFile(base: string) {
  const changing = await fill(base, 1, 1024 * MB);
  const whole = await move(base, { live: false });
  const small = await move(base, { changing, changeBytes: 8192 });
  console.log("One file of 1 GB, with 8 KB changed in place every 100 ms");
  console.log(`  stop-and-copy    ${ms(whole.last.tookMs)}`);
  console.log(`  pause            ${ms(small.last.tookMs)}, sending ${formatBytes(small.last.sentBytes)}`);
  const large = await move(base, { changing: await fill(base, 1, 3072 * MB), changeBytes: 8192 });
  console.log("Peak resident memory, with 1 GB and with 3 GB");
  for (const end of ["sender", "receiver"] as const) {
    const [before, after] = [small[end].peakMb, large[end].peakMb];
    const figures = `${Math.round(before)} MB, ${Math.round(after)} MB`;
    console.log(`  ${end.padEnd(16)} ${figures}; target no growth (within 20%): ${verdict(after < before * 1.2)}`);
  }
}

async function smallFiles(base: string) {
  const files = await fill(base, 20_000, 4096);
  const { live, last, sender, receiver } = await move(base, { changing: files.slice(0, 10), changeBytes: 4096 });
  console.log("20,000 files of 4 KB, ten of them rewritten every 100 ms");
  console.log(`  first copy       ${ms(live!.firstRoundMs)}`);
  console.log(`  pause            ${ms(last.tookMs)}`);
  console.log(`  longest stall    ${ms(Math.max(sender.stallMs, receiver.stallMs))} of either event loop`);
  console.log(`  peak memory      sender ${Math.round(sender.peakMb)} MB, receiver ${Math.round(receiver.peakMb)} MB`);
}

async function move(base: string, { live: isLive = true, changing = [] as string[], changeBytes = 0 }) {
  const [source, copy] = [join(base, "source"), emptied(base, "copy")];
  const { sender, receiver } = await startParties(source, copy);
  const changeAll = () => {
    const data = randomBytes(changeBytes);
    for (const file of changing) {
      const descriptor = openSync(file, "r+");
      writeSync(descriptor, data, 0, changeBytes, randomInt(statSync(file).size / changeBytes) * changeBytes);
      closeSync(descriptor);
    }
  };
  const service = setInterval(changeAll, 100);
  try {
    const live = isLive ? await sender.order("catchUp") : undefined;
    clearInterval(service);
    changeAll();
    const last = await sender.order("finish");
    execFileSync("diff", ["--recursive", "--brief", source, copy]);
    return { live, last, sender: await sender.order("usage"), receiver: await receiver.order("usage") };
  } finally {
    clearInterval(service);
    sender.stop();
    receiver.stop();
  }
}

/** Random data that is on disk, and in the page cache, and was not written a moment ago. */
async function fill(base: string, count: number, sizeBytes: number) {
  emptied(base, "copy");
  const source = emptied(base, "source");
  const files = Array.from({ length: count }, (_, index) => join(source, `file-${index}`));
  for (const file of files) {
    for (let left = sizeBytes; left > 0; left -= MB) appendFileSync(file, randomBytes(Math.min(MB, left)));
  }
  await sleep(2000);
  return files;
}

function emptied(base: string, name: string) {
  const folder = join(base, name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  execFileSync("sync", ["--file-system", base]);
  return folder;
}
