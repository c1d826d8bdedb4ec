import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { TestCluster } from "../support/cluster.js";
import { notesTenant, readNote, writeNote } from "../support/notes.js";

const isRecovering = async (cluster: TestCluster) =>
  (await cluster.client.status()).alerts.some((alert) => alert.includes("is recovering"));

test("promise 8: an old backup, and then an empty store, stop and start nothing", async () => {
  const cluster = await TestCluster.forTest({ parameters: { lease_time: "6s" } });
  const file = join(cluster.folder, "state.backup");
  const [first] = await cluster.apply({ first: notesTenant(), dropped: notesTenant({ keepData: false }) });
  await writeNote(first, "kept", "yes");
  expect((await cluster.ballast(["backup", file])).stdout).toBe(`Saved 2 servers, 2 tenants and 2 units in ${file}.\n`);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await cluster.ballast(["drop", "dropped"]);
  await cluster.startAgent(3);
  await cluster.ballast(["migrate", String(first.id), cluster.address(3)]);
  await cluster.apply({ later: notesTenant() });
  const running = async () =>
    (await cluster.units()).map(({ id, tenant, server, state, pid }) => ({ id, tenant, server, state, pid }));
  const before = await running();

  expect((await cluster.ballast(["restore", file, "--force"])).stderr).toMatch(/another `ballast root` .* is running/);
  await cluster.kill("root");
  expect(await cluster.ballast(["restore", file])).toMatchObject({ code: 1, stderr: expect.stringMatching(/--force/) });
  const { replaced } = await cluster.json(["restore", file, "--force"]);
  expect(String(gunzipSync(readFileSync(replaced)))).toContain('"name":"later"');
  await cluster.startRoot();
  await expect.poll(() => isRecovering(cluster)).toBe(false);
  await expect.poll(running).toEqual(before);

  await cluster.kill("root");
  rmSync(join(cluster.folder, "root"), { recursive: true });
  await cluster.startRoot();
  await expect.poll(async () => (await cluster.ballast(["recover", "--dry-run"])).stdout).toMatch(/^Heard 3 agents: /);
  expect((await cluster.ballast(["status"])).stdout).toMatch(/the store is empty, but agents belong to a cluster/);
  expect((await cluster.ballast(["set", "enable_rebalance=true"])).stderr).toMatch(/is recovering/);
  const good = readFileSync(file);
  expect(await cluster.ballast(["backup", file])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/left alone/),
  });
  expect(readFileSync(file)).toEqual(good);
  expect((await cluster.ballast(["recover"])).stdout).toContain("tenant later is taken over from its agents");
  await expect.poll(running).toEqual(before);
  expect(await readNote((await cluster.units("first"))[0], "kept")).toBe("yes");
  const [newest] = await cluster.apply({ newest: notesTenant() });
  expect(newest.id).toBeGreaterThan(Math.max(...before.map(({ id }) => id)));
});

test("a token that was revoked since the backup works neither during the recovery nor after it", async () => {
  const cluster = await TestCluster.forTest({ servers: 1 });
  const file = join(cluster.folder, "state.backup");
  const secrets = {};
  for (const [name, scope] of Object.entries({ kept: "read", reader: "read", former: "admin" }))
    secrets[name] = (await cluster.client.createToken({ name, scope })).token;
  const statuses = () =>
    Promise.all(
      Object.values(secrets).map(async (secret) => {
        const headers = { authorization: `Bearer ${secret}` };
        return (await fetch(`${cluster.read("root.url")}/v1/status`, { headers })).status;
      }),
    );
  await cluster.ballast(["backup", file]);
  for (const name of ["reader", "former"]) await cluster.client.revokeToken({ name });
  await expect.poll(() => JSON.parse(cluster.read("agent-1/orders.json")).settings.memo.revoked?.length).toBe(2);
  await Promise.all([cluster.kill("root"), cluster.kill(1)]);
  await cluster.ballast(["restore", file, "--force"]);
  await cluster.startRoot();
  expect(await statuses()).toEqual([503, 503, 503]);
  await cluster.startAgent(1);
  await expect.poll(() => isRecovering(cluster)).toBe(false);
  expect(await statuses()).toEqual([200, 401, 401]);
});

test("a file that is not a whole backup is refused by its cause, and no file but a backup is overwritten", async () => {
  const cluster = await TestCluster.forTest({ servers: 0 });
  const [file, target] = [join(cluster.folder, "state.backup"), join(cluster.folder, "target")];
  for (const _ of ["new", "replaced"]) expect((await cluster.ballast(["backup", file])).code).toBe(0);
  const packed = readFileSync(file);
  const text = String(gunzipSync(packed));
  const cases: [Buffer | string, string][] = [
    ["", "it is empty or cut short"],
    [packed.subarray(0, -20), "it is empty or cut short"],
    [text, "not gzipped"],
    [gzipSync("tenants: {}\n"), "it is not a file that `ballast backup` wrote"],
    [gzipSync(text.replace(/"format":\d+/, '"format":99')), "it is in format 99, and this Ballast reads up to 2"],
    [gzipSync(text.replace(/.*\n$/, "")), "records of"],
    [gzipSync(text.replace('{"table":"cluster"', "{")), "line 2 is not a record"],
    [gzipSync(text.replace('"table":"reigns"', '"table":"moons"')), "an unknown table, moons"],
  ];
  for (const [content, cause] of cases) {
    writeFileSync(file, content);
    const { code, stderr } = await cluster.ballast(["restore", file, "--data", target]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
    expect(statSync(target, { throwIfNoEntry: false })).toBeUndefined();
  }
  writeFileSync(file, gzipSync(text.replace(/"clusterId":"[^"]*"/, '"clusterId":"another"')));
  expect((await cluster.ballast(["backup", file])).stderr).toMatch(/has another cluster; .* left alone/);
  const token = join(cluster.folder, "admin.token");
  expect((await cluster.ballast(["backup", token])).stderr).toMatch(/exists and is not a backup/);
  expect((await cluster.ballast(["backup", join(target, "x")])).stderr).toMatch(
    /^error: cannot save a backup as .*\n$/,
  );
});
