import { Command } from "commander";
import { inputAt } from "../model/errors.js";
import { parseWholeNumber } from "../model/quantities.js";

/** A command with the examples that its `--help` ends on. */
export function newCommand(name: string, summary: string, ...examples: [string, ...string[]]): Command {
  const heading = examples.length > 1 ? "Examples" : "Example";
  return new Command(name)
    .description(summary)
    .addHelpText("after", `\n${heading}:\n${examples.map((example) => `  ${example}`).join("\n")}`);
}

export const JSON_OPTION = ["--json", "print JSON, for scripts"] as const;

/** Reads a flag or argument with one of the model's parsers, naming it if the value is bad. */
export function parsed<T>(place: string, parse: (text: string) => T): (text: string) => T {
  return (text) => inputAt(place, () => parse(text));
}

/** The same, for a flag or argument that may be given many times. */
export function parsedList<T>(place: string, parse: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...earlier, parsed(place, parse)(text)];
}

export function wholeNumber(place: string, min: number, max: number): (text: string) => number {
  return parsed(place, (text) => parseWholeNumber(text, min, max));
}

/** `maxCpu` as a flag spells it: `max-cpu`. */
export function dashed(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}
