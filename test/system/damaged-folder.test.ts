import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import {
  damageIn,
  readConfiguration,
  readIdentity,
  readMemory,
  readTokens,
} from "../../src/agent/disk/agent-folder.js";
import { scratchFolder, startBallast } from "../support/cli.js";
import { isRunning, TestCluster } from "../support/cluster.js";

const FILES = ["agent.json", "orders.json", "tokens.json", "configuration.json"];
const GROWS_ON_SIGNAL = `process.on("SIGUSR2", () => { globalThis.held = Buffer.alloc(300e6, 1); });
  require("net").createServer().listen(process.env.PORT, process.env.HOST);`;

/** One server with a system service, a unit and a task, whose agent has been killed. */
async function abandonedServer() {
  const cluster = await TestCluster.forTest({ servers: 0 });
  const conf = join(cluster.folder, "conf");
  mkdirSync(join(conf, "conf.d"), { recursive: true });
  writeFileSync(
    join(conf, "conf.d/warden.idle.conf"),
    "services=idle:all\nservice.heapsize.min=16\nservice.command.start=exec sleep 600\n",
  );
  await cluster.startAgent(1, ["--conf", conf, "--ram", "8G"]);
  const service = { command: [process.execPath, "-e", GROWS_ON_SIGNAL], memory: "128M" };
  await cluster.apply({ db: { unit: { cpu: 0.1, memory: "256M" }, service } });
  const { id } = await cluster.client.submitTask({ tenant: "db", command: ["sleep", "600"] });
  const pids = async () => {
    const { units, servers } = await cluster.client.status();
    const idle = servers[0].systemServices.find(({ name }) => name === "idle");
    const task = (await cluster.json(["tasks"])).tasks.find((one) => one.id === id);
    return { state: units[0].state, unit: units[0].pid, task: task.pid, system: idle?.pid };
  };
  await expect.poll(async () => Object.values(await pids())).not.toContain(undefined);
  const before = await pids();
  await cluster.kill(1);
  const folder = cluster.agentFolder(1);
  const damage = (...files: string[]) => {
    for (const file of files) writeFileSync(join(folder, file), readFileSync(join(folder, file)).subarray(0, 20));
  };
  /** As on another machine: with no admin.token at hand, and no --conf. */
  const remote = { BALLAST_DATA: "/nonexistent", BALLAST_URL: cluster.read("root.url") };
  const startRemotely = () => {
    const agent = startBallast(["agent", "--address", cluster.address(1), "--data", folder, "--ram", "8G"], {
      env: remote,
    });
    onTestFinished(() => void agent.child.kill("SIGKILL"));
    cluster.processes.set(1, agent);
    return agent;
  };
  return { cluster, conf, folder, before, pids, damage, remote, startRemotely };
}

test("with all four files cut, an agent rebuilds them and adopts all that runs", async () => {
  const { cluster, folder, before, pids, damage, remote } = await abandonedServer();
  const saved = () => Promise.all([readTokens(folder), readConfiguration(folder), readIdentity(folder)]);
  const [tokens, configuration, { folderId }] = await saved();
  damage(...FILES);
  await cluster.startAgent(1, ["--ram", "8G"], remote);
  for (const file of FILES) expect(cluster.processes.get(1)!.output.stderr).toContain(`${file} is damaged`);
  await expect.poll(() => damageIn(folder)).toEqual([]);
  expect(await saved()).toMatchObject([tokens, configuration, { folderId }]);
  await expect.poll(pids).toEqual(before);
  expect([before.unit, before.task, before.system].map(isRunning)).toEqual([true, true, true]);
  process.kill(before.unit, "SIGUSR2");
  await expect.poll(() => cluster.events("memory_kill")).toHaveLength(1);
});

test("with the spares gone too, each loss names its cure, and limits hold meanwhile", async () => {
  const { cluster, conf, folder, before, damage, remote, startRemotely } = await abandonedServer();
  damage("configuration.json", "configuration.json.spare");
  const refused = await startRemotely().ended;
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("the last --conf is not known; give it") });
  await cluster.startAgent(1, ["--conf", conf, "--ram", "8G"]);
  await expect.poll(() => damageIn(folder)).toEqual([]);
  await cluster.kill(1);

  damage("tokens.json", "tokens.json.spare");
  const { output } = startRemotely();
  await expect.poll(() => output.stderr).toMatch(/cannot join: .*ballast token create NAME --scope join/);
  process.kill(before.unit, "SIGUSR2");
  await expect.poll(() => isRunning(before.unit)).toBe(false);
  await cluster.kill(1);
  await cluster.startAgent(1, ["--ram", "8G"]);
  await expect.poll(() => cluster.events("memory_kill")).toHaveLength(1);
  const [{ pid }] = await cluster.ready("db");
  await cluster.kill(1);

  damage("agent.json");
  rmSync(join(folder, "agent.json.spare"));
  await cluster.set({ lease_time: "1s" });
  await expect.poll(async () => (await cluster.client.status()).servers[0].status).toBe("inactive");
  await cluster.set({ lease_time: "30s" });
  const { token } = await cluster.json(["token", "create", "again", "--server", cluster.address(1)]);
  await cluster.startAgent(1, ["--ram", "8G"], { ...remote, BALLAST_TOKEN: token });
  expect(await cluster.ready("db")).toMatchObject([{ pid }]);
  expect(isRunning(before.system)).toBe(true);
});

test.each([
  ["nothing", ""],
  ["zeros", Buffer.alloc(4096)],
  ["garbage", Buffer.concat([Buffer.from([0xff]), randomBytes(300)])],
  ...["null", "[]", "{}", "7", '"text"'].map((text) => [text, text]),
  ["the right keys with wrong values", '{"format":1,"address":2,"tokens":"a","confFolder":"/","services":[null]}'],
  [
    "hollow orders",
    '{"clusterId":"c","epoch":1,"version":1,"settings":{},"units":[{"listed":true,"restarts":0}],"tasks":[]}',
  ],
])("a file that holds %s is damaged, and gives nothing", async (_, content) => {
  const folder = scratchFolder();
  for (const file of FILES) writeFileSync(join(folder, file), content);
  expect(await damageIn(folder)).toMatchObject(FILES.map((file) => ({ file, lost: true })));
  const read = await Promise.all([readIdentity, readMemory, readConfiguration, readTokens].map((of) => of(folder)));
  expect(read).toEqual([undefined, undefined, undefined, []]);
});
