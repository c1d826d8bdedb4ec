import { execFileSync } from "node:child_process";
import { mkdirSync, openSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { writeDurably, writeDurablySync } from "../../src/platform/durable.js";
import { decodeInPieces, readRegularFile, readText } from "../../src/platform/read-text.js";
import { scratchFolder } from "../support/cli.js";

test.each([writeDurably, writeDurablySync])("%o replaces a file whole, or leaves it as it was", async (write) => {
  const folder = scratchFolder();
  const path = join(folder, "file");
  await write(path, "old");
  const reader = openSync(path, "r");
  writeFileSync(`${path}.new`, "the draft of a writer that crashed", { mode: 0o600 });
  await write(path, "new");
  expect([readFileSync(reader, "utf8"), readFileSync(path, "utf8")]).toEqual(["old", "new"]);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(readdirSync(folder)).toEqual(["file"]);

  mkdirSync(`${path}.new`);
  await expect(async () => write(path, "lost")).rejects.toThrow("EISDIR");
  expect(readFileSync(path, "utf8")).toBe("new");
});

const TEXT = "größe: 2G 🙂\r\n";

test.each([
  ["UTF-8", Buffer.from(TEXT)],
  ["UTF-8 with a mark", Buffer.from(`\uFEFF${TEXT}`)],
  ["UTF-16LE", Buffer.from(`\uFEFF${TEXT}`, "utf16le")],
  ["UTF-16BE", Buffer.from(`\uFEFF${TEXT}`, "utf16le").swap16()],
])("every reader gives the same text for %s", async (_, bytes) => {
  const path = join(scratchFolder(), "file");
  writeFileSync(path, bytes);
  const pieces = await Readable.from(
    decodeInPieces(Readable.from([bytes.subarray(0, 3), bytes.subarray(3)])),
  ).toArray();
  expect([(await readText(path, 1)).text, readRegularFile(path, 1), pieces.join("")]).toEqual([TEXT, TEXT, TEXT]);
});

test("reads are bounded", async () => {
  const path = join(scratchFolder(), "file");
  writeFileSync(path, "x".repeat(2 ** 20 + 1));
  expect(() => readRegularFile(path, 1)).toThrow(`${path}: larger than the limit of 1M`);
  await expect(readText("/dev/zero", 1)).rejects.toThrow("/dev/zero: larger than the limit of 1M");
  execFileSync("mkfifo", [`${path}.pipe`]);
  expect(() => readRegularFile(`${path}.pipe`, 1)).toThrow("not a regular file");
});
