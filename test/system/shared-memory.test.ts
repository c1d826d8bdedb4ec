import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { openHarness, sh } from "../agent/workload/harness.js";
import { TestCluster } from "../support/cluster.js";
import { psql, requirePostgresql } from "../support/databases.js";
import { exampleTenant, IS_ROOT } from "../support/examples.js";

const SEGMENTS = {
  "an unnamed segment": "m = mmap.mmap(-1, 400 * MB)",
  "a memfd": "f = os.memfd_create('m'); os.ftruncate(f, 400 * MB); m = mmap.mmap(f, 400 * MB)",
  "a System V segment": `libc.shmat.restype = ctypes.c_void_p
m = (ctypes.c_char * (400 * MB)).from_address(libc.shmat(libc.shmget(0, 400 * MB, 0o600), None, 0))`,
};

/** Children that each fill 10M of the segment and end, as a database's connections do. */
const filling = (segment, sizeMb) => [
  "python3",
  "-c",
  `import ctypes, mmap, os, time
MB = 1 << 20; libc = ctypes.CDLL(None)
${segment}
for start in range(0, ${sizeMb}, 10):
    if os.fork() == 0:
        for page in range(start * MB, (start + 10) * MB, 4096): m[page:page + 1] = b'x'
        time.sleep(${IS_ROOT ? 0 : 0.5}); os._exit(0)
    os.wait()
print('filled', flush=True); time.sleep(600)`,
];

async function tenantsHarness() {
  const harness = await openHarness();
  chmodSync(harness.folder, 0o777);
  const account = await harness.workloads.accountOf(undefined, 7, harness.folder);
  const as = (limitMb) => ({ account, limitMb, env: { PATH: "/usr/bin:/bin" } });
  return Object.assign(harness, { as });
}

describe.each(Object.entries(SEGMENTS))("%s that only ended processes touched", (_, segment) => {
  test("counts by what was filled, and kills above the limit", async () => {
    const { launch, run, printed, workloads, status, as } = await tenantsHarness();
    await launch("within", filling(segment, 60), as(100));
    await printed("within", "filled");
    await expect.poll(() => workloads.usage("within").usedMb).toBeGreaterThanOrEqual(60);
    const { cause, kill } = await run("above", filling(segment, 300), as(100));
    expect([cause, kill.sharedMb > 80]).toEqual(["memory", true]);
    expect([status("within").ending, workloads.usage("within").peakMb < 90]).toEqual([undefined, true]);
  });
});

test("files in /dev/shm count, however briefly the task lives, and go with it", async () => {
  const { run, as } = await tenantsHarness();
  const name = `/dev/shm/ballast-test-${process.pid}`;
  const write = (sizeMb) => `dd if=/dev/zero of=${name} bs=1M count=${sizeMb} 2>/dev/null; true`;
  expect(await run("small", sh(write(40)), as(64))).toMatchObject({ cause: "exit", exitStatus: 0 });
  expect(await run("large", sh(write(300)), as(64))).toMatchObject({ cause: "memory", exitStatus: 137 });
  const many = `for i in $(seq 62); do head -c 1M /dev/zero >${name}$i; done; dd if=/dev/zero bs=20M count=1 | sleep 600`;
  expect(await run("many", sh(many), as(64))).toMatchObject({ cause: "memory" });
  expect(existsSync(name)).toBe(false);
});

test("a System V segment does not outlive its workload", async () => {
  const { run, as } = await tenantsHarness();
  const key = String(process.pid + 1_000_000);
  expect(await run("a", ["perl", "-e", `defined shmget(${key}, 4096, 01600) or die`], as(64))).toMatchObject({
    exitStatus: 0,
  });
  expect(readFileSync("/proc/sysvipc/shm", "utf8")).not.toContain(` ${key} `);
});

test.runIf(IS_ROOT)("a file that it writes to another tmpfs counts, and one that it only reads does not", async () => {
  const { run, as, folder } = await tenantsHarness();
  const tmpfs = join(folder, "tmpfs");
  mkdirSync(tmpfs);
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=600M", "test", tmpfs]);
  onTestFinished(() => void execFileSync("umount", ["--lazy", tmpfs]));
  execFileSync("sh", ["-c", `head -c 100M /dev/zero >${tmpfs}/others; chmod 666 ${tmpfs}/others`]);
  const reads = `exec 3<>${tmpfs}/others; head -c 8M /dev/zero >${tmpfs}/own; cat <&3 >/dev/null; sleep 1`;
  expect(await run("reader", sh(reads), as(64))).toMatchObject({ cause: "exit", exitStatus: 0 });
  const writes = `exec >${tmpfs}/large; head -c 300M /dev/zero; sleep 600`;
  expect(await run("writer", sh(writes), as(64))).toMatchObject({ cause: "memory" });
});

test.runIf(IS_ROOT)(
  "PostgreSQL shows its shared buffers, lives while they fit, and is killed when they do not",
  async () => {
    requirePostgresql("initdb");
    const cluster = await TestCluster.forTest({ servers: 1 });
    const { service, ...rest } = exampleTenant("postgresql");
    const command = [...service.command, "-c", "shared_buffers=1GB", "-c", "fsync=off", "-c", "autovacuum=off"];
    const [unit] = await cluster.apply({ pg: { ...rest, service: { ...service, command, memory: "256M" } } });
    const addThirtyMb = () =>
      psql(unit.endpoint, "insert into wide select repeat('x', 1000) from generate_series(1, 27000)");
    await psql(unit.endpoint, "create unlogged table wide (filler text)");
    for (let round = 0; round < 4; round++) await addThirtyMb();
    await expect.poll(async () => (await cluster.units("pg"))[0].usedMb).toBeGreaterThan(130);
    expect(await cluster.events("memory_kill")).toEqual([]);

    for (let round = 0; round < 6; round++) await addThirtyMb().catch(() => undefined);
    await expect.poll(async () => (await cluster.events("memory_kill")).length).toBeGreaterThan(0);
    expect((await cluster.events("memory_kill"))[0].kill.sharedMb).toBeGreaterThan(200);
  },
);
