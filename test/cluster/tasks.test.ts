import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startBallast } from "../support/cli.js";
import { isRunning, TestCluster } from "../support/cluster.js";
import { notesTenant, readNote, writeNote } from "../support/notes.js";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await TestCluster.start({ servers: 1, agentFlags: ["--log-cap", "1M"] });
  await cluster.apply({
    batch: { unit: { cpu: 1, memory: "512M" } },
    notes: notesTenant({ memory: "128M", env: { SECRET: "hunter2" } }),
  });
});
afterAll(() => cluster.stop());

const runArgs = (script: string, ...flags: string[]) => [
  "run",
  "--tenant",
  "batch",
  ...flags,
  "--",
  "sh",
  "-c",
  script,
];
const run = (script: string, ...flags: string[]) => cluster.ballast(runArgs(script, ...flags));

test("a task's two streams and its exit status come back, with what rounding lost", async () => {
  const { code, stdout, stderr } = await run(
    "echo $MEMORY_MB $HEAP_MB $GIVEN; echo trouble >&2; exit 3",
    "--memory",
    "100M",
    "--env",
    "GIVEN=a=b",
  );
  expect([code, stdout]).toEqual([3, "128 102 a=b\n"]);
  expect(stderr).toMatch(/asked 100M, granted 128M, 28M lost to rounding\ntrouble\n$/);
});

test("long output arrives whole, and arguments stay text", async () => {
  const { stdout } = await run("seq 100000");
  expect(stdout).toBe(Array.from({ length: 100_000 }, (_, index) => `${index + 1}\n`).join(""));
  expect((await cluster.ballast(["run", "--tenant", "batch", "--", "echo", "$(id)", "; ls", "--json"])).stdout).toBe(
    "$(id) ; ls --json\n",
  );
});

test("a task sees none of Ballast's variables, and a missing program is named", async () => {
  expect((await run("env")).stdout).not.toContain("BALLAST");
  expect(await cluster.ballast(["run", "--tenant", "batch", "--", "no-such-program"])).toMatchObject({
    code: 127,
    stderr: expect.stringContaining("no-such-program"),
  });
});

test("output far beyond the log's cap arrives whole, however slow its reader", async () => {
  const { child, ended } = startBallast(runArgs("echo ready; head -c 20000000 /dev/zero"), { env: cluster.env });
  child.stdout.pause();
  const written = async () => {
    const task = (await cluster.client.tasks({ state: "running" })).tasks.at(-1)?.id;
    return task === undefined ? 0 : (await cluster.client.logs({ task, stream: "stdout", offset: -1 })).nextOffset;
  };
  await expect.poll(written).toBeGreaterThan(800_000);
  expect(await written()).toBeLessThan(4_000_000);
  child.stdout.resume();
  const { code, stdout } = await ended;
  expect([code, stdout.length]).toEqual([0, 20_000_006]);
});

test("a task whose reader has gone gets SIGPIPE, as in a pipeline", async () => {
  const { child, output, ended } = startBallast(runArgs("while sleep 0.05; do echo more; done"), { env: cluster.env });
  await expect.poll(() => output.stdout).toContain("more");
  child.stdout.destroy();
  expect((await ended).code).toBe(141);
});

test("with --stdin a task reads all of its input, which does not stay behind", async () => {
  const input = "0123456789".repeat(350_000);
  const digest = `${createHash("sha256").update(input).digest("hex")}  -\n`;
  expect(await cluster.ballast(runArgs("sha256sum", "--stdin"), input)).toEqual({
    code: 0,
    stdout: digest,
    stderr: "",
  });
  expect((await cluster.ballast(runArgs("wc -c", "--stdin"), "")).stdout).toBe("0\n");
  await expect.poll(() => readdirSync(join(cluster.agentFolder(1), "inputs"))).toEqual([]);
});

test("Ctrl-C reaches the task", async () => {
  const { child, output, ended } = startBallast(
    runArgs("trap 'echo caught; exit 7' INT; echo ready; while :; do sleep 0.1; done"),
    { env: cluster.env },
  );
  await expect.poll(() => output.stdout).toBe("ready\n");
  child.kill("SIGINT");
  expect(await ended).toMatchObject({ code: 7, stdout: "ready\ncaught\n" });
});

