import { randomBytes } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isRunning, NOTES_COMMAND, TestCluster } from "../support/cluster.js";
import { notesTenant, readNote, writeNote } from "../support/notes.js";

const room = (cpu: number, memory: string) => ({ unit: { cpu, memory } });
const counts = async (cluster: TestCluster) => (await cluster.client.status()).servers.map(({ units }) => units);

test("a unit moves with its data, and the old copy can be restored from the trash", async () => {
  const cluster = await TestCluster.forTest();
  const [before] = await cluster.apply({ notes: notesTenant({ init: ["sh", "-c", "echo once >> made"] }) });
  const migrate = (agent: number) => cluster.ballast(["migrate", String(before.id), cluster.address(agent)]);
  await writeNote(before, "note", "old");
  expect(await migrate(2)).toMatchObject({ code: 0, stdout: expect.stringContaining("paused for") });
  const [moved] = await cluster.units("notes");
  expect([moved.server, isRunning(before.pid), await readNote(moved, "note"), await readNote(moved, "made")]).toEqual([
    cluster.address(2),
    false,
    "old",
    "once\n",
  ]);

  await writeNote(moved, "note", "new");
  const [{ id: entry }] = (await cluster.json(["trash"])).entries;
  const restore = () => cluster.ballast(["trash", "restore", entry, String(before.id)]);
  expect((await restore()).stderr).toContain(`run \`ballast migrate ${before.id} ${cluster.address(1)}\` first`);
  await migrate(1);
  expect(await readNote((await cluster.units("notes"))[0], "note")).toBe("new");
  expect((await restore()).code).toBe(0);
  expect(await readNote((await cluster.ready("notes"))[0], "note")).toBe("old");
  await cluster.set({ trash_retention: "0s" });
  await expect.poll(async () => (await cluster.client.trash()).entries).toEqual([]);
});

test("a copy shows its progress under a bandwidth cap, and cancelling it costs the service nothing", async () => {
  const cluster = await TestCluster.forTest({ parameters: { migration_bandwidth: "1M" } });
  const [unit] = await cluster.apply({ notes: notesTenant() });
  writeFileSync(join(cluster.agentFolder(1), "units", String(unit.id), "data", "large"), randomBytes(200e6));
  const moving = cluster.ballast(["migrate", String(unit.id), cluster.address(2)]);
  await expect
    .poll(async () => (await cluster.client.status()).migrations[0]?.copy)
    .toMatchObject({ round: 1, secondsLeft: expect.any(Number) });
  expect((await cluster.ballast(["migrate", "--cancel", String(unit.id)])).code).toBe(0);
  expect(await moving).toMatchObject({ code: 1, stdout: expect.stringContaining("was cancelled") });
  expect((await cluster.units("notes"))[0]).toMatchObject({ server: unit.server, pid: unit.pid, state: "running" });
  expect((await cluster.client.status()).servers[1].reservedMb).toBe(0);
});

test("a copy goes on, whole, after the agent at either end is stopped and started", async () => {
  const cluster = await TestCluster.forTest({ parameters: { migration_bandwidth: "1M" } });
  const [unit] = await cluster.apply({ notes: notesTenant() });
  const large = (agent: number) => join(cluster.agentFolder(agent), "units", String(unit.id), "data", "large");
  const bytes = randomBytes(200e6);
  writeFileSync(large(1), bytes);
  const moving = cluster.ballast(["migrate", String(unit.id), cluster.address(2)]);
  for (const agent of [2, 1]) {
    await expect
      .poll(async () => (await cluster.client.status()).migrations[0]?.copy)
      .toMatchObject({ round: 1, secondsLeft: expect.any(Number) });
    await cluster.kill(agent, "SIGTERM");
    await cluster.startAgent(agent);
  }
  await cluster.set({ migration_bandwidth: "0" });
  expect((await moving).code).toBe(0);
  expect(readFileSync(large(2)).equals(bytes)).toBe(true);
});

