import type { Enforcement } from "../../model/workload.js";
import type { Host } from "./host.js";

const POLLING = [
  "Memory is polled, so a tree can pass its limit briefly before it is killed, and nothing limits it while the agent is down.",
  "CPU shares are booked but not enforced.",
  "Swap, kernel memory and unmapped files in tmpfs are not counted.",
];
const NO_NAMESPACES = [
  "PID namespaces are not available, so a child that both leaves its parent and resets its resource limits is neither counted nor killed.",
  "What a command leaves behind when it exits is killed only while the agent runs.",
];
const NOT_ROOT = "The agent is not root, so every workload runs as the agent's user and can read its files.";
const USER_NAMESPACE = "Workloads run in a user namespace, where sudo and other setuid programs gain no rights.";

export function describeEnforcement({ isRoot, isolation }: Host): Enforcement {
  const caveats = [
    ...POLLING,
    ...(isolation ? [] : NO_NAMESPACES),
    ...(isRoot ? [] : [NOT_ROOT]),
    ...(isolation && !isRoot ? [USER_NAMESPACE] : []),
  ];
  return { mode: "polling", caveats };
}
