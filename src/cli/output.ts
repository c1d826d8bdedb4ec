import { printable } from "../model/text.js";

export const EXIT = { done: 0, failed: 1, badInput: 2 } as const;
export const MESSAGE_PREFIXES = { info: "", warn: "warning: ", error: "error: " } as const;

/** Results go to stdout. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Prints the value itself under `--json`, and otherwise its rendering for people. */
export function printResult<T>(options: { json?: boolean }, value: T, render: (value: T) => string): void {
  if (options.json) printJson(value);
  else print(render(value));
}

type MessageSink = (level: "info" | "warn" | "error", text: string) => void;

let sink: MessageSink = (level, text) => {
  process.stderr.write(`${MESSAGE_PREFIXES[level]}${printable(text)}\n`);
};

/** Sends progress, warnings and errors to a daemon's log from now on. */
export function divertMessages(to: MessageSink): void {
  sink = to;
}

/** Progress, warnings and errors go to stderr. */
export function printProgress(text: string): void {
  sink("info", text);
}

export function printWarning(text: string): void {
  sink("warn", text);
}

export function printError(text: string): void {
  sink("error", text);
}
