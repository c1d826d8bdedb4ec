import { appendFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Logs } from "../../../src/agent/workload/logs.js";
import { scratchFolder } from "../../support/cli.js";
import { openHarness, sh } from "./harness.js";

const text = ({ offset, data }) => [offset, data.toString()];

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

test("rotation under a running writer frees the disk, and every kept byte stays at its offset", async () => {
  const harness = await openHarness({ logCapMb: 1 });
  const lines = 500_000;
  const script = `seq -w ${lines}; n=${lines}; until [ -e stop ]; do echo $((n += 1)); sleep 0.01; done`;
  await harness.launch("a", sh(script));
  const diskBytes = () => statSync(join(harness.folder, "workloads/logs/a.stdout")).blocks * 512;
  await harness.printed("a", `${lines + 1}`);
  await expect.poll(diskBytes).toBeLessThanOrEqual(2 ** 20);
  appendFileSync(join(harness.folder, "stop"), "");
  await harness.ending("a");
  await harness.reopen();

  const { offset, data } = await harness.workloads.readLog("a", "stdout", 0, 1e8);
  const written = Array.from({ length: (offset + data.length) / 7 }, (_, line) => `${line + 1}\n`.padStart(7, "0"));
  expect(data.length).toBeGreaterThanOrEqual(0.75 * 2 ** 20);
  expect(data.toString() === written.join("").slice(offset)).toBe(true);
});

test("where holes cannot be punched the file is emptied, and offsets go on", async () => {
  const logs = new Logs(scratchFolder(), 8, "/bin/false");
  const [path] = logs.paths("a");
  appendFileSync(path, "0123456789");
  await logs.rotate("a");
  appendFileSync(path, "next");
  expect(statSync(path).size).toBe(4);
  expect(text(await logs.read("a", "stdout", 0, 99))).toEqual([10, "next"]);
});

test("a reader follows on after the workload has emptied its own log", async () => {
  const { launch, printed, workloads, ending } = await openHarness();
  await launch("a", sh("trap 'echo b >/dev/stdout' USR1; sleep 600 & echo first; wait"));
  await printed("a", "first\n");
  workloads.signal("a", "SIGUSR1");
  await ending("a");
  expect(text(await workloads.readLog("a", "stdout", 6, 99))).toEqual([6, "b\n"]);
});
