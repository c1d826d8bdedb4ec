import type { Enforcement } from "../../model/enforcement.js";
import type { Cgroups } from "./cgroup.js";
import type { Host } from "./host.js";

const NO_CPU = "CPU shares are booked but not enforced.";
const UNCOUNTED = "Swap and kernel memory are not counted, nor a file in a shared tmpfs that is never seen open.";
const SAMPLED_SEGMENTS = "Pages of an unnamed shared segment count only once they have been seen in use.";
const LAST_SAMPLE = "The kernel kills at once, so a kill's record shows the processes as they were last sampled.";
const ESCAPE =
  "PID namespaces are not available, so a child that both leaves its parent and resets its resource limits is neither counted nor killed.";
const LEFTOVERS = "What a command leaves behind when it exits is killed only while the agent runs.";
const APART = {
  tenants: [],
  users: ["A tenant with no user runs as root here, so its tenant tokens run no task on this server."],
  nothing: [
    "Every workload runs as the agent's user and can read its files, so tenant tokens run no task on this server.",
  ],
};
const NAMELESS = "Mounts are forbidden, so the user id of a tenant with no user has no name, and /dev/shm is shared.";
const USER_NAMESPACE =
  "The agent is not root, so tenants share its user id. They see neither its home nor Ballast's folders, but can read its other files.";

export function describeEnforcement({ isRoot, isolation, views, apart }: Host, cgroups: Cgroups): Enforcement {
  const common = [
    ...(isolation ? [] : [LEFTOVERS]),
    ...APART[apart],
    ...(apart === "tenants" && !views ? [NAMELESS] : []),
    ...(apart === "tenants" && !isRoot ? [USER_NAMESPACE] : []),
  ];
  if ("root" in cgroups) {
    return { mode: "cgroup", apart, caveats: [LAST_SAMPLE, ...(cgroups.sharesCpu ? [] : [NO_CPU]), ...common] };
  }
  const polled = `Memory is polled (${cgroups.lack}), so a tree can pass its limit briefly, and has none while the agent is down.`;
  const counting = [UNCOUNTED, ...(isRoot ? [] : [SAMPLED_SEGMENTS]), ...(isolation ? [] : [ESCAPE])];
  return { mode: "polling", apart, caveats: [polled, NO_CPU, ...counting, ...common] };
}
