// Judges commands against the real command tree, and runs none.
import type { Command } from "commander";
import { forEachChild, parse } from "unbash";
import { createProgram } from "../../dist/cli/program.js";
import manifest from "../../package.json" with { type: "json" };

export function everyCommand(command: Command): Command[] {
  return [command, ...command.commands.flatMap(everyCommand)];
}

/** The words of each simple command, those in pipes and substitutions too. */
function commandsIn(node): string[][] {
  const found = node.type === "Command" && node.name ? [[node.name, ...node.args].map((w) => w.value ?? w.text)] : [];
  forEachChild(node, (child) => void found.push(...commandsIn(child)));
  return found;
}

/** What follows `ballast`, also under sudo, ssh, npx or node. */
function ballastArguments(words: string[]) {
  const isBallast = (word: string, index: number) =>
    /(^|\/)bin\/ballast(\.js)?$/.test(word) || (word === "ballast" && !/^-[ug]$/.test(words[index - 1] ?? ""));
  const position = words.findIndex(isBallast);
  const isStarted = position === 0 || (position > 0 && /^(sudo|ssh|npx|node|nohup|env|exec|timeout)$/.test(words[0]!));
  return isStarted ? words.slice(position + 1) : undefined;
}

async function usageError(args: string[]) {
  const program = await createProgram(args[0]);
  for (const command of everyCommand(program)) {
    command.configureOutput({ writeOut() {}, writeErr() {} });
    // A command such as `trash` has subcommands, and acts by itself too.
    if (command.commands.length === 0 || (command.parent && command.options.length > 0)) command.action(() => {});
    // Values are often placeholders, or name files that only the reader has.
    for (const each of [...command.options, ...command.registeredArguments]) {
      if (!each.argChoices) each.parseArg = undefined;
    }
  }
  return program.parseAsync(args, { from: "user" }).then(
    () => undefined,
    (error) => (error.exitCode === 0 ? undefined : error.message),
  );
}

/** What is wrong with a piece of shell: its syntax, its `ballast` commands and its npm scripts. */
export async function shellProblems(text: string) {
  const script = parse(text);
  const problems = (script.errors ?? []).map(({ message }) => `${message}, in: ${text}`);
  for (const words of commandsIn(script)) {
    const args = ballastArguments(words);
    const npmScript = words[0] === "npm" && words[1] === "run" && words.slice(2).find((word) => !word.startsWith("-"));
    const problem = args
      ? await usageError(args)
      : npmScript && !(npmScript in manifest.scripts) && "there is no such script";
    if (problem) problems.push(`${words.join(" ")}: ${problem}`);
  }
  return problems;
}

/** A mention in prose may leave out what is required, but what it names must exist. */
export function mentionProblems(program: Command, mention: string) {
  const words = mention.split(/\s--\s|\s[|>]\s/)[0]!.split(/\s+/);
  let command = program;
  for (const word of words.slice(1)) {
    if (command.commands.length === 0 || !/^[a-z][a-z-]*$/.test(word)) break;
    const next = command.commands.find((each) => each.name() === word);
    if (!next) return [`${mention}: there is no command ${word}`];
    command = next;
  }
  const known = ["--help", ...everyCommand(command).flatMap(({ options }) => options.map(({ long }) => long))];
  return words
    .flatMap((word) => /^\[?(--[a-z-]+)/.exec(word)?.[1] ?? [])
    .filter((flag) => !known.includes(flag))
    .map((flag) => `${mention}: there is no flag ${flag}`);
}
