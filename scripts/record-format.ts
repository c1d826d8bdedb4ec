// Has a release write a cluster's folders with moves in three phases, for test/system/format-N.test.ts to open.
// usage: tsx scripts/record-format.ts RELEASE/bin/ballast.js test/store/fixtures/moving-format-N.tar.gz
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { AGENTS } from "./soak/network.js";
import { Rig } from "./soak/rig.js";
import { until } from "./soak/waiting.js";

const [executable = "", out = ""] = process.argv.slice(2);
const rig = new Rig({ hostOf: (party) => `127.41.0.${typeof party === "number" ? party : 100}`, enter: () => [] });
const { client } = rig;
rig.executable = resolve(executable);

/** Each start adds a line to its data. It holds up a phase only while the release that is recorded runs it. */
const tenant = (init: string, script: string, ready: string): object => ({
  unit: { cpu: 0.1, memory: "64M" },
  service: {
    env: { TEXT: "${PATH} $${TENANT}" },
    init: ["sh", "-c", `echo "made for $TENANT" >lines; ${init}`],
    command: ["sh", "-c", `echo "started with $TEXT" >>lines; ${script}; while :; do sleep 1; done`],
    ready: ["sh", "-c", ready],
    stop: { timeout: "10m" },
  },
});
const SMALL_TASKS = { task_minimum_memory: "64M", task_increment_memory: "64M" };
const WHILE_RECORDING = `test -e ${join(rig.folder, "tls")}`;
const PHASES = {
  copying: tenant("yes | head -c 20M >large", "true", "true"),
  pausing: tenant("true", `trap '${WHILE_RECORDING} || exit' TERM`, "true"),
  starting: tenant("true", "true", `test $(wc -l <lines) = 2 || ! ${WHILE_RECORDING}`),
};

try {
  await rig.start({
    lease_time: "30s",

    migration_bandwidth: "1M",
    max_migrations_per_server: "4",
  });
  const units = [];
  for (const [name, settings] of Object.entries(PHASES)) units.push(await rig.apply(name, settings));
  await client.apply({ tenants: { batch: { unit: { cpu: 0.1, memory: "64M" }, parameters: SMALL_TASKS } } });
  await client.submitTask({ tenant: "batch", command: ["sleep", "3600"] });
  for (const unit of units.reverse()) {
    await client.migrate({ unit: unit.id, to: rig.addressOf((rig.agentOf(unit) % AGENTS.length) + 1) });
    await until(`a move is ${unit.tenant}`, async () =>
      (await client.status()).migrations.some(({ phase }) => phase === unit.tenant),
    );
    await rig.untilAllHeard();
  }
  const env = { PATH: process.env.PATH, BALLAST_DATA: rig.folder };
  execFileSync(process.execPath, [rig.executable, "backup", join(rig.folder, "state.backup")], { env });
  for (const party of ["root", ...AGENTS] as const) await rig.kill(party);
  const kept = ["admin.token", "state.backup", "root", ...AGENTS.map((agent) => rig.nameOf(agent))];
  execFileSync("tar", ["--create", "--gzip", "--numeric-owner", `--file=${resolve(out)}`, ...kept], {
    cwd: rig.folder,
  });
} finally {
  rmSync(join(rig.folder, "tls"), { recursive: true });
  await rig.stop();
  rmSync(rig.folder, { recursive: true });
}
