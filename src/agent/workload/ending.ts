import { constants } from "node:os";
import { formatSize } from "../../model/quantities.js";
import type { Ending } from "../../model/workload.js";
import type { Journal } from "./journal.js";

type Verdict = Pick<Ending, "cause" | "exitStatus" | "reason">;

const SIGNAL_BASE = 128;
const KILLED = SIGNAL_BASE + constants.signals.SIGKILL;

/** The wrapper is a shell, which gives 137 for `exit 137` too, but remarks on every real signal except these. */
const UNREMARKED_SIGNALS = ["SIGINT", "SIGPIPE"];

export function failedLaunch(cause: string, exitStatus: number = 126): Verdict {
  return { cause: "launch", exitStatus, reason: `could not start: ${cause}` };
}

function verdictOfStatus(exitStatus: number, { remark, killOrdered }: Journal): Verdict {
  const signal = Object.entries(constants.signals).find(([, number]) => number === exitStatus - SIGNAL_BASE)?.[0];
  if (!signal || (remark === undefined && !UNREMARKED_SIGNALS.includes(signal))) {
    return { cause: "exit", exitStatus, reason: `exited with status ${exitStatus}` };
  }
  const origin = exitStatus === KILLED && !killOrdered ? ", which Ballast did not send" : "";
  return { cause: "signal", exitStatus, reason: `was killed by ${signal}${origin}` };
}

/** Why a workload ended, once all of its tree is gone. */
export function verdictOf(journal: Journal, bootId: string): Verdict {
  const { kill, exitStatus, daemon, killOrdered, main, remark } = journal;
  if (kill) {
    const reason = `was killed for going over its memory limit of ${formatSize(kill.limitMb)}`;
    return { cause: "memory", exitStatus: KILLED, reason: `${reason} (peak ${formatSize(kill.peakMb)})` };
  }
  const leftDaemon = daemon && exitStatus === 0;
  if (killOrdered && (leftDaemon || exitStatus === undefined)) {
    return { cause: "signal", exitStatus: KILLED, reason: "was killed by SIGKILL" };
  }
  if (journal.bootId !== bootId && (leftDaemon || exitStatus === undefined)) {
    return { cause: "lost", exitStatus: KILLED, reason: "was lost when the machine restarted" };
  }
  if (!main) return failedLaunch(remark ?? "its wrapper was killed");
  if (exitStatus === undefined) {
    return {
      cause: "lost",
      exitStatus: KILLED,
      reason: "left no status: its wrapper was killed, or the disk was full",
    };
  }
  if (leftDaemon) return { cause: "exit", exitStatus, reason: "has no process left" };
  return verdictOfStatus(exitStatus, journal);
}
