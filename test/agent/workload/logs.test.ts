import { appendFileSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Logs } from "../../../src/agent/workload/logs.js";
import { scratchFolder } from "../../support/cli.js";
import { isRunning, MODES, openHarness, sh } from "./harness.js";

const MB = 2 ** 20;
const text = ({ offset, data }) => [offset, data.toString()];
const numbered = (lines) => Array.from({ length: lines }, (_, line) => `${line + 1}\n`.padStart(7, "0")).join("");
const diskBytes = ({ folder }, log) =>
  readdirSync(join(folder, "workloads/logs", log))
    .map((file) => statSync(join(folder, "workloads/logs", log, file), { throwIfNoEntry: false })?.size ?? 0)
    .reduce((a, b) => a + b, 0);

test("successive launches read on in one log, from any offset", async () => {
  const { run, workloads } = await openHarness();
  await run("a", ["echo", "one"], { log: "service" });
  await run("b", ["echo", "two"], { log: "service" });
  const read = async (offset, maxBytes = 99) => text(await workloads.readLog("service", "stdout", offset, maxBytes));
  expect(await read(0)).toEqual([0, "one\ntwo\n"]);
  expect(await read(2, 3)).toEqual([2, "e\nt"]);
  expect(await read(-4)).toEqual([4, "two\n"]);
  expect(await read(-100)).toEqual([0, "one\ntwo\n"]);
  expect(await read(8)).toEqual([8, ""]);
  await workloads.removeLog("service");
  expect(await read(0)).toEqual([0, ""]);
});

describe.each(MODES)("$mode", ({ options }) => {
  test("every byte written to /dev/stdout and /dev/stderr arrives, also while no agent runs", async () => {
    const harness = await openHarness(options);
    const say = (words) => `echo ${words} >/dev/stdout; printf '${words},' >/dev/stderr`;
    const script = `${say("DO NOT delete")}; until [ -e go ]; do sleep 0.02; done; ${say("x")}; echo y; ${say("z")}`;
    const { pid } = await harness.launch("a", sh(script));
    await harness.printed("a", "delete");
    await harness.reopen(async () => {
      writeFileSync(join(harness.folder, "go"), "");
      await expect.poll(() => isRunning(pid)).toBe(false);
    });
    await expect.poll(() => harness.status("a").ending).toMatchObject({ exitStatus: 0 });
    expect(await harness.output("a")).toBe("DO NOT delete\nx\ny\nz\n");
    expect(await harness.output("a", "stderr")).toBe("DO NOT delete,x,z,");
  });
});

test("no burst outruns the cap, even with no agent, and every kept byte stays at its offset", async () => {
  const harness = await openHarness({ logCapMb: 1 });
  const lines = 900_000;
  const { pid } = await harness.launch("a", sh(`until [ -e go ]; do sleep 0.02; done; seq -w ${lines}`));
  let largest = 0;
  await harness.reopen(async () => {
    writeFileSync(join(harness.folder, "go"), "");
    const look = () => {
      largest = Math.max(largest, diskBytes(harness, "a"));
      return isRunning(pid);
    };
    await expect.poll(look, { interval: 1 }).toBe(false);
  });
  await expect.poll(() => harness.status("a").ending).toMatchObject({ exitStatus: 0 });
  const { offset, data } = await harness.workloads.readLog("a", "stdout", 0, 1e8);
  expect(Math.max(largest, diskBytes(harness, "a"))).toBeLessThanOrEqual(MB);
  expect(data.length).toBeGreaterThanOrEqual(0.75 * MB);
  expect(data.toString() === numbered(lines).slice(offset)).toBe(true);
});

test("a service that starts again and again stays under the cap", async () => {
  const harness = await openHarness({ logCapMb: 1 });
  for (let launch = 0; launch < 14; launch++) await harness.run(`a${launch}`, ["seq", "-w", "20000"], { log: "a" });
  expect(diskBytes(harness, "a")).toBeLessThanOrEqual(MB);
  expect(text(await harness.workloads.readLog("a", "stdout", -6, 99))).toEqual([14 * 120_000 - 6, "20000\n"]);
});

test("an attached workload waits for its reader, who gets every byte of six times the cap", async () => {
  const harness = await openHarness({ logCapMb: 1 });
  const lines = 900_000;
  await harness.launch("a", ["seq", "-w", `${lines}`], { attached: true });
  await expect.poll(() => diskBytes(harness, "a")).toBeGreaterThan(0.8 * MB);
  await harness.reopen();
  expect(harness.status("a").ending).toBeUndefined();
  let read = "";
  const readOn = async () => {
    harness.workloads.holdLog("a", "stdout", read.length);
    const { offset, data } = await harness.workloads.readLog("a", "stdout", read.length, 300_000);
    if (offset === read.length) read += data.toString();
    return read.length;
  };
  await expect.poll(readOn, { interval: 1 }).toBe(7 * lines);
  expect(read === numbered(lines)).toBe(true);
  expect(await harness.ending("a")).toMatchObject({ exitStatus: 0 });
});

