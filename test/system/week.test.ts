// An operator's week, through the CLI. Each day writes to every database, and ends by reading all of it back.
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { isRunning, TestCluster } from "../support/cluster.js";
import { psql, redis, requirePostgresql } from "../support/databases.js";
import { exampleTenant, runBeside, succeed } from "../support/examples.js";
import { startGateway } from "../support/gateway.js";
import { requireProgram } from "../support/programs.js";
import { cutPower } from "../support/reboot.js";

class Week {
  /** The operator's tenants file. Servers 1 and 2 have the label. */
  tenants = {
    postgresql: { ...exampleTenant("postgresql"), servers: ["ssd"] },
    redis: { ...exampleTenant("redis"), units: 2 },
    batch: { unit: { cpu: 1, memory: "1G" }, pinned: true },
  };
  readonly days: string[] = [];

  constructor(
    readonly cluster: TestCluster,
    readonly gateway,
  ) {}

  does(...args) {
    return succeed(this.cluster, args.map(String));
  }

  apply(...flags: string[]) {
    return succeed(this.cluster, ["apply", "-", "--wait", ...flags], stringify({ tenants: this.tenants }));
  }

  /** The command must fail, say why, and leave the tenants, units and services as they were. */
  async isRefused(args, why: string | RegExp, tenants = this.tenants) {
    const before = await this.snapshot();
    const { code, stdout, stderr } = await this.cluster.ballast(args.map(String), stringify({ tenants }));
    expect({ code, said: stdout + stderr }).toEqual({ code: 1, said: expect.stringMatching(why) });
    expect(await this.snapshot()).toEqual(before);
  }

  withRedis(changes, serviceChanges = {}) {
    const { redis } = this.tenants;
    return { ...this.tenants, redis: { ...redis, ...changes, service: { ...redis.service, ...serviceChanges } } };
  }

  async snapshot() {
    const units = (await this.cluster.units()).map(({ id, server, memoryMb, pid }) => ({ id, server, memoryMb, pid }));
    return { units, file: await this.cluster.client.exportTenants() };
  }

  async unit(tenant: string, index = 0) {
    return (await this.cluster.units(tenant)).find((unit) => unit.index === index)!;
  }

  async server(address: string) {
    return (await this.cluster.client.status()).servers.find((server) => server.address === address);
  }

  async redis(index: number, ...command: string[]) {
    return redis(await this.gateway.addressOf(await this.unit("redis", index)), ...command);
  }

  async psql(statement: string) {
    return psql(await this.gateway.addressOf(await this.unit("postgresql")), statement);
  }

  async write(day: string) {
    this.days.push(day);
    await this.psql(`create table if not exists diary (n serial, day text); insert into diary (day) values ('${day}')`);
    for (const index of [0, 1]) await this.redis(index, "rpush", "diary", `${day} ${index}`);
  }

  async expectNothingLost() {
    expect((await this.psql("select day from diary order by n")).split("\n")).toEqual(this.days);
    for (const index of [0, 1]) {
      const diary = await this.redis(index, "lrange", "diary", "0", "-1");
      expect(diary.split("\n")).toEqual(this.days.map((day) => `${day} ${index}`));
    }
  }
}

async function rollOut(week: Week) {
  const { cluster } = week;
  const before = await cluster.units();
  const { command, env } = week.tenants.redis.service;
  week.tenants = week.withRedis(
    { unit: { cpu: 1, memory: "640M" } },
    {
      memory: "512M",
      env: { ...env, MOST_CLIENTS: "77" },
      command: command.with(-1, command.at(-1).replace("appendonly yes", "$&\nmaxclients $MOST_CLIENTS")),
    },
  );
  const preview = await week.apply("--dry-run");
  const restarts = before.filter(({ id }) => preview.includes(`restart unit ${id}`));
  expect(restarts.map(({ tenant }) => tenant)).toEqual(["redis", "redis"]);
  expect((await cluster.units()).map(({ pid }) => pid)).toEqual(before.map(({ pid }) => pid));

  await week.apply();
  for (const index of [0, 1]) {
    expect(await week.redis(index, "config", "get", "maxclients")).toBe("maxclients\n77");
    expect(await week.redis(index, "config", "get", "maxmemory")).toBe(`maxmemory\n${256 * 2 ** 20}`);
  }
  expect((await week.unit("postgresql")).pid).toBe(before.find(({ tenant }) => tenant === "postgresql")!.pid);
}

