// The real daemons, under the units of deploy/systemd.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { after } from "node:test";
import { createClient } from "./dist/client/client.js";
import { read, until } from "./support.js";

const URL = "http://127.0.0.1:2880";

export const adminToken = () => read("/var/lib/ballast/admin.token");
export const client = createClient(() => ({ urls: [URL], token: adminToken() }));
export const run = (program, ...words) => execFileSync(program, words, { encoding: "utf8" }).trim();
export const journal = (unit, ...flags) =>
  run("journalctl", "--quiet", "--output=cat", `--identifier=ballast-${unit}`, ...flags);
export const eventually = (condition) => until(() => (async () => condition())().catch(() => undefined), 1000);
export const connections = () => journal("agent").split("connected to the root service").length - 1;

/** Writes a daemon's settings, and gives the token that it made for them. */
export async function configure(name, flags, scope, ...lines) {
  const token = scope && (await client.createToken({ name, scope })).token;
  const access = token ? [`BALLAST_URL=${URL}`, `BALLAST_TOKEN=${token}`] : [];
  writeFileSync(`/etc/ballast/${name}.env`, `${[`BALLAST_FLAGS=${flags}`, ...access, ...lines].join("\n")}\n`);
  return token;
}

export async function startRoot() {
  run("systemd-sysusers", "/ballast/deploy/systemd/ballast.sysusers");
  await configure("root", "", undefined, "BALLAST_LOG_FORMAT=json");
  run("systemctl", "start", "ballast-root");
  const values = { lease_time: "2m", task_minimum_memory: "64M", task_increment_memory: "64M" };
  await eventually(() => client.setParameters({ values }));
}

export async function runningUnit(name) {
  return (await client.status()).units.find(({ tenant, state }) => tenant === name && state === "running");
}

after(() => {
  run("systemctl", "stop", "ballast-*");
  run("sh", "-c", "rm -rf /var/lib/ballast*");
});
