// Three roots on a three-member etcd, with agents and workloads. The tests share them, and writers that never pause.
import { randomBytes } from "node:crypto";
import { appendFileSync, chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import mysql from "mysql2/promise";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { createClient, post, Unreachable } from "../../src/client/client.js";
import { splitAddress } from "../../src/model/address.js";
import { ballast } from "../support/cli.js";
import { freePort } from "../support/cluster.js";
import { TestEtcd } from "../support/etcd.js";
import { startGateway } from "../support/gateway.js";
import { notesTenant, readNote, writeNote } from "../support/notes.js";
import { TestRoots } from "../support/roots.js";

let etcd: TestEtcd;
let cluster: TestRoots;
let servers: string[];
let steady: { pid: number; endpoint: string };
let writers: Writer[] = [];

/** Makes numbered writes one after another, and remembers which were acknowledged. */
class Writer {
  readonly acknowledged: number[] = [];
  readonly faults: unknown[] = [];
  private stopped = false;
  private readonly done: Promise<void>;

  constructor(write: (number: number) => Promise<unknown>) {
    this.done = (async () => {
      for (let number = 0; !this.stopped; number += 1) {
        await write(number).then(
          () => this.acknowledged.push(number),
          (error) => error instanceof Unreachable || this.faults.push(error),
        );
        await sleep(50);
      }
    })();
  }

  stop() {
    this.stopped = true;
    return this.done;
  }
}

const ranFile = () => join(cluster.folder, "ran");
const ran = () => readFileSync(ranFile(), "utf8").split("\n").filter(Boolean).map(Number);
const unitOf = async (tenant: string) => (await cluster.client.units({ tenant })).units[0];
const health = (root: number) => fetch(`${cluster.urls[root]}/v1/health`);
const withToken = () => ({ authorization: `Bearer ${cluster.token}`, "content-type": "application/json" });

/** A statement that is applied twice fails, because its name is taken. */
async function sql(text: string) {
  const { results, error } = await post(cluster.access, "/v1/sql", { sql: text });
  if (error) throw new Error(error.message);
  return results[0].rows;
}

async function runTask(number: number) {
  const command = ["sh", "-c", `echo ${number} >> ${ranFile()}`];
  let task = await cluster.client.submitTask({ tenant: "batch", command });
  while (task.state !== "ended") task = await cluster.client.task({ id: task.id, waitMs: 5000 });
}

async function connectSql(root: number) {
  const login = { ...splitAddress(cluster.sqlAddress(root)), user: "root", password: cluster.token };
  const connection = await mysql.createConnection({ ...login, connectTimeout: 60_000 });
  onTestFinished(() => connection.destroy());
  return connection.on("error", () => {});
}

/** Tasks end only if the agents have found the leader too. */
async function writesGoOn() {
  const before = writers.map(({ acknowledged }) => acknowledged.length);
  await expect
    .poll(() => writers.every(({ acknowledged }, index) => acknowledged.length > before[index] + 1))
    .toBe(true);
}

beforeAll(async () => {
  etcd = await TestEtcd.start({ members: 3 });
  cluster = new TestRoots(etcd.flags);
  await cluster.start(0, 1, 2);
  const small = { task_minimum_memory: "64M", task_increment_memory: "64M" };
  await cluster.client.setParameters({ values: { enable_rebalance: "false", lease_time: "5m", ...small } });
  const [port, standbys] = [await freePort(), await cluster.standbys()];
  servers = [`127.0.0.1:${port}`, `127.0.0.2:${port}`];
  await Promise.all(servers.map((address, index) => cluster.startAgent(address, standbys[index])));
  const tenants = { steady: notesTenant(), moving: notesTenant(), batch: { unit: { cpu: 1, memory: "512M" } } };
  await cluster.client.apply({ tenants });
  const states = async () => (await Promise.all(["steady", "moving"].map(unitOf))).map(({ state }) => state);
  await vi.waitFor(async () => expect(await states()).toEqual(["running", "running"]), { timeout: 90_000 });
  steady = await unitOf("steady");
  appendFileSync(ranFile(), "");
  chmodSync(ranFile(), 0o666);
  writers = [
    new Writer((number) => sql(`CREATE RESOURCE UNIT w${number} MAX_CPU 1, MEMORY_SIZE '1G'`)),
    new Writer(runTask),
  ];
});

afterEach(async () => {
  await writesGoOn();
  const [configs, tasks] = writers.map(({ acknowledged }) => [...acknowledged]);
  const stored = new Set((await sql("SELECT name FROM DBA_OB_UNIT_CONFIGS")).flat());
  const runs = ran();
  expect({
    faults: writers.flatMap(({ faults }) => faults),
    lost: [
      ...configs.filter((number) => !stored.has(`w${number}`)),
      ...tasks.filter((number) => !runs.includes(number)),
    ],
    ranTwice: runs.length - new Set(runs).size,
    service: await unitOf("steady"),
  }).toMatchObject({ faults: [], lost: [], ranTwice: 0, service: { pid: steady.pid, state: "running" } });
});

afterAll(async () => {
  await Promise.all(writers.map((writer) => writer.stop()));
  await Promise.all([cluster?.stop(), etcd?.stop()]);
});

test("a standby names the leader, and takes the CLI, SQL and browsers to it", async () => {
  const [leader, [standby]] = [await cluster.leader(), await cluster.standbys()];
  const [leaderUrl, standbyUrl] = [cluster.urls[leader], cluster.urls[standby]];
  const answer = async (response: Response) => [response.status, await response.json()];
  const error = { code: "unavailable", message: expect.stringContaining(leaderUrl), leader: leaderUrl };
  expect(await answer(await health(leader))).toEqual([200, { ok: true, role: "leader" }]);
  expect(await answer(await health(standby))).toEqual([503, { ok: false, role: "standby", error }]);
  expect(await answer(await fetch(`${standbyUrl}/v1/status`, { headers: withToken() }))).toEqual([503, { error }]);

  const page = await fetch(`${standbyUrl}/tenants?a=1`, { headers: { accept: "text/html" }, redirect: "manual" });
  expect([page.status, page.headers.get("location")]).toEqual([307, `${leaderUrl}/tenants?a=1`]);

  const { stdout } = await ballast(["roots"], { env: cluster.envFor(standby) });
  expect(stdout).toMatch(new RegExp(`${leaderUrl} +leader +${cluster.sqlAddress(leader)}.*\n.*standby.*\n.*standby`));

  const query = "SELECT tenant_name AS name FROM DBA_OB_TENANTS WHERE tenant_name = 'steady'";
  const overHttp = (headers) =>
    fetch(`${standbyUrl}/v1/sql`, { method: "POST", headers, body: JSON.stringify({ sql: query }) });
  expect(await answer(await overHttp(withToken()))).toMatchObject([200, { results: [{ rows: [["steady"]] }] }]);
  expect((await overHttp({ "content-type": "application/json" })).status).toBe(401);
  expect((await (await connectSql(standby)).query(query))[0]).toEqual([{ name: "steady" }]);
});

test("a move outlives the leader that began it, and the gateway follows the unit", async () => {
  const [leader, before] = [await cluster.leader(), await unitOf("moving")];
  const gateway = await startGateway({ env: { ...cluster.envFor(leader), BALLAST_DATA: cluster.folder } });
  const { host, port } = await gateway.addressOf(before);
  const to = servers.find((address) => address !== before.server);
  await writeNote(before, "note", "kept");
  writeFileSync(
    join(cluster.agentFolder(before.server), "units", String(before.id), "data", "large"),
    randomBytes(60e6),
  );
  await cluster.client.setParameters({ values: { migration_bandwidth: "1M" } });
  const { id } = (await cluster.client.migrate({ unit: before.id, to })).migration;
  const phase = async () => (await cluster.client.migration({ id })).phase;
  await expect.poll(phase).toBe("copying");

  await cluster.kill(leader);
  expect(await phase()).toBe("copying");
  await cluster.client.setParameters({ values: { migration_bandwidth: "1000M" } });
  await Promise.all([cluster.start(leader), expect.poll(phase).toBe("done")]);
  expect(await unitOf("moving")).toMatchObject({ server: to, state: "running" });
  await expect.poll(() => readNote({ endpoint: `${host}:${port}` }, "note").catch(String)).toBe("kept");
});

test("a frozen leader is passed over, and when it wakes it neither answers from memory nor writes", async () => {
  const [leader, [standby]] = [await cluster.leader(), await cluster.standbys()];
  const loyal = createClient(() => ({ ...cluster.access(), urls: [cluster.urls[leader]] }));
  const [direct, relayed] = await Promise.all([connectSql(leader), connectSql(standby), loyal.parameters()]);
  const { child } = cluster.roots[leader];
  child.kill("SIGSTOP");
  onTestFinished(() => void child.kill("SIGCONT"));
  const body = JSON.stringify({ values: { trash_retention: "1m" } });
  const waiting = [{}, { method: "POST", body }].map((request) =>
    fetch(`${cluster.urls[leader]}/v1/parameters`, { ...request, headers: withToken() }).then(
      ({ status }) => status,
      () => 503,
    ),
  );
  const late = connectSql(standby).then((connection) => connection.query("SELECT 1 AS one"));

  await loyal.setParameters({ values: { trash_retention: "2h" } });
  await expect(relayed.query("SHOW PARAMETERS")).rejects.toThrow();
  await late.catch(() => connectSql(standby));
  await writesGoOn();

  const stale = expect(direct.query("SHOW PARAMETERS")).rejects.toThrow();
  child.kill("SIGCONT");
  expect(await Promise.all(waiting)).toEqual([503, 503]);
  await stale;
  await expect.poll(() => cluster.standbys()).toContain(leader);
  expect((await loyal.parameters()).parameters).toContainEqual(
    expect.objectContaining({ name: "trash_retention", value: "2h" }),
  );
});

test("a leader that is stopped gives its key up, and does not leave it to run out", async () => {
  const leader = await cluster.leader();
  expect((await cluster.kill(leader, "SIGTERM")).code).toBe(0);
  expect(await etcd.control("get", "/ballast/@leader", "/ballast/@s")).not.toContain(cluster.urls[leader]);
  expect(await cluster.standbys()).toHaveLength(1);
});

test("service goes on without etcd's leading member, stops without a quorum, and comes back with one", async () => {
  const { leader: first } = await etcd.status();
  await etcd.kill(first);
  await writesGoOn();

  const running = [await cluster.leader(), ...(await cluster.standbys())];
  await etcd.kill((first + 1) % 3);
  const statuses = () => Promise.all(running.map(async (root) => (await health(root)).status));
  await expect.poll(statuses).toEqual(running.map(() => 503));
  await writeNote(steady, "note", "still serving");
  await etcd.startMember(first);
  await expect.poll(statuses).toContain(200);
});
