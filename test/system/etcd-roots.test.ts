import { join } from "node:path";
import mysql from "mysql2/promise";
import { expect, onTestFinished, test } from "vitest";
import { splitAddress } from "../../src/model/address.js";
import { ballast, scratchFolder } from "../support/cli.js";
import { TestEtcd } from "../support/etcd.js";
import { TestRoots } from "../support/roots.js";

test("roots use their certificates with etcd and with each other, and a root that has the wrong flags says so", async () => {
  const out = join(scratchFolder(), "tls");
  await ballast(["tls", "127.0.0.1", "--out", out]);
  const tls = join(out, "127.0.0.1");
  const etcd = await TestEtcd.start({ tls });
  const cluster = new TestRoots([...etcd.flags, "--advertise", "127.0.0.1", "--host", "localhost"], tls);
  onTestFinished(async () => void (await Promise.all([cluster.stop(), etcd.stop()])));
  const root = (folder: string, ...flags: string[]) => ballast(["root", "--data", folder, "--port", "0", ...flags]);
  const withoutCertificate = root(scratchFolder(), ...etcd.flags);
  await cluster.start(0, 1);
  const [standby] = await cluster.standbys();

  const ssl = { ca: cluster.access().ca };
  const sql = await mysql.createConnection({
    ...splitAddress(cluster.sqlAddress(standby)),
    user: "root",
    password: cluster.token,
    ssl,
  });
  await sql.query("CREATE RESOURCE UNIT secured MAX_CPU 1, MEMORY_SIZE '1G'");
  await sql.end();
  const shown = await ballast(["sql", "-e", "SELECT name FROM DBA_OB_UNIT_CONFIGS"], { env: cluster.envFor(standby) });
  expect(shown.stdout).toContain("secured");

  const { stderr } = await cluster.kill(standby, "SIGTERM");
  expect(stderr).toContain("this root service is a standby; the leader is https://");
  expect(stderr).not.toContain("Warning");
  const folder = cluster.rootFolder(standby);
  expect(await root(folder, ...etcd.flags, "--tls", tls, "--etcd-prefix", "/balast")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("etcd holds no cluster there"),
  });
  expect(await withoutCertificate).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cannot reach etcd at .*--tls/),
  });
});
