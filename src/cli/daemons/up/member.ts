import { spawn } from "node:child_process";
import { closeSync, fstatSync, openSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { type ProcessId, readLiving, readStat, signalProcess } from "../../../platform/proc.js";

const EXECUTABLE = fileURLToPath(new URL("../../../../bin/ballast.js", import.meta.url));
const STOP_PATIENCE_MS = 5000;

/** A root service or an agent that `up` started, or that an earlier `up` did. */
export class Member {
  startedAt = 0;
  private logOffset = 0;

  constructor(
    readonly name: string,
    readonly args: readonly string[],
    private readonly logPath: string,
    public process: ProcessId | undefined,
  ) {}

  get isAlive(): boolean {
    return readLiving(this.process) !== undefined;
  }

  /** What it gave as the reason for ending. */
  get lastWords(): string {
    const text = readFileSync(this.logPath).subarray(this.logOffset).toString();
    return /^error: (.*)$/ms.exec(text)?.[1]?.trim() ?? `it ended; see ${this.logPath}`;
  }

  /** In a session of its own, so that it is `up` that decides what Ctrl-C means, and so that it outlives a killed `up`. */
  start(env: NodeJS.ProcessEnv): void {
    const log = openSync(this.logPath, "a", 0o600);
    this.logOffset = fstatSync(log).size;
    const child = spawn(process.execPath, [EXECUTABLE, ...this.args], {
      detached: true,
      env,
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    child.on("error", () => undefined).unref();
    const stat = child.pid === undefined ? undefined : readStat(child.pid);
    this.process = stat && { pid: stat.pid, startTicks: stat.startTicks };
    this.startedAt = Date.now();
  }

  async stop(): Promise<void> {
    const deadline = Date.now() + STOP_PATIENCE_MS;
    signalProcess(this.process, "SIGTERM");
    while (this.isAlive) {
      if (Date.now() > deadline) signalProcess(this.process, "SIGKILL");
      await sleep(20);
    }
  }
}
