import type { Command, Option } from "commander";

export interface Candidate {
  readonly word: string;
  readonly description: string;
}

/** Where the words so far have led. */
interface Position {
  command: Command;
  operands: number;
  /** The flag whose value comes next. */
  pending?: Option | undefined;
}

function positionAfter(program: Command, words: readonly string[]): Position {
  const position: Position = { command: program, operands: 0 };
  for (const word of words) {
    const { command, operands, pending } = position;
    const subcommand = operands === 0 && command.commands.find((each) => each.name() === word);
    if (pending) position.pending = undefined;
    else if (word.startsWith("-") && word !== "-")
      position.pending = command.options.find((flag) => flag.required && [flag.long, flag.short].includes(word));
    else if (subcommand) position.command = subcommand;
    else if (word !== "help" || command.commands.length === 0) position.operands++;
  }
  return position;
}

function choices(words: readonly string[] = []): Candidate[] {
  return words.map((word) => ({ word, description: "" }));
}

function offeredAt({ command, operands, pending }: Position, begun: string): Candidate[] {
  const help = command.createHelp();
  if (pending) return choices(pending.argChoices);
  if (begun.startsWith("-"))
    return help.visibleOptions(command).flatMap(({ long, description }) => (long ? { word: long, description } : []));
  const subcommands = operands === 0 ? help.visibleCommands(command) : [];
  return [
    ...subcommands.map((each) => ({ word: each.name(), description: each.description() })),
    ...choices(command.registeredArguments[operands]?.argChoices),
  ];
}

/** What the last of `words` may become. With no candidate, the shell offers file names. */
export function candidatesFor(program: Command, words: readonly string[]): Candidate[] {
  const [earlier, begun = ""] = [words.slice(0, -1), words.at(-1)];
  if (earlier.includes("--")) return [];
  return offeredAt(positionAfter(program, earlier), begun).filter(({ word }) => word.startsWith(begun));
}