async function failAndGoBack(week: Week) {
  const { cluster } = week;
  const pids = (await cluster.units("redis")).map(({ pid }) => pid!);
  const broken = week.withRedis({}, { env: { ...week.tenants.redis.service.env, MOST_CLIENTS: "many" } });
  const { code, stderr } = await cluster.ballast(["apply", "-", "--wait"], stringify({ tenants: broken }));
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("argument couldn't be parsed") });
  expect(await week.does("status")).toContain("halted");
  const untouched = pids.filter(isRunning);
  expect(untouched).toHaveLength(1);

  await week.apply();
  expect((await cluster.ready("redis")).map(({ pid }) => pid)).toContain(untouched[0]);
}

async function growAndShrink(week: Week) {
  const [batch, modest] = [await week.unit("batch"), week.tenants];
  week.tenants = week.withRedis({ unit: { cpu: 1, memory: "1280M" } });
  await week.isRefused(["apply", "-"], /cannot grow.*--make-room/s);
  expect(await week.apply("--make-room")).toContain("to make room");
  expect((await week.cluster.ready("redis")).map(({ memoryMb }) => memoryMb)).toEqual([1280, 1280]);
  expect((await week.unit("batch")).server, "a pinned tenant stays").toBe(batch.server);

  const task = await week.does("run", "--tenant", "redis", "--memory", "512M", "--detach", "--", "sleep", "600");
  await expect.poll(async () => (await week.cluster.client.task({ id: task })).pid).toBeDefined();
  await week.isRefused(["apply", "-"], "512M for running tasks", modest);
  await week.does("kill", task);
  week.tenants = modest;
  await week.apply();
}

async function lowerAndRestore(week: Week) {
  const [leaving, both] = [await week.unit("redis", 1), week.tenants];
  week.tenants = week.withRedis({ units: 1 });
  await week.isRefused(["apply", "-"], new RegExp(`${leaving.id}.*--trash-data`, "s"));
  expect(await week.apply("--trash-data")).toContain(`remove unit ${leaving.id}`);
  const findEntry = async () =>
    (await week.cluster.json(["trash"])).entries.find(
      ({ unitId, server }) => unitId === leaving.id && server === leaving.server,
    );
  await expect.poll(findEntry).toBeDefined();
  expect(isRunning(leaving.pid!)).toBe(false);

  week.tenants = both;
  await week.apply();
  const successor = await week.unit("redis", 1);
  expect(await week.redis(1, "dbsize")).toBe("0");
  await week.does("migrate", successor.id, leaving.server);
  await week.does("trash", "restore", (await findEntry()).id, successor.id);
}

async function backUpAndLoad(week: Week) {
  const { cluster } = week;
  const [cache, database] = [await week.unit("redis"), await week.unit("postgresql")];
  const dump = await runBeside(cluster, database, "pg_dump", "--table=diary", "--inserts");
  await week.psql("drop table diary");
  await runBeside(cluster, database, "sh", "-c", 'printf "%s\\n" "$0" | psql -v ON_ERROR_STOP=1', dump);

  await week.does("stop", "redis");
  expect(isRunning(cache.pid!)).toBe(false);
  expect(await week.unit("redis")).toMatchObject({ state: "stopped", server: cache.server, memoryMb: cache.memoryMb });
  const backup = await runBeside(cluster, cache, "sh", "-c", 'tar -cz -C "$DATA_DIR" . | base64');
  await week.does("start", "redis");
  await week.redis(0, "flushall");
  await week.does("stop", cache.id);
  const load = 'cd "$DATA_DIR" && rm -r appendonlydir && echo "$0" | base64 -d | tar -xz && echo "$UNIT_INDEX"';
  expect(await runBeside(cluster, cache, "sh", "-c", load, backup)).toBe("0");
  await week.does("start", cache.id);

  await week.does("restart", "postgresql");
  expect(isRunning(database.pid!)).toBe(false);
}

