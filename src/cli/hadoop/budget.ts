import { capacityMbOf, describeLimits, machineRoom } from "../../agent/system/node.js";
import { findingText } from "../../hadoop/finding.js";
import { readWardenNode } from "../../hadoop/warden/node.js";
import { type BudgetReport, isMaprNode, reportBudget } from "../../hadoop/warden/report.js";
import { systemServicesOf } from "../../hadoop/warden/services.js";
import { readInstallation } from "../../hadoop/yarn/installation.js";
import { printProgress, printResult } from "../output.js";
import { budgetRows } from "../render/budget.js";
import { table } from "../render/table.js";
import { exitByFindings } from "./findings.js";
import { budgetPage, writePage } from "./page.js";
import { openFolders } from "./read.js";
import { realColumns } from "./tables.js";

export interface BudgetOptions {
  readonly memory?: number;
  readonly cgroup?: string;
  readonly services?: string[];
  readonly json?: boolean;
  readonly html?: string;
}

function renderReport(report: BudgetReport, ramSource: string): string {
  return [
    `RAM: ${report.physicalMb} MB (${ramSource})`,
    `Installed: ${report.installed}`,
    "",
    table(...budgetRows(report, realColumns(report))),
    ...(report.remainder && report.availableMb >= 0 ? ["", report.remainder.explanation] : []),
  ].join("\n");
}

export async function showBudget(paths: readonly string[], options: BudgetOptions): Promise<void> {
  const folders = openFolders(paths);
  const room = await machineRoom(options.cgroup);
  const physicalMb = options.memory ?? room.physicalMb;
  const node = readWardenNode(folders, { physicalMb, services: options.services });
  // This previews an agent's folder, so it refuses what the agent would.
  const findings = [...node.findings];
  const services = systemServicesOf(node, findings);
  const report = reportBudget(
    { ...node, findings },
    readInstallation(folders, { warden: isMaprNode(node), physicalMb }),
  );
  if (options.html !== undefined) writePage(options.html, budgetPage(report));
  const ramSource = options.memory === undefined ? "this machine's; give --memory for another" : "--memory";
  // With --memory, the budget is another machine's.
  const limits = options.memory === undefined ? describeLimits(room) : [];
  const capacityMb = limits.length > 0 ? capacityMbOf({ budget: node.budget, services }, room) : undefined;
  const bounded = `An agent here would offer ${Math.max(0, capacityMb ?? 0)} MB, since ${limits.join(", and ")}.`;
  printResult(options, { ...report, capacityMb }, () =>
    [renderReport(report, ramSource), ...(limits.length > 0 ? [bounded] : [])].join("\n\n"),
  );
  for (const finding of report.findings) printProgress(`${finding.severity}: ${findingText(finding)}`);
  exitByFindings(report.findings);
}
