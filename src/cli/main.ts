import { CommanderError } from "commander";
import { codeOf, InputError, messageOf, OperationError } from "../model/errors.js";
import { Refused } from "../model/refused.js";
import { EXIT, printError } from "./output.js";
import { createProgram } from "./program.js";

/** The client does not know that its URL came from a data folder, whose cluster has been stopped. */
function withCure(message: string): string {
  const isStopped =
    !process.env.BALLAST_URL && /^cannot reach the root service .*nothing is listening there$/.test(message);
  return isStopped ? `${message}; start it with \`ballast up\` or \`ballast root\`` : message;
}

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.badInput;
  const expected = error instanceof InputError || error instanceof OperationError || codeOf(error) !== undefined;
  printError(expected ? withCure(messageOf(error)) : `internal error, please report it: ${messageOf(error)}`);
  if (process.env.BALLAST_DEBUG) console.error(error);
  return error instanceof InputError ? EXIT.badInput : EXIT.failed;
}

export async function main(args: string[]): Promise<void> {
  process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? undefined : report(error)));
  try {
    const program = await createProgram(args[0]);
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof Refused) {
      const { reportRefusal } = await import("./live/refusals.js");
      process.exitCode = reportRefusal(error, args.slice(0, [...args, "--"].indexOf("--")).includes("--json"));
    } else process.exitCode = report(error);
  }
}
