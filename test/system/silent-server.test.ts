// One story, in order: the agent of server 2 goes, commands are given, and it returns.
import { afterAll, beforeAll, expect, test } from "vitest";
import type { UnitView } from "../../src/protocol/api/views.js";
import { startBallast } from "../support/cli.js";
import { isRunning, TestCluster } from "../support/cluster.js";
import { applyAndWait, outcome, SERVES, scriptTenant, silence, startedTask } from "../support/outcomes.js";

let cluster: TestCluster;
let away: string;
let units: Record<string, UnitView>;
let task: number;
let attached: ReturnType<typeof startBallast>;

const pair = (env = {}) => ({ pair: scriptTenant(`echo serving; ${SERVES}`, { env }, { units: 2 }) });
const failure = (text: string) => ({ code: 1, last: expect.stringContaining(text) });

beforeAll(async () => {
  cluster = await TestCluster.start();
});
afterAll(() => {
  attached?.child.kill("SIGKILL");
  return cluster.stop();
});

test("a server with services and tasks goes silent", async () => {
  away = cluster.address(2);
  const there = scriptTenant(SERVES, {}, { servers: [away] });
  const [stays, idle, goes, ...both] = await cluster.apply({ stays: there, idle: there, goes: there, ...pair() });
  units = { stays, idle, goes, survivor: both.find(({ server }) => server !== away) };
  await cluster.ballast(["stop", "idle"]);
  task = await startedTask(cluster, stays.id, "echo begun; exec sleep 600");
  attached = startBallast(["run", "--tenant", "stays", "--", "sh", "-c", "echo begun; exec sleep 600"], {
    env: cluster.env,
  });
  await expect.poll(() => attached.output.stdout).toBe("begun\n");
  await silence(cluster, 2);
  expect((await cluster.units("stays"))[0].state).toBe("unreachable");
});

test("status and tasks give nothing stale as current", async () => {
  const { servers } = await cluster.client.status();
  expect(servers.map(({ usedMb }) => usedMb)).toEqual([expect.any(Number), undefined]);
  expect((await outcome(cluster, ["tasks"])).last).toContain(`not known to be running: ${away} is silent`);
});

test("logs shows the units that answer, and names the one that does not", async () => {
  expect(await outcome(cluster, ["logs", "pair"])).toMatchObject({
    ...failure(`the agent of ${away} does not answer`),
    stdout: expect.stringContaining("serving"),
  });
});

test("run says that it is waiting, and Ctrl-C ends it with what is known", async () => {
  await expect.poll(() => attached.output.stderr).toContain(`${away} is silent; waiting for it`);
  attached.child.kill("SIGINT");
  expect(await attached.ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/may still be running.*\n$/) });
});

test("kill and drop fail, and say what may still be running", async () => {
  expect(await outcome(cluster, ["kill", String(task)])).toMatchObject(failure(`task ${task} may still be running`));
  expect(await outcome(cluster, ["drop", "goes"])).toMatchObject(failure(`${units.goes.id} may still be running`));
  expect(isRunning(units.goes.pid)).toBe(true);
});

test("a roll-out leaves the last unit that serves alone", async () => {
  const halted = failure(`unit ${units.survivor.id} is the last that serves`);
  expect(await applyAndWait(cluster, pair({ VERSION: "2" }))).toMatchObject(halted);
  expect(await outcome(cluster, ["restart", "pair"])).toMatchObject(halted);
  expect(isRunning(units.survivor.pid)).toBe(true);
});

test("stop fails unless the service is known to have stopped, and so does start", async () => {
  expect(await outcome(cluster, ["stop", "stays"])).toMatchObject(
    failure(`may still be running: ${away} is silent, and stops it when its agent returns`),
  );
  expect((await cluster.units("stays"))[0].detail).toContain("it is to stop, and may still be running");
  expect((await outcome(cluster, ["stop", "idle"])).code).toBe(0);
  expect(await outcome(cluster, ["start", "idle"])).toMatchObject(failure("is not known to be running"));
});

test("what does not wait warns, through every door", async () => {
  const warning = `${away} is silent, so nothing changes there until its agent returns`;
  expect((await outcome(cluster, ["stop", "idle", "--detach"])).last).toBe(`warning: ${warning}`);
  expect((await outcome(cluster, ["set", "trash_retention=9d"])).last).toBe(`warning: ${warning}`);
  expect((await cluster.client.controlTenant({ tenant: "idle", action: "stop" })).warnings).toEqual([warning]);
  expect((await outcome(cluster, ["sql", "-e", "DROP TENANT idle"])).stderr).toContain(warning);
});

test("maintain does not say that services have stopped, nor undrain that they run", async () => {
  expect(await outcome(cluster, ["maintain", away])).toMatchObject({ ...failure("may still be running"), stdout: "" });
  expect((await cluster.json(["maintain", away])).problems[0]).toContain(`task ${task} may still be running`);
  expect(isRunning(units.stays.pid)).toBe(true);
  expect(await outcome(cluster, ["undrain", away])).toMatchObject({
    ...failure("is not known to be running"),
    stdout: `${away} is open.\n`,
  });
});

test("when the agent returns, all that was announced happens", async () => {
  await cluster.startAgent(2);
  expect((await applyAndWait(cluster, pair({ VERSION: "2" }))).code).toBe(0);
  await expect.poll(() => [units.stays.pid, units.goes.pid, units.survivor.pid].filter(isRunning)).toEqual([]);
  await expect.poll(async () => (await cluster.client.tasks({ state: "running" })).tasks).toEqual([]);
});

test("migrate ends when its destination goes silent past the commit point, and remove names what is left", async () => {
  await cluster.client.dropTenant({ tenant: "pair" });
  await cluster.client.dropTenant({ tenant: "stays" });
  const slow = scriptTenant(`[ "$HOST" = 127.0.0.1 ] && touch up; exec sleep 600`);
  await cluster.apply({ mover: { ...slow, servers: [cluster.address(1)] } });
  const [{ id }] = await cluster.apply({ mover: slow });
  await expect.poll(async () => (await cluster.client.status()).servers[1].clearing).toEqual([]);
  const moving = outcome(cluster, ["migrate", String(id), away]);
  await expect.poll(async () => (await cluster.client.status()).migrations[0]?.phase).toBe("starting");
  await silence(cluster, 2);
  expect(await moving).toMatchObject(failure(`the move of unit ${id} cannot go on until ${away} is back`));
  await cluster.client.giveUp({ unit: id });
  await cluster.ballast(["sql", "-e", "DROP RESOURCE POOL idle_pool"]);
  expect(await outcome(cluster, ["remove", away])).toMatchObject({
    code: 0,
    last: expect.stringContaining(`unit ${id} may still be running on ${away}`),
  });
});
