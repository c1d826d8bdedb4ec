import { once } from "node:events";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { eventually, TestCluster } from "../support/cluster.js";
import { IS_ROOT } from "../support/examples.js";
import { mountLoopDisk } from "../support/loop-disk.js";
import { outcome, SERVES, scriptTenant } from "../support/outcomes.js";
import { alerted, dataOf } from "../support/protection.js";

describe.concurrent("on one cluster", () => {
  let cluster: TestCluster;
  beforeAll(async () => {
    cluster = await TestCluster.start({ servers: 2, parameters: { usage_sample_time: "2s", lease_time: "10s" } });
  });
  afterAll(() => cluster.stop());
  const look = async (tenant: string) => (await cluster.units(tenant))[0]!;

  test("CPU counts children that live for a moment, and shows in the history, SQL and an export", async () => {
    const burn = "touch up; while :; do (head -c 5M /dev/zero | md5sum &) >/dev/null; sleep 0.1; done";
    const [busy] = await cluster.apply({ busy: scriptTenant(burn), calm: scriptTenant(SERVES) });
    await eventually(async () =>
      expect([(await look("busy")).usedCpu! > 0.03, (await look("calm")).usedCpu]).toEqual([true, 0]),
    );
    await eventually(async () =>
      expect(Math.max(...(await cluster.json(["usage", "busy"])).cpu)).toBeGreaterThan(0.03),
    );
    // An export has only whole samples, and the first may be from before the service began.
    await eventually(async () => {
      const exported = (await cluster.json(["export"])).units.find(({ id }) => id === busy.id);
      expect([exported.usedCpu > 0, exported.usedMemory]).toEqual([true, expect.stringMatching(/M$/)]);
    });
    const sql = "SELECT TENANT_NAME FROM BALLAST_UNIT_USAGE WHERE CPU_USED > 0 AND TENANT_NAME IN ('busy', 'calm')";
    await eventually(async () =>
      expect((await cluster.ballast(["sql", "-e", sql])).stdout).toMatch(/^(?!.*calm).*busy/s),
    );
    await cluster.client.dropTenant({ tenant: "busy" });
  });

  test("a service that fails its check raises an alert with the check's output, and is restarted", async () => {
    const health = {
      every: "200ms",
      timeout: "1m",
      command: ["sh", "-c", "[ ! -e stuck ] || { echo pool exhausted; exit 1; }"],
    };
    const [unit] = await cluster.apply({ stuck: scriptTenant(`rm -f stuck; ${SERVES}`, { health }) });
    await eventually(async () => expect((await look("stuck")).healthy).toBe(true));
    mkdirSync(join(dataOf(cluster, unit), "stuck"));
    await alerted(cluster, /stuck is (unhealthy|failing): its health check exited with status 1: pool exhausted/);
    await eventually(async () => expect((await look("stuck")).restarts).toBeGreaterThan(0));
    rmSync(join(dataOf(cluster, unit), "stuck"), { recursive: true });
    await eventually(async () => expect(await look("stuck")).toMatchObject({ healthy: true, state: "running" }));
  });

  test("a release that crashes once it is ready halts, and `--wait` fails with the error", async () => {
    const release = (script: string) =>
      scriptTenant(script, { keepData: false }, { units: 2, parameters: { rollout_settle_time: "1m" } });
    const before = await cluster.apply({ web: release(SERVES) });
    const crash = `touch up; sleep 2; '${process.execPath}' -e 'require("fs").readFileSync("settings.json")'`;
    const { operation } = await cluster.client.apply({
      tenants: { web: { ...release(crash), unit: { cpu: 0.1, memory: "256M" } } },
      untilReady: true,
    } as never);
    const { code, stdout, stderr } = await outcome(cluster, ["operations", String(operation), "--wait"]);
    expect([code, stdout + stderr]).toEqual([
      1,
      expect.stringContaining("Error: ENOENT: no such file or directory, open 'settings.json'"),
    ]);
    expect((await cluster.units("web"))[1]!.pid).toBe(before[1]!.pid);
    await cluster.client.dropTenant({ tenant: "web" });
  });

  test("logs has what a unit printed before its last move", async () => {
    const [unit] = await cluster.apply({ mover: scriptTenant(`echo on $HOST; ${SERVES}`) });
    const [home, away] = [cluster.agentAt(unit.server), 3 - cluster.agentAt(unit.server)].map((agent) =>
      cluster.address(agent),
    );
    for (const [from, to] of [
      [home, away],
      [away, home],
    ]) {
      await cluster.ballast(["migrate", String(unit.id), to]);
      expect((await cluster.ballast(["logs", "mover"])).stdout).toBe(
        [from, to].map((address) => `on ${address.split(":")[0]}\n`).join(""),
      );
    }
  });

  test("a unit is warned near its maxDisk, stopped beyond it, and runs again when that is raised", async () => {
    // In one call, so that no measurement sees the file half written.
    const sized = (maxDisk: string) => ({
      ...scriptTenant(`fallocate -l 17500K a; ${SERVES}`),
      unit: { cpu: 0.1, memory: "64M", maxDisk },
    });
    const [unit] = await cluster.apply({ hoarder: sized("20M") });
    await eventually(async () =>
      expect((await cluster.events("disk_warning"))[0]?.message).toMatch(/18M of its maxDisk of 20M/),
    );
    await cluster.client.apply({ tenants: { hoarder: sized("10M") } } as never);
    await alerted(
      cluster,
      `unit ${unit.id} of hoarder is failing: it is stopped for taking 18M of disk, over its maxDisk of 10M`,
    );
    await cluster.client.apply({ tenants: { hoarder: sized("1G") } } as never);
    await eventually(async () => expect((await look("hoarder")).state).toBe("running"));
  });

  test("a task that fills its scratch folder is ended", async () => {
    await cluster.apply({ batch: { unit: { cpu: 0.1, memory: "64M", maxDisk: "5M" } } });
    const { id } = await cluster.client.submitTask({
      tenant: "batch",
      command: ["sh", "-c", "head -c 9M /dev/urandom >a; sleep 600"],
    });
    await eventually(async () =>
      expect((await cluster.client.task({ id })).ending?.reason).toMatch(/more disk than its maxDisk of 5M/),
    );
  });
});

