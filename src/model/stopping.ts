// What a stop came to, in the same words for services and tasks.

import type { Ending } from "./ending.js";
import { formatDuration } from "./quantities.js";
import type { StopRule } from "./tenant.js";

const SIGNAL_BASE = 128;
const SIGNAL_NUMBERS: Readonly<Record<string, number>> = {
  SIGHUP: 1,
  SIGINT: 2,
  SIGQUIT: 3,
  SIGKILL: 9,
  SIGUSR1: 10,
  SIGUSR2: 12,
  SIGPIPE: 13,
  SIGTERM: 15,
  SIGWINCH: 28,
};

/** What a shell on Linux gives for a command that this signal ended. */
export function statusOfSignal(signal: string): number {
  return SIGNAL_BASE + (SIGNAL_NUMBERS[signal] ?? 0);
}

/**
 * How a workload that was told to stop was denied a clean exit, if it was. An agent that has restarted meanwhile does not
 * know that the workload was `overdue`, and has only the ending to go by.
 */
export function describeForcedKill(rule: StopRule, ending: Ending, overdue: boolean): string | undefined {
  if (rule.signal === "SIGKILL") return undefined;
  if (overdue) return `did not stop within ${formatDuration(rule.timeoutMs)} of ${rule.signal}, and was killed`;
  const killed = ["signal", "memory"].includes(ending.cause) && ending.exitStatus === statusOfSignal("SIGKILL");
  return killed ? `had not finished stopping when it ${ending.reason}` : undefined;
}
