import { readdirSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { codeOf, InputError, messageOf, OperationError } from "../model/errors.js";
import { Refused } from "../model/refused.js";
import { EXIT, printError } from "./output.js";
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

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.badInput;
  const expected = error instanceof InputError || error instanceof OperationError || codeOf(error) !== undefined;
  printError(expected ? messageOf(error) : `internal error, please report it: ${messageOf(error)}`);
  if (process.env.BALLAST_DEBUG) console.error(error);
  return error instanceof InputError ? EXIT.badInput : EXIT.failed;
}

export async function main(args: string[]): Promise<void> {
  process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? undefined : report(error)));
  const program = new Command("ballast").description(MANIFEST.description).version(MANIFEST.version);
  program.enablePositionalOptions().addHelpText("after", "\nExample:\n  ballast up --example");
  try {
    for (const command of await loadCommands(args[0])) program.addCommand(command);
    throwInsteadOfExiting(program);
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof Refused) {
      const { reportRefusal } = await import("./live/refusals.js");
      process.exitCode = reportRefusal(error, args.slice(0, [...args, "--"].indexOf("--")).includes("--json"));
    } else process.exitCode = report(error);
  }
}
