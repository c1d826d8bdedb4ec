// Runs inside the guest that run.sh boots: the real daemons, under the units of deploy/systemd. Each test builds on the last.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { test } from "node:test";
import {
  adminToken,
  client,
  configure,
  connections,
  eventually,
  journal,
  run,
  runningUnit,
  startRoot,
} from "./daemons.js";
import { readStat } from "./dist/platform/proc.js";
import { hold, read, SUBTREE } from "./support.js";

const AGENT_FLAGS = "--address 127.0.0.1:2882 --cpu 2 --memory 1G";
const SERVICE = `trap 'echo stopped by its own signal >/tmp/farewell; exit' USR2
  node -e 'net.createServer((socket) => socket.end("hello")).listen(process.env.PORT, process.env.HOST)' &
  n=0; while :; do echo $((n += 1)); sleep 1; done`;

const shown = (unit, property) => run("systemctl", "show", "--value", `--property=${property}`, `ballast-${unit}`);
const shield = (pid) => Number(read(`/proc/${pid}/oom_score_adj`));
const acme = () => runningUnit("acme");
const tokens = [];
let unit;

/** Does something that ends the agent, and waits for the next one to adopt the same process. */
async function outlives(act) {
  const [before, agentPid] = [connections(), shown("agent", "MainPID")];
  await act(Number(agentPid));
  await eventually(() => connections() > before);
  assert.notEqual(shown("agent", "MainPID"), agentPid);
  const { pid, restarts } = await eventually(acme);
  assert.deepEqual([pid, restarts], [unit.pid, 0]);
}

test("the root service runs as its own user, and logs JSON", async () => {
  await startRoot();
  assert.notEqual(statSync(`/proc/${shown("root", "MainPID")}`).uid, 0);
  const lines = () => journal("root").split("\n").map(JSON.parse);
  await eventually(() => lines().some(({ event }) => event?.kind === "set_parameter"));
});

test("the agent enforces with cgroups, and is shielded where its workloads are not", async () => {
  tokens.push(await configure("agent", AGENT_FLAGS, "join"), await configure("gateway", "", "read"));
  run("systemctl", "start", "ballast-agent", "ballast-gateway");
  const server = await eventually(async () => (await client.status()).servers[0]);
  assert.equal(server.enforcement.mode, "cgroup");
  const service = { command: ["sh", "-c", SERVICE], memory: "256M", stop: { signal: "SIGUSR2" } };
  await client.apply({ tenants: { acme: { unit: { cpu: 1, memory: "512M" }, user: "tenant", service } } });
  unit = await eventually(acme);
  const group = `/sys/fs/cgroup${read(`/proc/${unit.pid}/cgroup`).slice(3)}`;
  assert.ok(group.startsWith(`${SUBTREE}/unit-${unit.id}/`), group);
  assert.equal(Number(read(`${group}/memory.max`)), 256 * 2 ** 20);
  assert.equal(shield(shown("agent", "MainPID")), -1000);
  assert.equal(shield(unit.pid), 0);
});

test("the gateway reaches the service", async () => {
  const answer = await eventually(() => once(connect(unit.gatewayPort, "127.0.0.1"), "data"));
  assert.equal(String(answer), "hello");
});

test("no token is in a command line, a workload's environment or the journal", () => {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const commandLines = spawnSync(
    "cat",
    pids.map((pid) => `/proc/${pid}/cmdline`),
  ).stdout;
  const seen = [
    commandLines,
    read(`/proc/${unit.pid}/environ`),
    run("journalctl"),
    run("systemctl", "show", "ballast-*"),
  ];
  assert.match(String(commandLines), /--cgroup/);
  for (const token of [adminToken(), ...tokens]) assert.ok(!seen.join().includes(token));
});

test("doctor finds no error on this agent", () => {
  const asTheUnit = ["--quiet", "--pipe", "-pEnvironmentFile=/etc/ballast/agent.env"];
  const doctor = `ballast doctor agent --data /var/lib/ballast-agent --cgroup ${SUBTREE} $BALLAST_FLAGS --json`;
  const { status, stdout } = spawnSync("systemd-run", [...asTheUnit, ...doctor.split(" ")], { encoding: "utf8" });
  assert.equal(status, 0, stdout);
  assert.equal(JSON.parse(stdout).checks.find(({ name }) => name === "cgroups").status, "ok");
});

test("a service outlives a restart of the agent", () => outlives(() => run("systemctl", "restart", "ballast-agent")));

test("an agent that is killed comes back by itself", () => outlives((pid) => process.kill(pid, "SIGKILL")));

test("while the agent is stopped the kernel still kills at the limit, and the log has no gap", async () => {
  const script = `until [ -e /tmp/grow ]; do sleep 1; done; ${hold(100)}`;
  const { id } = await client.submitTask({ tenant: "acme", memory: "64M", command: ["sh", "-c", script] });
  const taskPid = await eventually(async () => (await client.task({ id })).pid);
  await outlives(async () => {
    run("systemctl", "stop", "ballast-agent");
    assert.ok(readStat(taskPid));
    writeFileSync("/tmp/grow", "");
    await eventually(() => !readStat(taskPid));
    run("systemctl", "start", "ballast-agent");
  });
  const ending = await eventually(async () => (await client.task({ id })).ending);
  assert.deepEqual([ending.cause, ending.kill.by], ["memory", "cgroup"]);
  const lines = Buffer.from((await client.logs({ unit: unit.id, stream: "stdout" })).base64, "base64")
    .toString()
    .trim()
    .split("\n");
  assert.ok(lines.length > 3 && lines.every((line, index) => Number(line) === index + 1));
  assert.match(journal("root", "--priority=warning"), /memory_kill/);
});

test("the service outlives the process that holds the cgroup, and a reload of systemd", async () => {
  const holder = Number(read(`${SUBTREE}/keep/cgroup.procs`));
  process.kill(holder, "SIGKILL");
  await eventually(() => !readStat(holder));
  run("systemctl", "daemon-reload");
  assert.equal(shown("workloads", "ActiveState"), "active");
  assert.ok(readStat(unit.pid));
});

test("stopping the workloads' unit stops the agent, then each service by its own rule", async () => {
  run("systemctl", "stop", "ballast-workloads");
  assert.equal(shown("agent", "ActiveState"), "inactive");
  assert.equal(read("/tmp/farewell"), "stopped by its own signal");
  assert.ok(!readStat(unit.pid) && !existsSync(SUBTREE));
  run("systemctl", "start", "ballast-agent");
  await eventually(async () => ((await acme())?.pid ?? unit.pid) !== unit.pid);
});
