import type { Enforcement } from "../../model/workload.js";
import type { Cgroups } from "./cgroup.js";
import type { Host } from "./host.js";

const NO_CPU = "CPU shares are booked but not enforced.";
const UNCOUNTED = "Swap, kernel memory and unmapped files in tmpfs are not counted.";
const LAST_SAMPLE = "The kernel kills at once, so a kill's record shows the processes as they were last sampled.";
const ESCAPE =
  "PID namespaces are not available, so a child that both leaves its parent and resets its resource limits is neither counted nor killed.";
const LEFTOVERS = "What a command leaves behind when it exits is killed only while the agent runs.";
const NOT_ROOT = "The agent is not root, so every workload runs as the agent's user and can read its files.";
const USER_NAMESPACE = "Workloads run in a user namespace, where sudo and other setuid programs gain no rights.";

export function describeEnforcement({ isRoot, isolation }: Host, cgroups: Cgroups): Enforcement {
  const common = [
    ...(isolation ? [] : [LEFTOVERS]),
    ...(isRoot ? [] : [NOT_ROOT]),
    ...(isolation && !isRoot ? [USER_NAMESPACE] : []),
  ];
  if ("root" in cgroups) {
    return { mode: "cgroup", caveats: [LAST_SAMPLE, ...(cgroups.sharesCpu ? [] : [NO_CPU]), ...common] };
  }
  const polled = `Memory is polled (${cgroups.lack}), so a tree can pass its limit briefly, and has none while the agent is down.`;
  return { mode: "polling", caveats: [polled, NO_CPU, UNCOUNTED, ...(isolation ? [] : [ESCAPE]), ...common] };
}
