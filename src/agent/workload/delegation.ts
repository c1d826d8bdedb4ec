import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";

/** A subtree that is the agent's to manage, or why there is none. */
export type Delegation = { readonly path: string } | { readonly lack: string };

/** The agent's own process lives in this leaf, because a group that has controllers for children can hold none. */
export const AGENT_GROUP = "agent";

const MOUNT = "/sys/fs/cgroup";
const SYSTEMCTL_TIMEOUT_MS = 10_000;

async function systemdDelegates(group: string): Promise<boolean> {
  const unit = basename(group);
  if (!/\.(service|scope)$/.test(unit)) return false;
  const manager = /\/user@\d+\.service\//.test(group) ? "--user" : "--system";
  const words = [manager, "show", "--property=Delegate,ControlGroup", "--", unit];
  const answer = await promisify(execFile)("systemctl", words, { timeout: SYSTEMCTL_TIMEOUT_MS }).catch(() => {});
  const lines = answer?.stdout.split("\n") ?? [];
  return lines.includes("Delegate=yes") && lines.includes(`ControlGroup=${group}`);
}

/** Only reads. Being able to write to a cgroup does not make it the agent's. */
export async function findDelegation(): Promise<Delegation> {
  const own = /^0::(.*)\n$/.exec(await readFile("/proc/self/cgroup", "utf8").catch(() => ""))?.[1];
  if (own === undefined) return { lack: "this machine does not use cgroup v2 alone" };
  const group = basename(own) === AGENT_GROUP ? dirname(own) : own;
  if (!(await systemdDelegates(group))) return { lack: "no cgroup is delegated to the agent" };
  const path = join(MOUNT, group);
  if (group !== own) return { path };
  if (group.endsWith(".service")) {
    // It would put the new agent in a group that has controllers for children, which the kernel refuses.
    return { lack: `systemd could not restart ${basename(group)} with workloads in it; name another unit's cgroup` };
  }
  const alone = (await readFile(join(path, "cgroup.procs"), "utf8")) === `${process.pid}\n`;
  return alone ? { path } : { lack: `the agent shares ${basename(group)} with other processes` };
}