async function maintainAndReboot(week: Week) {
  const { cluster } = week;
  const [first, second] = [await week.unit("redis", 0), await week.unit("redis", 1)];
  await cluster.set({ lease_time: "3s", server_permanent_offline_time: "3s" });
  const moves = await cluster.client.migrations();
  await week.does("maintain", first.server);
  expect(isRunning(first.pid!)).toBe(false);
  await week.isRefused(["maintain", second.server], "would take down a second one");
  await cutPower(cluster, cluster.agentAt(first.server));
  const silentMs = async () => Date.now() - ((await week.server(first.server))!.silentSince ?? Date.now());
  await expect.poll(silentMs).toBeGreaterThan(4000);
  expect((await cluster.events("server_lost")).map(({ server }) => server)).not.toContain(first.server);
  await cluster.set({ lease_time: "30s", server_permanent_offline_time: "1h" });
  await cluster.startAgent(cluster.agentAt(first.server));
  await expect.poll(() => week.unit("redis")).toMatchObject({ state: "stopped" });
  await week.does("undrain", first.server);
  await Promise.all(["redis", "postgresql"].map((tenant) => cluster.ready(tenant)));
  expect(await cluster.client.migrations()).toEqual(moves);
}

async function losePower(week: Week) {
  const { cluster } = week;
  const database = await week.unit("postgresql");
  const task = await week.does("run", "--unit", database.id, "--detach", "--", "sleep", "600");
  await expect.poll(async () => (await cluster.client.task({ id: task })).pid).toBeDefined();
  await cutPower(cluster, cluster.agentAt(database.server));
  await cluster.startAgent(cluster.agentAt(database.server));
  await expect.poll(() => week.does("tasks", task)).toContain("lost when the machine restarted");
  await expect.poll(() => week.does("logs", database.id)).toContain("automatic recovery in progress");
  await Promise.all(["redis", "postgresql"].map((tenant) => cluster.ready(tenant)));
}

async function drainAndPin(week: Week) {
  const { cluster } = week;
  const database = await week.unit("postgresql");
  await week.isRefused(["migrate", database.id, cluster.address(3)], "is not among the tenant's servers");
  await week.does("drop", "batch");
  delete week.tenants.batch;
  await week.does("pin", database.id);
  await week.isRefused(["drain", database.server], "pinned");
  await week.does("unpin", database.id);
  await week.does("drain", database.server);
  expect((await week.unit("postgresql")).server).toBe(cluster.address(3 - cluster.agentAt(database.server)));

  const before = await week.snapshot();
  await cluster.kill("root");
  await cluster.startRoot();
  await expect.poll(() => week.server(database.server)).toMatchObject({ drain: "done", units: 0 });
  await week.isRefused(["migrate", database.id, database.server], /drain|closed/);
  expect(await week.snapshot()).toEqual(before);

  // The open server draws the balancer. It would take Redis, which has less data, were that not pinned.
  await week.does("pin", "redis");
  await week.does("undrain", database.server);
  await week.does("set", "enable_rebalance=true", "balancer_idle_time=0s", "balance_cool_down=0s");
  const byBalancer = async () =>
    (await cluster.client.migrations()).migrations.filter(({ cause }) => cause === "balance");
  await expect.poll(byBalancer).toMatchObject([{ tenant: "postgresql", to: database.server, phase: "done" }]);
  await week.does("unpin", "redis");
  await week.does("set", "enable_rebalance=false");
}

async function retireServer(week: Week) {
  const { cluster } = week;
  await week.isRefused(["remove", cluster.address(3)], "drain it first");
  await week.does("drain", cluster.address(3));
  await week.does("remove", cluster.address(3));
  expect(await week.server(cluster.address(3))).toBeUndefined();

  const before = await week.snapshot();
  const exported = await week.does("export", "--tenants");
  expect(await succeed(cluster, ["apply", "-"], exported)).toBe("Nothing to change.");
  expect(await week.apply()).toBe("Nothing to change.");
  expect(await week.snapshot()).toEqual(before);
}

test("a week of changes and maintenance loses no data", { timeout: 900_000 }, async () => {
  requireProgram("redis-server", "redis-server");
  requirePostgresql("initdb");
  const cluster = await TestCluster.forTest({ agentFlags: ["--label", "ssd"] });
  await cluster.startAgent(3);
  const week = new Week(cluster, await startGateway(cluster));
  await week.apply();

  for (const day of [
    rollOut,
    failAndGoBack,
    growAndShrink,
    lowerAndRestore,
    backUpAndLoad,
    maintainAndReboot,
    losePower,
    drainAndPin,
    retireServer,
  ]) {
    await week.write(day.name);
    await day(week);
    await week.expectNothingLost();
  }
});
