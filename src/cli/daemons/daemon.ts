// What the long-running commands share: a locked folder, a log, and a way to be told to stop.

import { spawnSync } from "node:child_process";
import {
  chmodSync,
  closeSync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  statSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { type Logger, pino, stdTimeFunctions } from "pino";
import { codeOf, InputError, messageOf, OperationError } from "../../model/errors.js";
import { printable } from "../../model/text.js";
import { systemCause } from "../../platform/system-cause.js";
import { divertMessages, MESSAGE_PREFIXES } from "../output.js";

const SYSLOG_PRIORITIES = { info: 6, warn: 4, error: 3 } as const;

interface LogLine {
  readonly time: string;
  readonly level: keyof typeof SYSLOG_PRIORITIES;
  readonly msg?: string;
  readonly cause?: string;
  readonly err?: { readonly stack?: string };
}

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
      `another \`ballast ${holder}\` (pid ${readFileSync(path, "utf8")}) is running on ${folder}; stop it first`,
    );
  }
  ftruncateSync(descriptor);
  try {
    writeSync(descriptor, String(process.pid));
  } catch {
    // The pid is only for the message above, and a full disk is when an agent is needed most.
  }
  return () => closeSync(descriptor);
}

function setting<Choice extends string>(name: string, choices: readonly [Choice, ...Choice[]]): Choice {
  const given = process.env[name]?.trim().toLowerCase() || choices[0];
  const choice = choices.find((known) => known === given.replace("warning", "warn"));
  if (choice) return choice;
  throw new InputError(`${name}: "${process.env[name]}" is not one of ${choices.join(", ")}`);
}

/** systemd names the stream that it made, which tells it from one that a script has redirected since. */
function writesToJournal(): boolean {
  const { dev, ino } = fstatSync(process.stderr.fd);
  return process.env.JOURNAL_STREAM === `${dev}:${ino}`;
}

function plainLine(line: string, withTime: boolean): string {
  const { time, level, msg, err, cause } = JSON.parse(line) as LogLine;
  const text = MESSAGE_PREFIXES[level] + [msg, cause, err?.stack].filter(Boolean).join(": ");
  return printable(withTime ? `${time} ${text}` : text);
}

/** On stderr: lines for people, or JSON lines, as BALLAST_LOG_FORMAT and BALLAST_LOG_LEVEL say. */
export function createLog(): Logger {
  const isJson = setting("BALLAST_LOG_FORMAT", ["plain", "json"]) === "json";
  const toJournal = writesToJournal();
  const write = (line: string): void => {
    const text = isJson ? line.trimEnd() : plainLine(line, !toJournal);
    const priority = toJournal && `<${SYSLOG_PRIORITIES[(JSON.parse(line) as LogLine).level]}>`;
    process.stderr.write(`${priority ? text.replace(/^/gm, priority) : text}\n`);
  };
  process.stderr.on("error", () => undefined);
  const log = pino(
    {
      level: setting("BALLAST_LOG_LEVEL", ["info", "warn", "error"]),
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      // Libraries hang whole requests on their errors, headers and all.
      serializers: { err: (error) => ({ message: messageOf(error), code: codeOf(error), stack: error?.stack }) },
    },
    { write },
  );
  // So that the error which ends the daemon can be found with the rest.
  if (isJson || toJournal) divertMessages((level, text) => log[level](text));
  return log;
}

/** A hang-up stops only a command that writes to the terminal, so that one under nohup runs on. */
export function onStopSignal(stop: () => void): void {
  process.on("SIGINT", stop).on("SIGTERM", stop);
  process.on("SIGHUP", process.stderr.isTTY ? stop : () => undefined);
}

export function untilStopSignal(): Promise<void> {
  return new Promise((resolve) => onStopSignal(() => resolve()));
}
