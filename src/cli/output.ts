import { printable } from "../model/text.js";

export const EXIT = { done: 0, failed: 1, badInput: 2 } as const;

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

/** Progress, warnings and errors go to stderr. */
export function printProgress(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function printWarning(text: string): void {
  printProgress(`warning: ${text}`);
}

export function printError(text: string): void {
  printProgress(`error: ${text}`);
}
