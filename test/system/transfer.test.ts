// Set TMPDIR to try another file system.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Owners } from "../../src/agent/copies/files/owners.js";
import { MB, running, settle, spawnReceiver, startMove } from "../agent/transfer/support.js";
import { requireProgram } from "../support/programs.js";

// It stores to the last page: the sender's direct read would write back the first one even without a sync.
const MAPPED_WRITER = `
import mmap, sys
with open(sys.argv[1], "r+b") as file:
    mapped = mmap.mmap(file.fileno(), 0)
    for line in sys.stdin.buffer:
        mapped[-len(line):] = line
        print("stored", flush=True)
`;

test.each([tmpdir(), "/dev/shm"])("a store to an already dirty mapped page is caught in %s", async (parent) => {
  const move = await startMove({ parent });
  const file = join(move.source, "mapped");
  fs.writeFileSync(file, Buffer.alloc(MB));
  const writer = spawn(requireProgram("python3", "python3"), ["-c", MAPPED_WRITER, file]);
  onTestFinished(() => void writer.kill());
  const store = (line: string) => Promise.all([once(writer.stdout, "data"), writer.stdin.write(line)]);
  await store("first\n");
  await settle();
  const sender = move.newSender();
  await sender.catchUp(running());
  await store("later\n");
  await Promise.all([once(writer, "exit"), writer.stdin.end()]);
  await sender.finish(running());
  expect(fs.readFileSync(join(move.copy, "mapped"), "latin1").slice(-6)).toBe("later\n");
  move.expectIdentical();
});

test.each([tmpdir(), "/dev/shm"])("the last round skips unchanged files in %s only if that is safe", async (parent) => {
  const move = await startMove({ parent });
  for (const name of ["idle", "busy"]) fs.writeFileSync(join(move.source, name), randomBytes(MB));
  await settle();
  const sender = move.newSender();
  await sender.catchUp(running());
  fs.writeFileSync(join(move.source, "busy"), randomBytes(MB));
  await sender.finish(running());
  const isTrusted = [0xef53, 0x58465342, 0x9123683e].includes(fs.statfsSync(parent).type);
  expect(move.reports.at(-1)?.totalBytes).toBe(isTrusted ? MB : 2 * MB);
  move.expectIdentical();
});

/** Runs `script` as root of new user and mount namespaces, and then the command that follows. */
function afterMounting(script: string, argument: string) {
  return [requireProgram("unshare", "util-linux"), "-Urm", "sh", "-ec", `${script}; exec "$@"`, argument];
}

test("a full disk at the destination gives a plain message", async () => {
  const move = await startMove();
  await move.receiver.close();
  fs.writeFileSync(join(move.source, "table"), randomBytes(4 * MB));
  await spawnReceiver(move.port, move.copy, { wrapper: afterMounting('mount -t tmpfs -o size=1M x "$0"', move.copy) });
  const failure = `the destination 127.0.0.1:${move.port} cannot store "table": no space left on device`;
  await expect(move.newSender().catchUp(running())).rejects.toThrow(failure);
});

test("ownership follows the name, and a name that the destination lacks fails the move", async () => {
  const move = await startMove();
  await move.receiver.close();
  fs.writeFileSync(join(move.source, "file"), "");
  const { uid, gid } = fs.statSync(move.source);
  const { user } = await new Owners().toNames({ uid, gid, mode: 0, mtimeMicros: 0 });
  const passwd = join(move.base, "passwd");
  fs.writeFileSync(passwd, "somebody:x:4242:0::/:/bin/sh\n");
  fs.writeFileSync(join(move.base, "nsswitch.conf"), "passwd: files\ngroup: files\n");
  const script = 'for name in passwd nsswitch.conf; do mount --bind "$0/$name" "/etc/$name"; done';
  // Only real root can give a file to a second user.
  const wrapper = afterMounting(script, move.base).map((word) => (uid === 0 && word === "-Urm" ? "-m" : word));
  await spawnReceiver(move.port, move.copy, { wrapper });
  const failure = `cannot store "file": it belongs to the user "${user}", which does not exist there`;
  await expect(move.newSender().catchUp(running())).rejects.toThrow(failure);
  if (uid !== 0) return;
  fs.writeFileSync(passwd, `${user}:x:4242:0::/:/bin/sh\n`);
  fs.symlinkSync("file", join(move.source, "link"));
  fs.writeFileSync(join(move.source, "nameless"), "");
  fs.chownSync(join(move.source, "nameless"), 54321, 54321);
  await move.newSender().finish(running());
  const owners = ["", "file", "link", "nameless"].map((name) => fs.lstatSync(join(move.copy, name)).uid);
  expect(owners).toEqual([4242, 4242, 4242, 54321]);
});

test("every file and folder is synced before the seal is answered", async () => {
  const move = await startMove();
  await move.receiver.close();
  fs.mkdirSync(join(move.source, "folder"));
  for (const path of ["file", "folder/file"]) fs.writeFileSync(join(move.source, path), "data");
  const log = join(move.base, "calls");
  const wrapper = [requireProgram("strace", "strace"), "-fy", "--trace=fsync", "-o", log];
  await spawnReceiver(move.port, move.copy, { wrapper });
  await move.newSender().finish(running());
  const synced = [...fs.readFileSync(log, "utf8").matchAll(/fsync\(\d+<(.*?)>/g)].map((match) => match[1]);
  expect(synced.sort()).toEqual(["", "file", "folder", "folder/file"].map((path) => join(move.copy, path)));
});