test("a move that is doomed, or whose service will not stop or start, ends with the unit running at the source", async () => {
  const cluster = await TestCluster.forTest({ parameters: { max_migrations_per_server: "9" } });
  await cluster.client.drain({ servers: [cluster.address(2)] });
  const program = join(cluster.folder, "program");
  writeFileSync(program, `#!/bin/sh\nexec ${NOTES_COMMAND.join(" ")}\n`, { mode: 0o755 });
  const [doomed, stubborn, homesick] = await cluster.apply({
    doomed: notesTenant({ command: [program] }),
    stubborn: notesTenant({
      command: ["sh", "-c", "trap '' TERM; touch up; sleep 600"],
      ready: ["test", "-e", "up"],
      stop: { timeout: "300ms" },
    }),
    homesick: notesTenant({
      command: ["sh", "-c", `[ $HOST = 127.0.0.1 ] && exec ${NOTES_COMMAND.join(" ")}; echo not here >&2; exit 9`],
    }),
  });
  await writeNote(homesick, "note", "kept");
  rmSync(program);
  await cluster.client.undrain({ servers: [cluster.address(2)] });
  const results = await Promise.all(
    [doomed, stubborn, homesick].map(({ id }) => cluster.ballast(["migrate", String(id), cluster.address(2)])),
  );
  expect(results).toMatchObject([
    { code: 1, stdout: expect.stringContaining(`the program ${program} is not installed here`) },
    { code: 1, stdout: expect.stringContaining("the service did not stop within 300ms") },
    { code: 1, stdout: expect.stringContaining("exited with status 9: not here") },
  ]);
  const [back] = await cluster.ready("homesick");
  expect((await cluster.units()).map(({ server, pid }) => [server, pid])).toEqual(
    [doomed, stubborn, back].map(({ pid }) => [cluster.address(1), pid]),
  );
  expect(await readNote(back, "note")).toBe("kept");
});

test("a new agent receives units with no command given, but none while enable_rebalance is false", async () => {
  const cluster = await TestCluster.forTest({
    servers: 1,
    parameters: { balancer_idle_time: "0s", lease_time: "10s" },
  });
  await cluster.apply({ a: notesTenant(), b: notesTenant() });
  await cluster.startAgent(2);
  const joinedAt = Date.now();
  await expect
    .poll(async () => Math.min(...(await cluster.client.status()).servers.map(({ heardAt }) => heardAt)))
    .toBeGreaterThan(joinedAt);
  expect([await counts(cluster), (await cluster.client.status()).zones[0].balancer]).toEqual([
    [2, 0],
    "idle: enable_rebalance is false",
  ]);
  await cluster.ballast(["set", "enable_rebalance=true"]);
  await expect.poll(() => counts(cluster)).toEqual([1, 1]);
});

test("a drain is refused whole if a unit has nowhere to go, and otherwise returns when the processes are gone", async () => {
  const cluster = await TestCluster.forTest();
  const [notes] = await cluster.apply({ notes: notesTenant(), everywhere: { ...room(0.1, "64M"), units: 2 } });
  const drain = (...flags: string[]) => cluster.ballast(["drain", cluster.address(1), ...flags]);
  expect(await drain()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already holds a unit of tenant everywhere"),
  });
  expect([(await cluster.client.status()).servers[0].status, isRunning(notes.pid)]).toEqual(["active", true]);
  expect(await drain("--partial")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("still holds 1 of its units"),
  });
  await cluster.ballast(["drop", "everywhere"]);
  expect(await drain()).toMatchObject({ code: 0, stdout: expect.stringContaining("is drained") });
  expect([await counts(cluster), isRunning(notes.pid)]).toEqual([[0, 1], false]);
});

/** Three 8G servers that hold 4+2+1, 4+2 and 4+2+1: 4G is free, but on no one server. */
async function fragmented() {
  const cluster = await TestCluster.forTest({ servers: 3, agentFlags: ["--memory", "8G"] });
  const layout = [
    [4, 2, 1],
    [4, 2],
    [4, 2, 1],
  ];
  const tenants = (pin: boolean) =>
    Object.fromEntries(
      layout.flatMap((sizes, at) =>
        sizes.map((gb) => [
          `t${at}_${gb}`,
          { ...room(0.1, `${gb}G`), servers: pin ? [cluster.address(at + 1)] : undefined },
        ]),
      ),
    );
  await cluster.apply(tenants(true));
  await cluster.apply(tenants(false));
  return cluster;
}

