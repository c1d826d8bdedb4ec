import { lstatSync, readdirSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TestCluster } from "../support/cluster.js";
import { psql, requirePostgresql } from "../support/databases.js";
import { applyExample, IS_ROOT, moveAcross, runBeside, succeed } from "../support/examples.js";
import { startGateway } from "../support/gateway.js";

test("PostgreSQL is set up once, stops cleanly, and moves with its rows, owner and modes", async () => {
  requirePostgresql("initdb");
  const cluster = await TestCluster.forTest();
  const [unit] = await applyExample(cluster, "postgresql");
  const stable = await (await startGateway(cluster)).addressOf(unit);
  await psql(stable, "create table numbers as select generate_series(1, 10000) as n");
  await expect(psql(stable, "select 1", "wrong")).rejects.toThrow("password authentication failed");

  // A client that stays connected must not hold the move up.
  const lingering = psql(stable, "select pg_sleep(600)").catch(String);
  await expect.poll(() => psql(stable, "select count(*) from pg_stat_activity where wait_event = 'PgSleep'")).toBe("1");
  const moved = await moveAcross(cluster, unit);
  expect(await lingering).toContain("terminating connection due to administrator command");
  for (const address of [moved.endpoint, stable])
    expect(await psql(address, "select sum(n) from numbers")).toBe("50005000");
  const log = await succeed(cluster, ["logs", "postgresql"]);
  expect(log).toContain("database system was shut down at");
  expect(log).not.toContain("recovery");

  const [name, uid, gid] = (await runBeside(cluster, unit, "sh", "-c", "id -un; id -u; id -g")).split("\n");
  expect(name).toBe(IS_ROOT ? "ballast-tenant" : userInfo().username);
  await succeed(cluster, ["stop", "postgresql"]);
  const folder = join(cluster.agentFolder(cluster.agentAt(moved.server)), "units", String(unit.id), "data");
  const files = [".", ...readdirSync(folder, { recursive: true })].map((path) => lstatSync(join(folder, path)));
  expect(files.length).toBeGreaterThan(500);
  expect(new Set(files.map((file) => `${file.uid}:${file.gid} ${(file.mode & 0o777).toString(8)}`))).toEqual(
    new Set([`${uid}:${gid} 700`, `${uid}:${gid} 600`]),
  );
});