test.concurrent("the webhook hears an alert start and end once, through its own failures and a restart of the root", async ({
  onTestFinished,
}) => {
  const cluster = await TestCluster.start({ servers: 1, parameters: { lease_time: "5s" } });
  const posts: { text: string; status: string; alerts: { key: string }[] }[] = [];
  let isUp = false;
  const hook = createServer(async (request, answer) => {
    const body = await json(request);
    if (isUp && request.url === "/hooks/s3cret") posts.push(body as never);
    answer.writeHead(isUp ? 200 : 503).end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => Promise.all([cluster.stop(), hook.close().closeAllConnections()]).then(() => {}));
  await once(hook, "listening");
  await cluster.set({ alert_webhook: `http://127.0.0.1:${(hook.address() as AddressInfo).port}/hooks/s3cret` });
  await cluster.client.apply({ tenants: { bad: scriptTenant("echo '<!channel> @all'; exit 3") } } as never);
  await alerted(cluster, "alerts are not reaching alert_webhook: it answered 503");
  isUp = true;
  const told = () => posts.filter(({ alerts }) => alerts.some(({ key }) => key === "unit_failing 1001"));
  await eventually(async () =>
    expect(told()[0]?.text).toMatch(/^Ballast alert: unit 1001 of bad is failing: exited with status 3/),
  );
  expect(told()[0]!.text).not.toMatch(/<!channel|@all/);
  await eventually(async () => expect((await cluster.client.status()).alerts.join()).not.toContain("webhook"));
  await cluster.kill("root");
  await cluster.startRoot();
  await cluster.client.dropTenant({ tenant: "bad" });
  await eventually(async () => expect(told().map(({ status }) => status)).toEqual(["firing", "resolved"]));
  const shown = await Promise.all(
    [["set"], ["events"], ["sql", "-e", "SHOW PARAMETERS"]].map((words) => cluster.ballast(words)),
  );
  expect(shown.map(({ stdout }) => stdout).join()).not.toContain("s3cret");
});

test.runIf(IS_ROOT)("a server that runs low names its largest users, and takes no more data", async () => {
  const cluster = await TestCluster.start({ servers: 0 });
  const disk = cluster.agentFolder(1);
  mkdirSync(disk);
  const unmount = mountLoopDisk("ext4", disk, 200);
  onTestFinished(async () => {
    // A mount point cannot be removed, so this only ends the processes.
    await cluster.stop().catch((error) => expect(error.code).toBe("EBUSY"));
    unmount();
    rmSync(cluster.folder, { recursive: true, force: true });
  });
  await cluster.startAgent(1);
  const fill = `fallocate -l $(($(stat -f -c '%a * %S' .) - 4000000)) bulk; ${SERVES}`;
  const [hog] = await cluster.apply({ hog: scriptTenant(fill) });
  await alerted(
    cluster,
    new RegExp(
      `has only \\S+ of disk free, and takes no more data; the largest users are unit ${hog.id} of hog \\(1\\d\\d`,
    ),
  );
  await expect(cluster.apply({ more: scriptTenant(SERVES) })).rejects.toThrow(/no server in zone/);
  expect(readdirSync(join(disk, "units"))).toEqual([String(hog.id)]);
});
