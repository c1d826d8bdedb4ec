import { constants } from "node:os";
import type { Ending } from "../../model/ending.js";
import { formatSize } from "../../model/quantities.js";
import { plainExit } from "../../model/workload.js";
import type { Journal } from "./journal.js";

type Verdict = Pick<Ending, "cause" | "exitStatus" | "reason">;

const SIGNAL_BASE = 128;
const KILLED = SIGNAL_BASE + constants.signals.SIGKILL;
const TERMINATED = SIGNAL_BASE + constants.signals.SIGTERM;

/** The wrapper is a shell, which gives 137 for `exit 137` too, but remarks on every real signal except these. */
const UNREMARKED_SIGNALS = ["SIGINT", "SIGPIPE"];

export function failedLaunch(cause: string, exitStatus: number = 126): Verdict {
  return { cause: "launch", exitStatus, reason: `could not start: ${cause}` };
}

export function damagedRecord(): Ending {
  return { cause: "lost", exitStatus: KILLED, at: Date.now(), reason: "left no status: its record was damaged" };
}

function verdictOfStatus(exitStatus: number, { remark, killOrdered, hint }: Journal): Verdict {
  const signal = Object.entries(constants.signals).find(([, number]) => number === exitStatus - SIGNAL_BASE)?.[0];
  if (!signal || (remark === undefined && !UNREMARKED_SIGNALS.includes(signal))) {
    const note = hint && exitStatus !== 0 ? ` (${hint})` : "";
    return { cause: "exit", exitStatus, reason: plainExit(exitStatus) + note };
  }
  const origin = exitStatus === KILLED && !killOrdered ? ", which Ballast did not send" : "";
  return { cause: "signal", exitStatus, reason: `was killed by ${signal}${origin}` };
}

/** Why a workload ended, once all of its tree is gone. */
export function verdictOf(journal: Journal, bootId: string): Verdict {
  const { cause, exitStatus, reason } = ownVerdictOf(journal, bootId);
  if (journal.interruption === undefined || cause === "memory") return { cause, exitStatus, reason };
  const cutShort = exitStatus === 0 ? { cause: "signal" as const, exitStatus: TERMINATED } : { cause, exitStatus };
  return { ...cutShort, reason: `${reason} (${journal.interruption})` };
}

function ownVerdictOf(journal: Journal, bootId: string): Verdict {
  const { kill, exitStatus, daemon, killOrdered, main, remark } = journal;
  if (kill) {
    const how = journal.filledSharedMemory && exitStatus !== KILLED ? "filled /dev/shm, going" : "was killed for going";
    const reason = `${how} over its memory limit of ${formatSize(kill.limitMb)}`;
    return { cause: "memory", exitStatus: KILLED, reason: `${reason} (peak ${formatSize(kill.peakMb)})` };
  }
  const leftDaemon = daemon && exitStatus === 0;
  if (killOrdered && (leftDaemon || exitStatus === undefined)) {
    return { cause: "signal", exitStatus: KILLED, reason: "was killed by SIGKILL" };
  }
  if (journal.bootId !== bootId && (leftDaemon || exitStatus === undefined)) {
    return { cause: "lost", exitStatus: KILLED, reason: "was lost when the machine restarted" };
  }
  if (!main && remark !== undefined) return failedLaunch(remark);
  if (exitStatus === undefined) {
    return {
      cause: "lost",
      exitStatus: KILLED,
      reason: "left no status: its wrapper was killed, its record was damaged, or the disk was full",
    };
  }
  if (leftDaemon) return { cause: "exit", exitStatus, reason: "has no process left" };
  return verdictOfStatus(exitStatus, journal);
}