test("an attached workload whose reader is stuck can still be stopped", async () => {
  const harness = await openHarness({ logCapMb: 1 });
  await harness.launch("a", ["yes"], { attached: true });
  await expect.poll(() => diskBytes(harness, "a")).toBeGreaterThan(0.8 * MB);
  harness.workloads.signal("a", "SIGTERM");
  expect(await harness.ending("a")).toMatchObject({ exitStatus: 143 });
  expect(text(await harness.workloads.readLog("a", "stdout", 0, 4))).toEqual([0, "y\ny\n"]);
});

test("a reader that is gone for good is given up, and nobody can hold a log that is not attached", async () => {
  const harness = await openHarness({ logCapMb: 1 });
  await harness.launch("attached", ["seq", "900000"], { attached: true });
  await harness.launch("service", sh("until [ -e go ]; do sleep 0.02; done; seq 900000"));
  harness.workloads.holdLog("service", "stdout", 0);
  writeFileSync(join(harness.folder, "go"), "");
  expect(await harness.ending("service")).toMatchObject({ exitStatus: 0 });
  await new Logs(join(harness.folder, "workloads/logs"), MB, "fallocate").tend(new Set(), [], Date.now() + 3_600_000);
  expect(await harness.ending("attached")).toMatchObject({ exitStatus: 0 });
  expect(diskBytes(harness, "attached")).toBeLessThanOrEqual(MB);
});

test("a lower cap holds for the logs of ended workloads", async () => {
  const roomy = await openHarness({ logCapMb: 8 });
  await roomy.run("a", ["seq", "-w", "900000"]);
  roomy.workloads.close();
  expect(diskBytes(await openHarness({ logCapMb: 2 }, roomy.folder), "a")).toBeLessThanOrEqual(2 * MB);
});

describe("a file that a workload of release 0.1.0 writes to", () => {
  function directLog(capBytes, fallocate = "fallocate") {
    const folder = join(scratchFolder(), "logs");
    mkdirSync(folder);
    return { path: join(folder, "a.stdout"), open: () => new Logs(folder, capBytes, fallocate) };
  }

  test.each([undefined, "", '{"base":', "[1]"])("is held to the cap, and read with the extent %j", async (damage) => {
    const { path, open } = directLog(MB);
    const written = numbered(500_000);
    writeFileSync(path, written);
    await open().trim("a");
    expect(statSync(path).blocks * 512).toBeLessThanOrEqual(MB);
    if (damage !== undefined) writeFileSync(`${path}.extent`, damage);
    const { offset, data } = await open().read("a", "stdout", 0, 1e8);
    expect(data.length).toBeGreaterThan(0.7 * MB);
    expect(data.toString() === written.slice(offset)).toBe(true);
  });

  test("is emptied where holes cannot be punched, and offsets go on", async () => {
    const { path, open } = directLog(8, "/bin/false");
    const logs = open();
    appendFileSync(path, "0123456789");
    await logs.trim("a");
    appendFileSync(path, "next");
    expect(statSync(path).size).toBe(4);
    expect(text(await logs.read("a", "stdout", 0, 99))).toEqual([10, "next"]);
  });

  test("reads on into the next launch's output", async () => {
    const { folder, run, workloads } = await openHarness();
    writeFileSync(join(folder, "workloads/logs/a.stdout"), "gone\nold\n");
    writeFileSync(join(folder, "workloads/logs/a.stdout.extent"), '{"base":100,"start":5}');
    await run("a", ["echo", "new"]);
    expect(text(await workloads.readLog("a", "stdout", 0, 99))).toEqual([105, "old\nnew\n"]);
    await workloads.removeLog("a");
    expect(readdirSync(join(folder, "workloads/logs"))).toEqual([]);
  });
});

test("a workload runs on when its log is removed under it", async () => {
  const { launch, folder, printed, ending } = await openHarness({ logCapMb: 1 });
  await launch("a", sh("echo ready; until [ -e go ]; do sleep 0.02; done; seq 200000"));
  await printed("a", "ready");
  rmSync(join(folder, "workloads/logs/a"), { recursive: true });
  writeFileSync(join(folder, "go"), "");
  expect(await ending("a")).toMatchObject({ exitStatus: 0 });
});
