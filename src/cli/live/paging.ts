import { Option } from "commander";
import { printProgress } from "../output.js";
import { idOf } from "./flags.js";

export function beforeOption(): Option {
  return new Option("--before <id>", "only those with a lower id: the page before").argParser(idOf("--before"));
}

/** Under `--json`, the result itself has `nextBefore`. */
export function printNextPage(
  { json }: { json?: boolean | undefined },
  { nextBefore }: { nextBefore?: number | undefined },
): void {
  if (!json && nextBefore !== undefined) printProgress(`For earlier ones, add --before ${nextBefore}.`);
}
