import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readAdminToken } from "../../src/cli/connect.js";
import { describeProgress } from "../../src/cli/render/moves.js";
import { readText } from "../../src/platform/read-text.js";
import { ballast, scratchFile, scratchFolder } from "../support/cli.js";

const KILL =
  "Current usage: 1.1 GB of 1 GB physical memory used; 2 GB of 2.1 GB virtual memory used. Killing container.\n";

test("--help puts every command in a group, by task", async () => {
  const { stdout } = await ballast(["--help"]);
  expect(stdout).toMatch(/^Start:\n {2}up +Run a whole cluster/m);
  expect(stdout).not.toMatch(/^(Other|Commands):/m);
});

test.each([
  ["status --data /tmp", "find a local cluster by BALLAST_DATA"],
  ["events --url=http://127.0.0.1:1", "a remote one by BALLAST_URL"],
  ["migrate redis 127.0.0.1:2882", 'UNIT: "redis" is not an id; give the number that `ballast status`'],
  ["kill 0", 'TASK: "0" is not an id'],
])("`ballast %s` says what to do instead", async (line, cure) => {
  expect(await ballast(line.split(" "))).toMatchObject({ code: 2, stderr: expect.stringContaining(cure) });
});

test("a folder, a packed file and UTF-16 with no mark are refused as such", async () => {
  await expect(readText(scratchFolder(), 1)).rejects.toThrow("it is a folder");
  for (const bytes of [gzipSync("servers: []"), Buffer.from("servers: []", "utf16le")])
    await expect(readText(scratchFile("cluster.yaml", bytes), 1)).rejects.toThrow("it is not UTF-8 text");
});

test.each([
  ["packed under another name", gzipSync(KILL), 2, "it is not UTF-8 text"],
  ["empty", "", 2, "it is empty"],
  ["binary around its text", Buffer.from(`\xd1\x11\0\0\n${KILL}`, "latin1"), 1, "physical-memory-kill"],
  ["led by zeros", "\0\0\0\0all is well\n", 0, "No kill"],
])("a log that is %s is not misread", async (_, content, code, said) => {
  const result = await ballast(["yarn", "explain", scratchFile("nodemanager.log.1", content)]);
  expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringContaining(said)]);
});

test("admin.token is read as editors save it, and an empty one is named", () => {
  const folder = scratchFolder();
  const read = (content: string, encoding: BufferEncoding = "utf8") => {
    writeFileSync(join(folder, "admin.token"), content, encoding);
    return readAdminToken(folder);
  };
  expect(readAdminToken(folder)).toBeUndefined();
  expect([read("\ufeffsecret\r\n"), read("\ufeffsecret\r\n", "utf16le")]).toEqual(["secret", "secret"]);
  expect(() => read("\n")).toThrow("admin.token is empty");
});

test("a move's progress leaves out figures that say nothing", () => {
  const progress = (copy) => describeProgress({ phase: "copying", copy: { round: 1, bytesPerSecond: 100, ...copy } });
  expect(progress({ doneBytes: 0, totalBytes: 0, secondsLeft: 0 })).toBe("copying");
  expect(progress({ doneBytes: 200, totalBytes: 200, secondsLeft: 0 })).toBe(
    "copying, round 1: 200B of 200B at 100B/s",
  );
  expect(progress({ doneBytes: 0, totalBytes: 200, secondsLeft: 2 })).toMatch(/, at least 2s left$/);
});
