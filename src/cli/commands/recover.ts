import type { Command } from "commander";
import { counted } from "../../model/text.js";
import type { RouteOutput } from "../../protocol/api/routes.js";
import { connect } from "../connect.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { printResult } from "../output.js";

function renderRecovery({ heard, unheard, findings }: RouteOutput<"recover">, dryRun: boolean): string {
  const silent = unheard === undefined ? "" : `, but not ${unheard}`;
  const next = `Nothing has changed. To go ahead: ballast recover${unheard === undefined ? "" : " --partial"}`;
  const marked = findings.filter(({ needsOperator }) => needsOperator).length;
  const doubts = [
    ...(unheard === undefined ? [] : [`has not heard ${unheard}`]),
    ...(marked > 0 ? [`leaves you the ${counted(marked, "finding")} marked with !`] : []),
  ];
  const done = `The root service gives orders again${doubts.length > 0 ? `, but ${doubts.join(", and ")}` : ""}.`;
  return [
    `Heard ${counted(heard, "agent")}${silent}: ${counted(findings.length, "difference")} from the store.`,
    ...findings.map(({ message, needsOperator }) => `${needsOperator ? "!" : " "} ${message}`),
    dryRun ? next : done,
  ].join("\n");
}

export function command(): Command {
  return newCommand(
    "recover",
    "Let a root service whose store is old or empty take over what its agents know.",
    "ballast recover --dry-run",
    "ballast recover --partial",
  )
    .option("--dry-run", "show what differs, and change nothing")
    .option("--partial", "go on without the servers that have not been heard")
    .option(...JSON_OPTION)
    .action(async ({ dryRun = false, partial = false, ...options }) => {
      printResult(options, await connect().recover({ dryRun, partial }), (result) => renderRecovery(result, dryRun));
    });
}
