// What the long-running commands share: a locked folder, a log, and a way to be told to stop.
import { spawnSync } from "node:child_process";
import { chmodSync, closeSync, ftruncateSync, mkdirSync, openSync, readFileSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { type Logger, pino } from "pino";
import { codeOf, InputError, OperationError } from "../model/errors.js";
import { printProgress } from "./output.js";
import { systemCause } from "./read-text.js";

/** Tenants' own users must be able to pass through to their data. */
function makeDataFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o711 });
    chmodSync(folder, statSync(folder).mode | 0o011);
  } catch (error) {
    throw new InputError(
      `cannot use ${folder} as a data folder: ${codeOf(error) === "EEXIST" ? "it is a file" : systemCause(error)}`,
    );
  }
}

/**
 * Holds the folder until this process ends, however it ends, or until the function that it gives is called.
 * Node has no flock, so flock(1) takes the lock on a descriptor that this process keeps.
 */
export function lockFolder(folder: string, holder: "root" | "agent" | "up" | "gateway"): () => void {
  makeDataFolder(folder);
  const path = join(folder, `${holder}.lock`);
  const descriptor = openSync(path, "a+", 0o600);
  const { status, error } = spawnSync("flock", ["--nonblock", "3"], {
    stdio: ["ignore", "ignore", "ignore", descriptor],
  });
  if (status !== 0) {
    closeSync(descriptor);
    if (error) throw new OperationError(`\`ballast ${holder}\` needs Linux, with flock from util-linux`);
    throw new OperationError(
      `another \`ballast ${holder}\` (pid ${readFileSync(path, "utf8")}) is running on ${folder}`,
    );
  }
  ftruncateSync(descriptor);
  writeSync(descriptor, String(process.pid));
  return () => closeSync(descriptor);
}

/** Lines for people, on stderr. */
export function createLog(): Logger {
  const write = (line: string): void => {
    const { time, level, msg, err, cause } = JSON.parse(line);
    const prefix = level >= 50 ? "error: " : level >= 40 ? "warning: " : "";
    printProgress(`${new Date(time).toISOString()} ${prefix}${[msg, cause, err?.stack].filter(Boolean).join(": ")}`);
  };
  process.stderr.on("error", () => undefined);
  return pino({}, { write });
}

/** A hang-up stops only a command that writes to the terminal, so that one under nohup runs on. */
export function onStopSignal(stop: () => void): void {
  process.on("SIGINT", stop).on("SIGTERM", stop);
  process.on("SIGHUP", process.stderr.isTTY ? stop : () => undefined);
}

export function untilStopSignal(): Promise<void> {
  return new Promise((resolve) => onStopSignal(() => resolve()));
}