test("scattered room is named as the cause, and --make-room gathers it", async () => {
  const cluster = await fragmented();
  const apply = (...flags: string[]) =>
    cluster.ballast(["apply", "-", ...flags], JSON.stringify({ tenants: { large: room(0.1, "4G") } }));
  const refused = await apply();
  expect(refused.code).toBe(1);
  expect(refused.stderr).toContain(`${cluster.address(2)}  memory: needs 4G, free 2G, short by 2G`);
  expect(refused.stderr).toContain("--make-room");
  expect((await apply("--make-room", "--dry-run")).stdout).toContain("to make room");
  expect((await cluster.client.migrations()).migrations).toEqual([]);
  expect(await apply("--make-room")).toMatchObject({ code: 0, stdout: expect.stringContaining("large: place unit") });
  expect((await cluster.client.status()).servers.map(({ reservedMb }) => reservedMb)).toEqual([8192, 8192, 8192]);
});

test("room that has been made is held for its request, and growth can make room too", async () => {
  const cluster = await fragmented();
  const { roomPlan } = await cluster.client.apply({ tenants: { t0_2: room(0.1, "5G") }, makeRoom: true });
  await expect.poll(async () => (await cluster.client.plan({ id: roomPlan })).state).toBe("done");
  await expect(cluster.client.apply({ tenants: { thief: room(0.1, "2G") } })).rejects.toThrow("no server in zone z1");
  expect((await cluster.client.apply({ tenants: { t0_2: room(0.1, "5G") } })).applied).toBe(true);
});

test("a saved plan runs exactly its moves, or names what has changed and moves nothing", async () => {
  const cluster = await TestCluster.forTest({ servers: 1 });
  await cluster.apply({ a: room(1, "256M"), b: room(1, "256M"), c: notesTenant(), d: notesTenant() });
  await cluster.startAgent(2);
  const path = join(cluster.folder, "plan.json");
  const plan = await cluster.json(["plan", "balance", "--out", path]);
  const [extra] = await cluster.apply({ extra: room(0.1, "64M") });
  expect(await cluster.ballast(["plan", "apply", path])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`unit ${extra.id}`),
  });
  await cluster.ballast(["drop", "extra"]);
  expect((await cluster.ballast(["plan", "apply", path])).code).toBe(0);
  const route = ({ unit, from, to }) => ({ unit, from, to });
  expect(plan.moves).toHaveLength(2);
  expect((await cluster.client.migrations()).migrations.map(route)).toEqual(plan.moves.map(route));
});

test("losing a server does what `plan failover` said, live and on an export", async () => {
  const cluster = await TestCluster.forTest({ servers: 1 });
  const [web, db] = await cluster.apply({ web: notesTenant({ keepData: false }), db: notesTenant() });
  await Promise.all([2, 3].map((agent) => cluster.startAgent(agent)));
  const exported = (await cluster.ballast(["export"])).stdout;
  const live = await cluster.json(["plan", "failover"]);
  expect(JSON.parse((await cluster.ballast(["plan", "failover", "-", "--json"], exported)).stdout)).toEqual(live);
  expect(live.servers[0]).toMatchObject({ server: web.server, restart: [web.id], wait: [db.id], stranded: [] });
  await cluster.kill(1);
  await cluster.set({ lease_time: "10s", server_permanent_offline_time: "10s" });
  await expect.poll(async () => (await cluster.units("web"))[0].server).not.toBe(web.server);
  await cluster.ready("web");
  expect((await cluster.units("db"))[0]).toMatchObject({ state: "unreachable", server: db.server });
  await cluster.startAgent(1);
  await expect.poll(() => isRunning(web.pid)).toBe(false);
  expect((await cluster.ready("db"))[0].pid).toBe(db.pid);
});
