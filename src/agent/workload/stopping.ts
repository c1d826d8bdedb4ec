import { constants } from "node:os";
import { basename } from "node:path";
import { partition } from "remeda";
import {
  type ProcessId,
  type ProcessStat,
  readArguments,
  readLink,
  readOpenFiles,
  signalProcess,
} from "../../platform/proc.js";

const SHELL = /^-?((ba|da|a|k|mk|z|ya|c|tc)?sh|fish)$/;
/** How long the reader of a pipe has to finish by itself, once its writers have gone. */
const DRAIN_MS = 1000;

const keyOf = ({ pid, startTicks }: ProcessId): string => `${pid}:${startTicks}`;
const isShell = (stat: ProcessStat): boolean => SHELL.test(basename(readArguments(stat.folder)[0] ?? ""));
const isIn = (mask: number, signal: NodeJS.Signals): boolean => (mask & (1 << (constants.signals[signal] - 1))) !== 0;

/** A shell gives a command that it starts with `&` a read-only /dev/null, where the wrapper's is also open for writing. */
function isInBackground(stat: ProcessStat): boolean {
  const input = readOpenFiles(stat).find(({ descriptor }) => descriptor === 0);
  return isIn(stat.ignoredSignals, "SIGQUIT") || (input?.target === "/dev/null" && !input.isWritable());
}

/**
 * One attempt to stop a tree. A shell passes no signal on, so the signal goes through shells to the programs under
 * them, and no further: a server tells its own children. What outlives the command gets the signal too.
 */
export class Stop {
  private readonly told = new Set<string>();
  /** The workload lasts while one of these does. */
  private readonly awaited = new Set<string>();
  /** Readers of pipes, which must not go before their writers, and when they were last seen to have one. */
  private readonly readers = new Map<string, number>();

  /** `told`: the command, if an earlier agent began this stop. */
  constructor(
    private readonly signal: NodeJS.Signals,
    told?: ProcessId,
  ) {
    if (told) this.told.add(keyOf(told));
  }

  /** Sends the signals that are due. False once there is nothing left to wait for. */
  advance(processes: readonly ProcessStat[], main: ProcessId): boolean {
    const pids = new Set(processes.map(({ pid }) => pid));
    const command = processes.find(({ pid }) => pid === main.pid);
    if (command && !this.told.has(keyOf(command))) this.tell(command, processes, this.signal);
    for (const stat of processes) {
      const fedAt = this.readers.get(keyOf(stat));
      const isOrphan = !command && !pids.has(stat.parentPid);
      if (this.told.has(keyOf(stat)) || (fedAt === undefined && !isOrphan)) continue;
      if (fedAt !== undefined && !hasWriter(stat, processes)) {
        if (performance.now() - fedAt >= DRAIN_MS) this.reach(stat, processes);
      } else if (fedAt !== undefined || !this.isDeaf(stat)) this.reach(stat, processes);
    }
    return processes.some((stat) => this.awaited.has(keyOf(stat)));
  }

  /** A stray that would hear nothing is killed with the rest, and holds nobody up. */
  private isDeaf(stat: ProcessStat): boolean {
    return isIn(stat.ignoredSignals, this.signal) && isIn(stat.ignoredSignals, "SIGTERM");
  }

  private reach(stat: ProcessStat, processes: readonly ProcessStat[]): void {
    this.awaited.add(keyOf(stat));
    if (hasWriter(stat, processes)) this.readers.set(keyOf(stat), performance.now());
    // A shell makes its background commands ignore SIGINT and SIGQUIT.
    else this.tell(stat, processes, isIn(stat.ignoredSignals, this.signal) ? "SIGTERM" : this.signal);
  }

  private tell(stat: ProcessStat, processes: readonly ProcessStat[], signal: NodeJS.Signals): void {
    this.told.add(keyOf(stat));
    this.awaited.add(keyOf(stat));
    const children = isShell(stat) ? processes.filter(({ parentPid }) => parentPid === stat.pid) : [];
    // A trap runs at once during `wait`, and then decides what the commands hear. A command in the foreground holds it up.
    const commands = isIn(stat.caughtSignals, signal) ? children.filter((child) => !isInBackground(child)) : children;
    // The shell first, so that it does not go on to its next command.
    signalProcess(stat, signal);
    // Readers first, while their writers are still there to be seen.
    const [readers, others] = partition(commands, (command) => hasWriter(command, processes));
    for (const command of [...readers, ...others]) if (!this.told.has(keyOf(command))) this.reach(command, processes);
  }
}

/** True if its input is a pipe that is the output of another of these processes. */
function hasWriter(stat: ProcessStat, processes: readonly ProcessStat[]): boolean {
  const input = readLink(`${stat.folder}/fd/0`);
  const writes = (other: ProcessStat): boolean => [1, 2].some((fd) => readLink(`${other.folder}/fd/${fd}`) === input);
  return input?.startsWith("pipe:") === true && processes.some((other) => other.pid !== stat.pid && writes(other));
}
