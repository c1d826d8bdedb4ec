import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestCluster } from "../support/cluster.js";
import { outcome, scriptTenant } from "../support/outcomes.js";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await TestCluster.start();
});
afterAll(() => cluster.stop());

/** It notes each start and stop, and takes as long to stop as the file `slow` is there. */
const SERVICE =
  "echo start >>notes; trap 'while test -e slow; do sleep 0.1; done; echo stop >>notes; exit' TERM; touch up; while :; do sleep 0.1; done";
const LARGE = ["sh", "-c", "head -c 30M /dev/urandom >large"];

async function started(name: string, service: object) {
  const [unit] = await cluster.apply({ [name]: scriptTenant(SERVICE, service) });
  const [home, away] = [cluster.agentAt(unit.server), 3 - cluster.agentAt(unit.server)];
  const read = (agent: number, file: string) =>
    readFileSync(join(cluster.agentFolder(agent), "units", String(unit.id), "data", file));
  const moveTo = (agent: number, ...flags: string[]) =>
    outcome(cluster, ["migrate", String(unit.id), cluster.address(agent), ...flags]);
  const beside = (script: string) =>
    cluster.ballast(["run", "--unit", String(unit.id), "--", "sh", "-c", `cd "$DATA_DIR"; ${script}`]);
  const notes = (agent: number) => String(read(agent, "notes")).trim().split("\n").join(" ");
  return { unit, home, away, read, moveTo, beside, notes };
}

test("flush runs once before each stop, whether of a move or not, and a failing one only warns", async () => {
  const { away, moveTo, notes } = await started("flushes", {
    flush: ["sh", "-c", "echo flush >>notes; echo no >&2; exit 3"],
  });
  expect((await moveTo(away)).code).toBe(0);
  expect((await outcome(cluster, ["stop", "flushes"])).code).toBe(0);
  expect(notes(away)).toBe("start flush stop start flush stop");
  const warning = { message: expect.stringContaining("its flush command exited with status 3: no") };
  expect(await cluster.events("flush_failed")).toMatchObject([warning, warning]);
});

test("maxPause keeps the service from being stopped, as a dry run and a plan foretell", async () => {
  const { unit, home, away, moveTo, notes } = await started("strict", { init: LARGE, maxPause: "10ms" });
  await expect.poll(async () => (await cluster.units("strict"))[0].dataMb).toBeGreaterThan(29);
  const preview = await moveTo(away, "--dry-run");
  expect(preview).toMatchObject({ code: 1, last: expect.stringContaining("over its maxPause of 10ms") });
  expect(preview.stdout).toMatch(/copies 31M, and pauses its service for about \d/);
  const plan = await cluster.ballast(["plan", "drain", "--server", unit.server]);
  expect(plan.stdout).toMatch(/DATA +PAUSE.*strict .* 31M +~\d/s);
  expect(await moveTo(away)).toMatchObject({
    code: 1,
    last: expect.stringContaining("so the service was not stopped"),
  });
  expect([notes(home), (await cluster.units("strict"))[0].pid]).toEqual(["start", unit.pid]);
});

test("a pause that overruns ends with the service back at the source, and never killed", async () => {
  const { unit, home, away, moveTo, beside, notes } = await started("slow", { maxPause: "5s" });
  await beside("touch slow");
  const moving = moveTo(away);
  const move = async () => (await cluster.client.migrations({ limit: 1 })).migrations[0];
  await expect.poll(move).toMatchObject({ unit: unit.id, phase: "undoing" });
  rmSync(join(cluster.agentFolder(home), "units", String(unit.id), "data", "slow"));
  expect(await moving).toMatchObject({
    code: 1,
    last: expect.stringContaining("its pause ran over its maxPause of 5s"),
  });
  expect((await cluster.ready("slow"))[0].server).toBe(unit.server);
  expect([notes(home), await cluster.events("forced_kill")]).toEqual(["start stop start", []]);
});

test("a move back to a server that has the old copy sends only the differences", async () => {
  const { unit, home, away, read, moveTo, beside } = await started("returns", { init: LARGE });
  expect((await moveTo(away)).stdout).toMatch(/30\.?\d?M sent, .*changes were found by/);
  const isSpare = async () =>
    (await cluster.client.trash()).entries.some(({ unitId, givesWay }) => unitId === unit.id && givesWay);
  await expect.poll(isSpare).toBe(true);
  await beside("echo changed | dd of=large bs=1M seek=7 conv=notrunc");
  const expected = read(away, "large");
  expect((await moveTo(home)).code).toBe(0);
  expect((await cluster.client.migrations({ limit: 1 })).migrations[0].sentBytes).toBeLessThan(100_000);
  expect(read(home, "large").equals(expected)).toBe(true);
  const entries = (await cluster.client.trash()).entries.filter(({ unitId }) => unitId === unit.id);
  expect(entries).toMatchObject([{ server: cluster.address(home) }, { server: cluster.address(away) }]);
});

test("a unit that is sent back builds on its old copy, which stays in the trash", async () => {
  const failsAway = `test "$HOST" = "$(cat host)" || exit 1; ${SERVICE}`;
  const init = ["sh", "-c", `echo "$HOST" >host; ${LARGE[2]}`];
  const [unit] = await cluster.apply({ homesick: scriptTenant(failsAway, { init }) });
  const { code } = await cluster.ballast([
    "migrate",
    String(unit.id),
    cluster.address(3 - cluster.agentAt(unit.server)),
  ]);
  const [back] = (await cluster.client.migrations({ limit: 1 })).migrations;
  expect([code, back.cause, back.phase, back.sentBytes < 100_000]).toEqual([1, "return", "done", true]);
  expect((await cluster.client.trash()).entries).toContainEqual(
    expect.objectContaining({ unitId: unit.id, server: unit.server }),
  );
});
