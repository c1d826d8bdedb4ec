// How a round finds what has changed, on each kind of file system.
import { execFileSync } from "node:child_process";
import { createCipheriv, randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { tagsOf } from "../../../src/agent/copies/files/tags.js";
import { diskForTest, FILE_SYSTEMS } from "../../support/disks.js";
import { MB, running, settle, startMove } from "./support.js";
import { mapped, punch, reserve } from "./ways-to-write.js";

const PAGE = 8192;
const bytesRead = () => Number(/rchar: (\d+)/.exec(fs.readFileSync("/proc/self/io", "utf8"))![1]);

function writeAt(path: string, offset: number, data: Buffer) {
  const file = fs.openSync(path, "r+");
  fs.writeSync(file, data, 0, data.length, offset);
  fs.closeSync(file);
}

async function moveOfOneFile(parent: string, sizeBytes = 32 * MB) {
  const move = await startMove({ parent });
  const file = join(move.source, "table");
  fs.writeFileSync(file, randomBytes(sizeBytes));
  return { ...move, file };
}

test("a page's tag is its GMAC", () => {
  const [key, data] = [randomBytes(16), randomBytes(PAGE + 100)];
  const expected = [data.subarray(0, PAGE), data.subarray(PAGE)].map((page) => {
    const cipher = createCipheriv("aes-128-gcm", key, Buffer.alloc(12)).setAAD(page);
    cipher.final();
    return cipher.getAuthTag();
  });
  expect(tagsOf(data, { key: key.toString("hex"), pageBytes: PAGE })).toEqual(Buffer.concat(expected));
});

describe.for(FILE_SYSTEMS)("on %s", (kind) => {
  const clones = kind === "xfs" || kind === "btrfs";

  test("the last round sends the changed pages, and reads only the sender's side", async ({ skip }) => {
    const move = await moveOfOneFile(diskForTest(kind) ?? skip());
    const sender = move.newSender();
    expect((await sender.catchUp(running())).method).toBe(clones ? "clones" : "reading");
    for (let page = 0; page < 4000; page += 200) writeAt(move.file, page * PAGE + 7, Buffer.from("changed"));
    const [sentBefore, readBefore] = [move.sentBytes(), bytesRead()];
    await sender.finish(running());
    expect(bytesRead() - readBefore).toBeLessThan(clones ? 4 * MB : 36 * MB);
    expect(move.sentBytes() - sentBefore).toBeLessThan(21 * PAGE);
    move.expectIdentical();
  });

  test("a store to a page that is mapped and already dirty is caught", async ({ skip }) => {
    const move = await moveOfOneFile(diskForTest(kind) ?? skip(), 2 * MB);
    fs.writeFileSync(join(move.source, "small"), "small");
    const mappings = [mapped(move.file), mapped(join(move.source, "small"))];
    onTestFinished(() => void mappings.map((mapping) => mapping.close()));
    for (const mapping of mappings) mapping.store(3, 1);
    await settle();
    const sender = move.newSender();
    await sender.catchUp(running());
    for (const mapping of mappings) mapping.store(3, 2);
    await sender.finish(running());
    move.expectIdentical();
  });

  test("a file that gets its old blocks back, or a hole where it had one, is caught", async ({ skip }) => {
    const move = await moveOfOneFile(diskForTest(kind) ?? skip(), 4 * MB);
    const original = join(move.base, "original");
    punch(move.file, MB, MB);
    reserve(move.file, 4 * MB, MB);
    fs.copyFileSync(move.file, original, fs.constants.COPYFILE_FICLONE);
    let isWriting = true;
    const scribble = () =>
      [0, MB, 3 * MB, 4 * MB].map((offset) => isWriting && writeAt(move.file, offset, randomBytes(PAGE)));
    const sender = move.newSender({ maxBytesPerSecond: () => Number(!scribble()) });
    await sender.catchUp(running());
    isWriting = false;
    execFileSync("cp", ["--reflink=auto", original, move.file]);
    await sender.finish(running());
    move.expectIdentical();
  });
});

test("a Btrfs that moves its extents between rounds is read instead", async ({ skip }) => {
  const disk = diskForTest("btrfs") ?? skip();
  const move = await moveOfOneFile(disk, 8 * MB);
  const sender = move.newSender();
  await sender.catchUp(running());
  writeAt(move.file, MB, Buffer.from("changed"));
  execFileSync("btrfs", ["balance", "start", "-d", disk]);
  await sender.finish(running());
  move.expectIdentical();
});

test.for(["compress-force=zstd", "nodatacow"])("a Btrfs with %s misses nothing", async (options, { skip }) => {
  const move = await startMove({ parent: diskForTest("btrfs", { options }) ?? skip() });
  const file = join(move.source, "table");
  fs.writeFileSync(file, Buffer.alloc(4 * MB, "compressible "));
  const sender = move.newSender();
  expect((await sender.catchUp(running())).method).toBe(options === "nodatacow" ? "clones" : "reading");
  for (const offset of [5, 6, MB]) writeAt(file, offset, Buffer.from("changed"));
  await sender.finish(running());
  move.expectIdentical();
});

test("clones give their room back when the disk runs low", async ({ skip }) => {
  const disk = diskForTest("xfs", { sizeMb: 400 }) ?? skip();
  const move = await moveOfOneFile(disk);
  const sender = move.newSender();
  await sender.catchUp(running());
  const freeMb = () => (({ bavail, bsize }) => (bavail * bsize) / MB)(fs.statfsSync(disk));
  writeAt(move.file, 0, randomBytes(32 * MB));
  execFileSync("sync", [move.file]);
  fs.writeFileSync(join(move.base, "filler"), "");
  reserve(join(move.base, "filler"), 0, Math.floor(freeMb() - 8) * MB);
  await expect.poll(freeMb).toBeGreaterThan(32);
  expect((await sender.catchUp(running())).method).toBe("reading");
  await sender.finish(running());
  move.expectIdentical();
});

test("a file that is taken from the copy between rounds is sent again", async () => {
  const move = await startMove();
  fs.writeFileSync(join(move.source, "file"), "kept");
  await settle();
  const sender = move.newSender();
  await sender.catchUp(running());
  fs.rmSync(join(move.copy, "file"));
  await sender.finish(running());
  move.expectIdentical();
});

test("an old copy's file that has a name elsewhere is replaced, and not written to", async () => {
  const move = await startMove();
  fs.writeFileSync(join(move.source, "file"), "new");
  fs.writeFileSync(join(move.copy, "file"), "old");
  fs.linkSync(join(move.copy, "file"), join(move.base, "backup"));
  await move.newSender().finish(running());
  move.expectIdentical();
  expect(fs.readFileSync(join(move.base, "backup"), "utf8")).toBe("old");
});

test("what flush writes is sent before the pause", async () => {
  const move = await startMove();
  const flush = async () => fs.writeFileSync(join(move.source, "checkpoint"), randomBytes(MB));
  await move.newSender().catchUp(running(), { flush });
  move.expectIdentical();
  expect(fs.readdirSync(move.copy)).toEqual(["checkpoint"]);
});

test("a folder that is too large is refused at once, also if it grows so between rounds", async () => {
  const move = await startMove({ parent: "/dev/shm" });
  const sender = move.newSender();
  await sender.catchUp(running());
  execFileSync("truncate", ["--size=65T", join(move.source, "holes")]);
  await expect(sender.catchUp(running())).rejects.toThrow("more than 64 TB");
});
