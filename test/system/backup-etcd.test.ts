import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startBallast } from "../support/cli.js";
import { TestCluster } from "../support/cluster.js";
import { TestEtcd } from "../support/etcd.js";
import { notesTenant } from "../support/notes.js";

test("a backup takes a running cluster from SQLite to etcd and back, and restarts nothing", async () => {
  const etcd = await TestEtcd.start();
  onTestFinished(() => etcd.stop());
  const cluster = await TestCluster.forTest({ servers: 1, parameters: { lease_time: "6s" } });
  const [{ pid }] = await cluster.apply({ notes: notesTenant() });
  const { token } = await cluster.client.createToken({ name: "viewer", scope: "read" });
  const [file, store] = [join(cluster.folder, "state.backup"), join(cluster.folder, "root")];
  const expectWhole = async (tenant: string) => {
    const tenants = { [tenant]: { unit: { cpu: 0.1, memory: "64M" } } };
    await expect.poll(async () => (await cluster.client.apply({ tenants })).applied).toBe(true);
    await expect.poll(async () => (await cluster.client.status()).servers[0].heardAt).toBeDefined();
    expect(await cluster.units("notes")).toMatchObject([{ pid, state: "running" }]);
    const viewer = startBallast(["status"], { env: { ...cluster.env, BALLAST_TOKEN: token } });
    expect((await viewer.ended).code).toBe(0);
  };

  await cluster.ballast(["backup", file]);
  await cluster.kill("root", "SIGTERM");
  renameSync(store, `${store}.old`);
  expect((await cluster.ballast(["restore", file, ...etcd.flags])).stdout).toMatch(/^Restored 1 server, .* to etcd/);
  cluster.processes.set("root", startBallast(["root", "--port", "0", ...etcd.flags], { env: cluster.env }));
  await expectWhole("onEtcd");
  const elsewhere = ["--data", join(cluster.folder, "other"), "--force"];
  expect((await cluster.ballast(["restore", file, ...elsewhere, ...etcd.flags])).stderr).toMatch(/stop them all first/);

  await cluster.ballast(["backup", file]);
  await cluster.kill("root", "SIGTERM");
  rmSync(store, { recursive: true });
  expect((await cluster.ballast(["restore", file])).code).toBe(0);
  await cluster.startRoot();
  await expectWhole("backAgain");
  expect((await cluster.client.status()).tenants.map(({ name }) => name)).toEqual(["notes", "onEtcd", "backAgain"]);
});