test("detached tasks are listed, queue with a reason, have logs, and can be killed", async () => {
  const detach = async (script: string) => (await run(script, "--detach", "--memory", "512M")).stdout.trim();
  const [first, second] = [await detach("echo one; sleep 600"), await detach("echo two")];
  expect((await cluster.ballast(["tasks"])).stdout).toContain("queued: it needs 512M, and unit 1001 has 0M free");
  await expect.poll(async () => (await cluster.ballast(["logs", "--task", first])).stdout).toBe("one\n");
  expect((await cluster.ballast(["kill", first])).stdout).toContain("an operator sent SIGTERM");
  expect((await cluster.ballast(["logs", "--task", second, "--follow"])).stdout).toBe("two\n");
});

test("a task that outgrows its memory is killed with its children, its neighbours live, and events says why", async () => {
  const neighbour = Number((await run("sleep 600", "--detach")).stdout);
  const [service] = await cluster.units("notes");
  const hog = `${process.execPath} -e 'const kept = []; setInterval(() => kept.push(Buffer.alloc(4e6, 1)), 10)'`;
  const { code, stdout } = await run(`setsid sleep 600 & ${hog} & ${hog}; wait`, "--memory", "128M", "--json");
  const { id, ending } = JSON.parse(stdout);
  expect([code, ending.cause, ending.kill.limitMb]).toEqual([137, "memory", 128]);
  expect(ending.kill.processes.map(({ command }) => command)).toContain("sleep 600");
  expect(ending.kill.processes.map(({ pid }) => pid).filter(isRunning)).toEqual([]);
  expect([(await cluster.client.task({ id: neighbour })).pid, service.pid].filter(isRunning)).toHaveLength(2);
  expect((await cluster.ballast(["events", "--task", String(id)])).stdout).toMatch(
    /memory_kill .*memory limit of 128M[\s\S]*sleep 600/,
  );
  await cluster.ballast(["kill", String(neighbour)]);
});

test("a task beside a service gets its address, data and environment, even while it is stopped", async () => {
  const [unit] = await cluster.units("notes");
  await writeNote(unit, "kept", "from the service");
  expect((await cluster.ballast(["stop", "notes"])).code).toBe(0);
  const script = 'cat "$DATA_DIR/kept"; echo " $HOST:$PORT $SECRET"; printf loaded > "$DATA_DIR/new"';
  const { stdout } = await cluster.ballast([
    "run",
    "--unit",
    String(unit.id),
    "--memory",
    "256M",
    "--",
    "sh",
    "-c",
    script,
  ]);
  expect([stdout, isRunning(unit.pid)]).toEqual([`from the service ${unit.endpoint} hunter2\n`, false]);
  expect((await cluster.ballast(["start", "notes"])).code).toBe(0);
  expect(await readNote((await cluster.units("notes"))[0], "new")).toBe("loaded");
  expect(JSON.stringify([await cluster.client.status(), await cluster.events()])).not.toContain("hunter2");
});

test("a service that dies is restarted, and the event has its last words", async () => {
  const script = 'if [ -e ran ]; then exec sleep 600; fi; touch ran; echo "bad config" >&2; exit 4';
  const [unit] = await cluster.apply({
    flaky: {
      unit: { cpu: 0.1, memory: "64M" },
      service: { command: ["sh", "-c", script], ready: ["test", "-e", "ran"] },
    },
  });
  await expect.poll(async () => (await cluster.units("flaky"))[0]).toMatchObject({ state: "running", restarts: 1 });
  expect((await cluster.events("service_failed")).map(({ message }) => message)).toEqual([
    `unit ${unit.id} of flaky: exited with status 4: bad config; trying again in 500ms`,
  ]);
});

test("each unit has a log of its own", async () => {
  const [{ id, endpoint }] = await cluster.units("notes");
  const { stdout } = await cluster.ballast(["logs", String(id)]);
  expect(stdout).toContain(`listening on ${endpoint}`);
  expect(stdout).not.toContain("bad config");
});

test("advise rests on real measurements, and says when they are too few", async () => {
  await expect.poll(async () => (await cluster.client.advise({ tenant: "notes" })).advice[0].peakMb).toBeGreaterThan(0);
  expect((await cluster.ballast(["advise", "--tenant", "notes"])).stdout).toContain("too little history to tell");
  expect((await cluster.ballast(["advise", "--tenant", "notes", "--min-history", "0s"])).stdout).toMatch(
    /set its memory to \d+M, which frees/,
  );
});
