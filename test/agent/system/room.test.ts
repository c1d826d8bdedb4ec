import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readRoom } from "../../../src/agent/system/room.js";
import { ballast, scratchFolder } from "../../support/cli.js";

const RAM_MB = 65_536;
const GB = 2 ** 30;
const V2_MOUNT = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate";

/** A machine of 16 cores, as files. `groups` are folders under /sys/fs/cgroup. */
function machine({ own, mounts = V2_MOUNT, affinity = "0-15", groups }) {
  const top = scratchFolder();
  const put = (path: string, text: unknown) => {
    mkdirSync(dirname(join(top, path)), { recursive: true });
    writeFileSync(join(top, path), `${text}\n`);
  };
  put("proc/self/cgroup", own);
  put("proc/self/mountinfo", mounts);
  put("proc/self/status", `Name:\tnode\nCpus_allowed_list:\t${affinity}`);
  put("sys/devices/system/cpu/online", "0-15");
  for (const [group, files] of Object.entries<object>(groups))
    for (const [file, text] of Object.entries({ "cgroup.procs": "", ...files }))
      put(join("sys/fs/cgroup", group, file), text);
  return { top, folder: (group: string) => join(top, "sys/fs/cgroup", group) };
}

const FREE = { "memory.max": "max", "memory.high": "max", "cpu.max": "max 100000" };
const TIGHT = { "memory.max": 2 * GB, "memory.high": "max", "cpu.max": "150000 100000" };

test.each([
  ["nothing", {}, true, [RAM_MB, undefined, 16_000]],
  ["the agent alone", { agent: TIGHT }, true, [RAM_MB, undefined, 16_000]],
  ["the agent's unit, where workloads stay", { agent: TIGHT }, false, [2048, undefined, 1500]],
  ["the workloads alone", { work: TIGHT }, true, [RAM_MB, 2048, 1500]],
  ["a unit that is not in use", { work: TIGHT }, false, [RAM_MB, undefined, 16_000]],
  ["the slice of both", { slice: TIGHT }, true, [2048, undefined, 1500]],
  ["the slice, without --cgroup", { slice: TIGHT }, false, [2048, undefined, 1500]],
  ["the slice, and the workloads more", { slice: TIGHT, work: { "memory.high": GB } }, true, [2048, 1024, 1500]],
  ["more than there is", { work: { "memory.max": 99 * GB, "cpu.max": "99 1" } }, true, [RAM_MB, undefined, 16_000]],
  ["the workloads' cores", { work: { "cpuset.cpus.effective": "0-2,8" } }, true, [RAM_MB, undefined, 4000]],
  ["the agent's cores", { agent: { "cpuset.cpus.effective": "0" }, affinity: "0" }, true, [RAM_MB, undefined, 16_000]],
  ["the affinity that workloads inherit", { affinity: "0,1" }, true, [RAM_MB, undefined, 2000]],
])("cgroup v2, with a limit on %s", (_, { slice = FREE, agent = FREE, work = FREE, affinity }, named, expected) => {
  const groups = { "": {}, s: slice, "s/agent.service": agent, "s/work.service": work };
  const { top, folder } = machine({ own: "0::/s/agent.service", affinity, groups });
  const room = readRoom(RAM_MB, named ? folder("s/work.service") : undefined, top);
  expect([room.physicalMb, room.workloadsMb?.amount, room.milliCpu]).toEqual(expected);
});

test("a v2 container's limit is on the top of what it sees", () => {
  const { top } = machine({ own: "0::/", groups: { "": TIGHT } });
  expect(readRoom(RAM_MB, undefined, top)).toMatchObject({ physicalMb: 2048, milliCpu: 1500 });
});

const V1_FREE = {
  "memory.limit_in_bytes": "9223372036854771712",
  "cpu.cfs_quota_us": -1,
  "cpu.cfs_period_us": 100_000,
};
const V1_QUOTA = { "cpu.cfs_quota_us": 25_000, "cpu.cfs_period_us": 50_000 };
const v1Mounts = (shown: string) =>
  ["memory", "cpuset", "cpu,cpuacct"]
    .map((name) => `31 30 0:27 ${shown} /sys/fs/cgroup/${name} rw - cgroup cgroup rw,${name}`)
    .join("\n");
const V1_OWN = "5:cpuset:/\n4:memory:/pod/box\n2:cpu,cpuacct:/pod/box\n1:name=systemd:/\n0::/";

test("cgroup v1, with limits on a group further up", () => {
  const groups = {
    "memory/pod": { "memory.limit_in_bytes": 3 * GB },
    "memory/pod/box": V1_FREE,
    "cpu,cpuacct/pod": V1_QUOTA,
    "cpu,cpuacct/pod/box": V1_FREE,
  };
  const { top, folder } = machine({ own: V1_OWN, mounts: v1Mounts("/"), groups });
  expect(readRoom(RAM_MB, undefined, top)).toMatchObject({
    sharedMb: { amount: 3072, cgroup: folder("memory/pod") },
    milliCpu: 500,
  });
});

test("a v1 container, which sees only its own group", () => {
  const memory = { ...V1_FREE, "memory.stat": `cache 0\nhierarchical_memory_limit ${GB}\n` };
  const { top } = machine({ own: V1_OWN, mounts: v1Mounts("/pod/box"), groups: { memory, "cpu,cpuacct": V1_QUOTA } });
  expect(readRoom(RAM_MB, undefined, top)).toMatchObject({ physicalMb: 1024, milliCpu: 500 });
});

test("agent, budget and doctor agree on a limited cgroup, less the system services that run in it", async () => {
  const limits = { "memory.max": 300 * 2 ** 20, "cpu.max": "5000 100000" };
  const { top, folder } = machine({ own: "", groups: { s: limits, "s/work": FREE } });
  const conf = join(top, "conf");
  mkdirSync(join(conf, "conf.d"), { recursive: true });
  writeFileSync(
    join(conf, "conf.d/warden.idle.conf"),
    "services=idle:all\nservice.heapsize.min=100\nservice.command.start=true\n",
  );
  const cgroup = ["--cgroup", folder("s/work")];
  const flags = ["--address", "127.0.0.9:2882", "--data", join(top, "data"), "--conf", conf, ...cgroup];
  const [agent, overruled, budget, doctor] = await Promise.all([
    ballast(["agent", ...flags, "--dry-run", "--json"]),
    ballast(["agent", ...flags, "--dry-run", "--memory", "250M", "--cpu", "1"]),
    ballast(["budget", conf, ...cgroup]),
    ballast(["doctor", "agent", ...flags]),
  ]);
  expect(JSON.parse(agent.stdout)).toMatchObject({ memoryMb: 200, cpu: 0.05 });
  expect(overruled.stderr).toMatch(/--memory 250M is more than .* 200M\n.*--cpu 1 is more than/);
  expect(budget.stdout).toContain("An agent here would offer 200 MB");
  expect(doctor.stdout).toContain("leaves 200M");
  for (const said of [agent.stderr, budget.stdout, doctor.stdout])
    expect(said).toContain(`the cgroup ${folder("s")} limits workloads to 300M`);
});
