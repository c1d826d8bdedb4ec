import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { ballast, scratchFile } from "../support/cli.js";

const KILL =
  "is running beyond virtual memory limits. Current usage: 90 MB of 1 GB physical memory used; 2.8 GB of 2.1 GB virtual memory used.";

async function yarn(args: string[], options = {}) {
  const { stdout, code } = await ballast(["yarn", ...args, "--json"], options);
  return { ...JSON.parse(stdout), code };
}

test("explain reads a file, a gzip file, PowerShell's UTF-16, standard input and the message itself", async () => {
  const sources = [
    scratchFile("a.log", KILL),
    scratchFile("a.log.gz", gzipSync(KILL)),
    scratchFile("b.log", Buffer.from(`\ufeff${KILL}`, "utf16le")),
    "-",
    KILL,
  ];
  for (const source of sources) {
    expect(await yarn(["explain", source], { input: KILL })).toMatchObject({
      code: 1,
      findings: [{ code: "virtual-memory-kill" }],
    });
  }
});

test("explain reads a log far larger than its heap", async () => {
  const log = scratchFile("large.log", `${"2024-01-01 INFO all is well\n".repeat(3_000_000)}${KILL}`);
  const { findings } = await yarn(["explain", log], { env: { NODE_OPTIONS: "--max-old-space-size=32" } });
  expect(findings).toMatchObject([{ at: { line: 3_000_001 } }]);
});

test("the last line names what the log leaves open, and the status is then 1", async () => {
  const { stdout, code } = await ballast([
    "yarn",
    "explain",
    "Application report for application_17_0001 (state: ACCEPTED)",
  ]);
  expect([code, stdout.trimEnd().split("\n").at(-1)]).toEqual([
    1,
    "0 errors, 1 warning, 0 notes. The log does not show why the job waits, or whether it started.",
  ]);
});

test("a missing file with a space in its name is not taken for a message", async () => {
  expect(await ballast(["yarn", "explain", "my job.log"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no such file"),
  });
});

test("a missing log is bad input", async () => {
  const result = await ballast(["yarn", "explain", "/nonexistent.log"]);
  expect(result).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("/nonexistent.log: no such file"),
  });
});
