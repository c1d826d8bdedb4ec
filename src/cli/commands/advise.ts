import type { Command } from "commander";
import { parseDurationMs } from "../../model/quantities.js";
import { connect } from "../connect.js";
import { JSON_OPTION, newCommand, parsed, wholeNumber } from "../options.js";
import { printResult } from "../output.js";
import { renderAdvice } from "../render/advice.js";

interface Flags {
  readonly tenant?: string;
  readonly minHistory?: number;
  readonly minRuns?: number;
  readonly json?: boolean;
}

export function command(): Command {
  return newCommand(
    "advise",
    "Compare reservations with measured peaks, and propose sizes. Changes nothing.",
    "ballast advise --tenant acme",
  )
    .option("--tenant <name>", "only this tenant")
    .option(
      "--min-history <duration>",
      "how long a service is watched before shrinking it is proposed (default: 1d)",
      parsed("--min-history", parseDurationMs),
    )
    .option("--min-runs <n>", "the same, in runs of a task (default: 5)", wholeNumber("--min-runs", 1, 50))
    .option(...JSON_OPTION)
    .action(async ({ tenant, minHistory, minRuns, json }: Flags) => {
      const result = await connect().advise({ tenant, minHistoryMs: minHistory, minRuns });
      printResult({ json }, result, ({ advice }) => renderAdvice(advice, result));
    });
}
