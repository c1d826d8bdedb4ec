import { expect, test } from "vitest";
import { ballast } from "../support/cli.js";
import { TestCluster } from "../support/cluster.js";

const essentials = ({ parameters, servers, units }) => ({
  parameters,
  servers: servers.map(({ address, zone, cpu, memory, logDisk, reserved }) => [
    address,
    zone,
    cpu,
    memory,
    logDisk,
    reserved?.memory ?? "0M",
  ]),
  units: units.map(({ id, tenant, server, cpu, memory }) => [id, tenant, server, cpu, memory]),
});

test("--from reads Ballast's own SQL port as export does, and its script runs there", async () => {
  const cluster = await TestCluster.forTest({
    servers: 2,
    parameters: { server_balance_cpu_mem_tolerance_percent: "7" },
  });
  await cluster.apply({ a: { unit: { cpu: 1, memory: "512M" } }, b: { unit: { cpu: 0.5, memory: "1280M" } } });
  const from = ["--from", `mysql://root@sys@${cluster.read("sql.address")}`];
  const remote = (...args) =>
    ballast([...args, ...from], { env: { BALLAST_MYSQL_PASSWORD: cluster.read("admin.token") } });

  const exported = await remote("export");
  expect(exported.stderr).not.toMatch(/(?<!MEMSTORE )could not be read|error/);
  expect(essentials(JSON.parse(exported.stdout))).toEqual(essentials(await cluster.json(["export"])));
  const failover = JSON.parse((await remote("plan", "failover", "--json")).stdout);
  // Each tenant has one replica, so it stops with its server.
  expect(failover.servers.flatMap(({ replicas }) => replicas.stops).sort()).toEqual(["a", "b"]);

  const script = (await remote("plan", "drain", "--server", cluster.address(1), "--sql")).stdout;
  const statements = script.replace(/^--.*/gm, "").split(";").slice(0, -1);
  const wait = statements.pop();
  for (const statement of statements)
    expect(await cluster.ballast(["sql", "-e", statement])).toMatchObject({ code: 0 });
  await expect
    .poll(async () => (await cluster.units()).map(({ server }) => server))
    .toEqual([cluster.address(2), cluster.address(2)]);
  await expect
    .poll(() => cluster.ballast(["sql", "-e", wait]))
    .toMatchObject({ code: 0, stdout: expect.not.stringContaining("127.0.0.") });
});
