import { readdirSync } from "node:fs";
import { Command } from "commander";
import { MANIFEST } from "./version.js";

const COMMANDS_FOLDER = new URL("./commands/", import.meta.url);

/** Each file in commands/ is named for its command. Only the one asked for is loaded, to start quickly. */
async function loadCommands(wanted: string | undefined): Promise<Command[]> {
  const files = readdirSync(COMMANDS_FOLDER).filter((file) => file.endsWith(".js"));
  const needed = files.includes(`${wanted}.js`) ? [`${wanted}.js`] : files;
  return Promise.all(
    needed.map(async (file) => {
      const module: { command(): Command } = await import(new URL(file, COMMANDS_FOLDER).href);
      return module.command();
    }),
  );
}

function throwInsteadOfExiting(command: Command): void {
  command.exitOverride().showHelpAfterError("(add --help for the options and an example)");
  command.commands.forEach(throwInsteadOfExiting);
}

/** The tree of commands: only the `wanted` one if there is such a command, and otherwise all. */
export async function createProgram(wanted?: string): Promise<Command> {
  const program = new Command("ballast").description(MANIFEST.description).version(MANIFEST.version);
  program.enablePositionalOptions().addHelpText("after", "\nExample:\n  ballast up --example");
  for (const command of await loadCommands(wanted)) program.addCommand(command);
  throwInsteadOfExiting(program);
  return program;
}
