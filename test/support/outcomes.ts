import { expect } from "vitest";
import type { TestCluster } from "./cluster.js";

/** A tenant whose service is a shell script. It is ready once it has run `touch up`. */
export function scriptTenant(script: string, service = {}, more = {}) {
  const command = ["sh", "-c", `rm -f up; ${script}`];
  const ready = ["sh", "-c", "rm up"];
  return { unit: { cpu: 0.1, memory: "192M" }, service: { command, ready, memory: "64M", ...service }, ...more };
}

export const SERVES = "touch up; exec sleep 600";

/** Runs a command, and gives its status with what a terminal would show last. */
export async function outcome(cluster: TestCluster, args: string[], tenants?: object) {
  const { code, stdout, stderr } = await cluster.ballast(args, tenants && JSON.stringify({ tenants }));
  const notes = stderr.split("\n").filter((line) => /^(warning|error): /.test(line));
  return { code, stdout, stderr, last: notes.at(-1) ?? stdout.trim().split("\n").at(-1) };
}

export function applyAndWait(cluster: TestCluster, tenants: object, ...flags: string[]) {
  return outcome(cluster, ["apply", "-", "--wait", ...flags], tenants);
}

/** Starts a task, and gives its id once the script has printed something. */
export async function startedTask(cluster: TestCluster, unit: number, script: string) {
  const { id } = await cluster.client.submitTask({ unit, command: ["sh", "-c", script] });
  await expect.poll(async () => (await cluster.client.logs({ task: id, stream: "stdout" })).base64).not.toBe("");
  return id;
}

/** Ends an agent, and waits until it alone counts as silent. */
export async function silence(cluster: TestCluster, agent: number) {
  const silent = async () =>
    (await cluster.client.status()).servers.filter(({ silentSince }) => silentSince).map(({ address }) => address);
  await cluster.kill(agent);
  await cluster.set({ lease_time: "1s" });
  await expect.poll(silent).toContain(cluster.address(agent));
  await cluster.set({ lease_time: "30s" });
  await expect.poll(silent).toEqual([cluster.address(agent)]);
}
