import { Argument, type Command } from "commander";
import { candidatesFor } from "../completion/candidates.js";
import { SCRIPTS } from "../completion/scripts.js";
import { newCommand } from "../options.js";
import { print } from "../output.js";
import { createProgram } from "../program.js";

async function complete(shell: keyof typeof SCRIPTS, words: string[]): Promise<void> {
  if (words.length === 0) return print(SCRIPTS[shell]);
  const program = await createProgram(words.length > 1 ? words[0] : undefined);
  for (const { word, description } of candidatesFor(program, words)) print(`${word}\t${description}`);
}

export function command(): Command {
  return newCommand(
    "completion",
    "Print the script that makes a shell complete commands and flags.",
    "source <(ballast completion bash)",
    "ballast completion fish > ~/.config/fish/completions/ballast.fish",
  )
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    .argument("[word...]", "for the script's own use: what has been typed, after --")
    .action(complete);
}
