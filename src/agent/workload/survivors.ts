// A wrapper carries its launch in its environment, so a damaged journal can be rebuilt from the processes themselves.
import { statSync } from "node:fs";
import { basename, dirname } from "node:path";
import {
  isAgentsPeer,
  listPids,
  type ProcessId,
  type ProcessStat,
  readArguments,
  readEnvironment,
  readStat,
} from "../../platform/proc.js";
import type { Journal } from "./journal.js";
import { WRAPPER_FILE } from "./wrapper.js";

export interface Survivor {
  /** False when only its scribes are left. */
  readonly hasWrapper: boolean;
  /** Absent for a workload of release 0.1.0. */
  readonly launch: string | undefined;
  readonly facts: Pick<Journal, "wrapper" | "init" | "main" | "stdout" | "stderr" | "cgroup">;
}

const idOf = (stat: ProcessStat | undefined): ProcessId | undefined =>
  stat && { pid: stat.pid, startTicks: stat.startTicks };

function isSameFolder(a: string, b: string): boolean {
  const [first, second] = [a, b].map((path) => statSync(path, { throwIfNoEntry: false }));
  return a === b || (first !== undefined && first.ino === second?.ino && first.dev === second.dev);
}

/** By the file name of the journal. */
export function findSurvivors(journalsFolder: string): Map<string, Survivor> {
  const survivors = new Map<string, Survivor>();
  const processes = listPids().flatMap((pid) => readStat(pid) ?? []);
  const shells = processes.filter(({ folder }) =>
    readArguments(folder).some((word) => basename(word) === WRAPPER_FILE),
  );
  for (const shell of shells.filter(isAgentsPeer)) {
    const { JOURNAL, LAUNCH, CGROUP, ISOLATE } = readEnvironment(shell);
    if (JOURNAL === undefined || !isSameFolder(dirname(JOURNAL), journalsFolder)) continue;
    if (survivors.has(basename(JOURNAL))) continue;
    const session = shells.filter(({ sessionId }) => sessionId === shell.sessionId);
    const wrapper = session.find(({ pid }) => pid === shell.sessionId);
    const init = ISOLATE ? session.find((one) => one.parentPid === wrapper?.pid && isInit(one)) : wrapper;
    // Orphans become the children of init too, but the command is older than any of them.
    const [main] = processes
      .filter(({ parentPid, sessionId }) => parentPid === init?.pid && sessionId !== shell.sessionId)
      .sort((a, b) => a.startTicks - b.startTicks || a.pid - b.pid);
    const scribes = session.filter((one) => one !== wrapper && one.parentPid === wrapper?.pid && !isInit(one));
    const facts = {
      wrapper: idOf(wrapper),
      init: idOf(init),
      main: idOf(main),
      stdout: idOf(scribes[0]),
      stderr: idOf(scribes[1]),
      cgroup: CGROUP || undefined,
    };
    survivors.set(basename(JOURNAL), { hasWrapper: wrapper !== undefined, launch: LAUNCH, facts });
  }
  return survivors;
}

function isInit({ folder }: ProcessStat): boolean {
  return readArguments(folder)[2] === "init";
}
