import { appendFileSync, cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openFolder } from "../support/cli.js";
import { isRunning, TestCluster } from "../support/cluster.js";
import { notesTenant } from "../support/notes.js";

test("after kill -9 of the root service nothing acknowledged is lost, and no workload has restarted", async () => {
  const cluster = await TestCluster.forTest({ servers: 1 });
  const [before] = await cluster.apply({ notes: notesTenant() });
  const acknowledged: string[] = [];
  const killing = new AbortController();
  const writer = async (prefix: string) => {
    for (let count = 0; count < 300; count += 1) {
      await cluster.client.apply(
        { tenants: { [prefix + count]: { unit: { cpu: 0.001, memory: "1M" } } } },
        killing.signal,
      );
      acknowledged.push(prefix + count);
    }
  };
  const writers = Promise.allSettled(["a", "b", "c"].map(writer));
  await expect.poll(() => acknowledged.length).toBeGreaterThan(20);
  await cluster.kill("root");
  killing.abort();
  await writers;
  expect((await cluster.ballast(["status"])).stderr).toMatch(
    /^error: cannot reach the root service at .*: nothing is listening there; start it with `ballast up` or `ballast root`\n$/,
  );
  await cluster.startRoot();
  await expect.poll(async () => (await cluster.client.status()).servers[0].heardAt).toBeDefined();
  expect((await cluster.client.status()).tenants.map(({ name }) => name)).toEqual(expect.arrayContaining(acknowledged));
  expect((await cluster.units("notes"))[0]).toMatchObject({ state: "running", pid: before.pid, restarts: 0 });
});

test.each(["SIGKILL", "SIGTERM", "SIGINT"])(
  "after %s an agent adopts what runs, and keeps what ended meanwhile",
  async (signal) => {
    const cluster = await TestCluster.forTest({ servers: 1 });
    const [before] = await cluster.apply({ notes: notesTenant({ memory: "128M" }) });
    const folder = openFolder();
    const [go, runs] = ["go", "runs"].map((name) => join(folder, name));
    const script = `echo run >> ${runs}; echo before; until [ -e ${go} ]; do sleep 0.05; done; echo after; exit 5`;
    const { id } = await cluster.client.submitTask({ tenant: "notes", command: ["sh", "-c", script] });
    await expect.poll(async () => (await cluster.client.task({ id })).pid).toBeDefined();
    const { pid } = await cluster.client.task({ id });
    await cluster.kill(1, signal);
    writeFileSync(go, "");
    await expect.poll(() => isRunning(pid)).toBe(false);
    await cluster.startAgent(1);
    await expect
      .poll(async () => (await cluster.client.task({ id })).ending)
      .toMatchObject({ cause: "exit", exitStatus: 5 });
    expect([(await cluster.ballast(["logs", "--task", String(id)])).stdout, readFileSync(runs, "utf8")]).toEqual([
      "before\nafter\n",
      "run\n",
    ]);
    expect((await cluster.units("notes"))[0]).toMatchObject({
      state: "running",
      pid: before.pid,
      endpoint: before.endpoint,
      restarts: 0,
    });
  },
);

test("a unit whose data has vanished never starts empty by itself", async () => {
  const cluster = await TestCluster.forTest({ servers: 1 });
  const [{ id, pid }] = await cluster.apply({ notes: notesTenant() });
  rmSync(join(cluster.agentFolder(1), "units", String(id)), { recursive: true });
  process.kill(pid, "SIGKILL");
  await expect
    .poll(async () => (await cluster.client.status()).alerts)
    .toEqual([expect.stringContaining(`ballast give-up ${id}`)]);
  expect(await cluster.events("memory_kill")).toEqual([]);
  expect((await cluster.ballast(["give-up", String(id), "--empty"])).stdout).toContain("empty");
  await cluster.ready("notes");
});

test("a smaller capacity that would strand units is previewed and refused", async () => {
  const cluster = await TestCluster.forTest({ servers: 1 });
  await cluster.apply({ notes: notesTenant({}, { memory: "1G" }) });
  const agent = ["agent", "--address", cluster.address(1), "--data", cluster.agentFolder(1), "--cpu", "4"];
  expect(await cluster.ballast([...agent, "--memory", "1G", "--dry-run"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("its units reserve 0.5 CPU / 1G"),
  });
  await cluster.kill(1);
  expect(await cluster.ballast([...agent, "--memory", "512M"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("move units away first, or add --force"),
  });
  await cluster.startAgent(1, ["--memory", "512M", "--force"]);
  expect((await cluster.client.status()).alerts).toEqual([`${cluster.address(1)} holds more than its capacity`]);
});

test("an agent registers what its budget leaves", async () => {
  const cluster = await TestCluster.forTest({ servers: 0 });
  const conf = join(cluster.folder, "conf");
  mkdirSync(join(conf, "roles"), { recursive: true });
  for (const role of ["cldb", "fileserver", "webserver", "nfs", "zookeeper"])
    writeFileSync(join(conf, "roles", role), "");
  await cluster.startAgent(1, ["--conf", conf, "--ram", "64G"]);
  // The root service on the same machine is budgeted as cldb is.
  expect((await cluster.client.status()).servers[0].memoryMb).toBe(30_039 - 4000);
  expect((await cluster.ballast(["status", cluster.address(1)])).stdout).toMatch(/mfs .*22937/);
});

test("an agent runs its system services, keeps them when --conf is forgotten, and previews a change", async () => {
  const cluster = await TestCluster.forTest({ servers: 0 });
  const conf = join(cluster.folder, "conf");
  cpSync(new URL("../../examples/warden", import.meta.url), conf, { recursive: true });
  await cluster.startAgent(1, ["--conf", conf, "--ram", "8G"]);
  const reporter = async () =>
    (await cluster.client.status()).servers[0].systemServices.find(({ name }) => name === "reporter");
  await expect.poll(reporter).toMatchObject({ state: "running" });
  const { pid } = await reporter();
  await expect
    .poll(async () => (await cluster.ballast(["logs", "reporter", "--server", cluster.address(1)])).stdout)
    .not.toBe("");
  await cluster.kill(1);
  await cluster.startAgent(1, ["--ram", "8G"]);
  expect([await reporter(), isRunning(pid)]).toMatchObject([{ pid }, true]);

  appendFileSync(join(conf, "conf.d", "warden.reporter.conf"), "\nservice.heapsize.min=777\n");
  const preview = await cluster.ballast([
    "agent",
    "--address",
    cluster.address(1),
    "--data",
    cluster.agentFolder(1),
    "--ram",
    "8G",
    "--dry-run",
  ]);
  expect(preview.stdout).toMatch(/reporter goes from \d+ to 777 MB, and restarts/);
  await cluster.kill(1);
  await cluster.startAgent(1);
  expect((await cluster.events("alter_budget")).map(({ message }) => message)).toEqual([
    expect.stringContaining("to 777 MB"),
  ]);
});
