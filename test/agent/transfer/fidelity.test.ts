import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { measureFolder } from "../../../src/agent/copies/files/measure.js";
import { MB, running, scratch, settle, snapshot, spawnReceiver, startMove } from "./support.js";

const shell = (folder: string, script: string) => execFileSync("bash", ["-ec", script], { cwd: folder }).toString();

function writeAt(file: string, offset: number, data: Buffer) {
  const descriptor = fs.openSync(file, fs.constants.O_WRONLY | fs.constants.O_CREAT);
  fs.writeSync(descriptor, data, 0, data.length, offset);
  fs.closeSync(descriptor);
}

test("modes, times, links, empty folders and odd names arrive as they were", async () => {
  const move = await startMove();
  shell(
    move.source,
    `mkdir empty locked; echo a > locked/file; : > nothing; echo b > $'line\\nbreak'; echo c > $'\\xff\\xfe'
     echo d > 日本語; echo e > ' -x\\'; echo f > ${"n".repeat(255)}; ln locked/file twin; ln -s $'/no/\\xffwhere' dangling
     ln -s locked to-folder; chmod 4751 nothing; chmod 400 twin; chmod 555 locked; chmod 1777 empty; chmod 2710 .
     touch -d @-86400.25 日本語; touch -d @0 nothing; touch -h -d @1234567890.123456 dangling empty .`,
  );
  await move.newSender().finish(running());
  move.expectIdentical();
  expect(Object.keys(snapshot(move.copy))).toHaveLength(13);
});

test("a path longer than PATH_MAX arrives", async () => {
  const move = await startMove();
  shell(move.source, `for n in {1..30}; do mkdir ${"d".repeat(200)}; cd d*; done; echo deep > file`);
  await move.newSender().finish(running());
  expect(shell(move.copy, "for n in {1..30}; do cd d*; done; cat file")).toBe("deep\n");
});

test("folders nested past the limit are refused by name", async () => {
  const move = await startMove();
  fs.mkdirSync(join(move.source, "d/".repeat(257)), { recursive: true });
  await expect(move.newSender().catchUp(running())).rejects.toThrow(/nested more than 256 deep at "\.\.\./);
});

test("holes stay holes, and reserved zeros stay reserved", async () => {
  const move = await startMove();
  for (const offset of [0, 5 * MB + 100, 40 * MB]) writeAt(join(move.source, "sparse"), offset, randomBytes(10));
  fs.truncateSync(join(move.source, "sparse"), 64 * MB);
  fs.writeFileSync(join(move.source, "reserved"), Buffer.alloc(MB));
  await move.newSender().finish(running());
  move.expectIdentical();
  expect(fs.statSync(join(move.copy, "sparse")).blocks * 512).toBeLessThan(64 * 1024);
  expect(fs.statSync(join(move.copy, "reserved")).blocks * 512).toBeGreaterThanOrEqual(MB);
  expect(move.sentBytes()).toBeLessThan(1.5 * MB);
});

test.each([
  ["grew", (file: string) => fs.appendFileSync(file, "more")],
  ["shrank", (file: string) => fs.truncateSync(file, 3 * MB + 5)],
  ["changed in places", (file: string) => [1, 3 * MB, 7 * MB].map((at) => writeAt(file, at, Buffer.from("changed")))],
  ["was renamed", (file: string) => fs.renameSync(file, `${file}.old`)],
  ["moved with its folder", (file: string) => fs.renameSync(join(file, ".."), join(file, "../../other"))],
  ["was replaced by a near copy", (file: string) => shell("/", `cp ${file} ${file}~; mv ${file}~ ${file}`)],
])("a large file that %s is not sent whole again", async (_, change) => {
  const move = await startMove();
  const file = join(move.source, "folder/large");
  fs.mkdirSync(join(file, ".."));
  fs.writeFileSync(file, randomBytes(8 * MB + 100));
  const sender = move.newSender();
  await sender.catchUp(running());
  const sentBefore = move.sentBytes();
  change(file);
  await sender.finish(running());
  move.expectIdentical();
  expect(move.sentBytes() - sentBefore).toBeLessThan(MB / 4);
});

test.each([
  ["at once", async () => {}],
  ["long after it was written", settle],
])("a file rewritten %s, with the same size and mtime, is caught", async (_, wait) => {
  const move = await startMove();
  const write = (text: string) => {
    fs.writeFileSync(join(move.source, "file"), text);
    fs.utimesSync(join(move.source, "file"), 1000, 1000);
  };
  write("before");
  await wait();
  const sender = move.newSender();
  await sender.catchUp(running());
  write("behind");
  await sender.finish(running());
  expect(fs.readFileSync(join(move.copy, "file"), "utf8")).toBe("behind");
});

test("a write during the last round fails the move instead of being lost", async () => {
  const move = await startMove();
  fs.writeFileSync(join(move.source, "log"), "one");
  const sender = move.newSender({ progress: () => fs.appendFileSync(join(move.source, "log"), "more") });
  await expect(sender.finish(running())).rejects.toThrow('"log" changed after the service had stopped');
  expect(move.sealed).not.toHaveBeenCalled();
});

test("a missing source folder is an error, never an empty copy", async () => {
  const move = await startMove();
  fs.rmdirSync(move.source);
  const failure = "cannot read the data folder: no such file or directory";
  await expect(move.newSender().finish(running())).rejects.toThrow(failure);
  expect(move.sealed).not.toHaveBeenCalled();
});

test("an unprivileged receiver updates read-only files in read-only folders", async () => {
  const move = await startMove();
  await move.receiver.close();
  const uid = process.getuid!() === 0 ? "65534" : "";
  const edit = (script: string) => {
    shell(move.source, `chmod -R u+w .; ${script}; ${uid && `chown -hR ${uid}:${uid} . ../copy;`} chmod -R a-w .`);
  };
  fs.chmodSync(move.base, 0o755);
  edit("mkdir -p a/b gone; echo 1 | tee a/b/changed a/renamed gone/file");
  await spawnReceiver(move.port, move.copy, { uid });
  const sender = move.newSender();
  await sender.catchUp(running());
  edit("echo 2 | tee a/b/changed a/b/new; mv a/renamed a/b/; rm -r gone; ln -s b a/link; ln a/b/new twin");
  await sender.finish(running());
  move.expectIdentical();
});

test("a folder's size counts blocks, each hard link once, and nothing behind a symbolic link", async () => {
  const base = scratch();
  shell(base, "mkdir in; head -c 4M /dev/urandom > out; head -c 1M out > in/a; ln in/a in/b; ln -s .. in/up");
  shell(base, "truncate -s 1G in/sparse; sync in/a");
  expect((await measureFolder(join(base, "in"))).bytes).toBe(Number.parseInt(shell(base, "du -sB1 in"), 10));
  expect((await measureFolder(join(base, "missing"))).bytes).toBe(0);
});
