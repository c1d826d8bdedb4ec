import type { Command } from "commander";
import { findRoot } from "../connect.js";
import { signInLink } from "../live/sign-in-link.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { printProgress, printResult } from "../output.js";
import { renderTime } from "../render/events.js";

export function command(): Command {
  return newCommand(
    "console",
    "Print a link that signs a browser in to the console. It takes an admin token.",
    "ballast console",
    "ballast console --read-only",
  )
    .option("--read-only", "the session can look, and change nothing")
    .option(...JSON_OPTION)
    .action(async ({ readOnly = false, json }: { readOnly?: boolean; json?: boolean }) => {
      const link = await signInLink(findRoot(), readOnly);
      printProgress(`This link works once, until ${renderTime(link.expiresAt)}.`);
      printResult({ json }, link, ({ url }) => url);
    });
}
