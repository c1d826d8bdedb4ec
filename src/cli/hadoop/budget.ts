import { type BudgetReport, isMaprNode, reportBudget } from "../../advisors/hadoop/node-report.js";
import { readInstallation } from "../../advisors/hadoop/yarn/installation.js";
import type { NodeBudget, SystemService } from "../../model/budget.js";
import { findingText } from "../../warden/conf/finding.js";
import { readWardenNode } from "../../warden/node.js";
import { systemServicesOf } from "../../warden/services.js";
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

interface Machine {
  readonly physicalMb: number;
  /** What its cgroups allow, a sentence each. */
  readonly limits: readonly string[];
  capacityMb?(budget: NodeBudget, services: SystemService[]): number;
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

/** Loaded only without --memory, because it reads Linux's own files. */
async function thisMachine(cgroup: string | undefined): Promise<Machine> {
  const { capacityMbOf, describeLimits, machineRoom } = await import("../../agent/system/node.js");
  const room = await machineRoom(cgroup);
  const limits = describeLimits(room);
  return {
    physicalMb: room.physicalMb,
    limits,
    capacityMb: (budget, services) => capacityMbOf({ budget, services }, room),
  };
}

export async function showBudget(paths: readonly string[], options: BudgetOptions): Promise<void> {
  const folders = openFolders(paths);
  const machine: Machine =
    options.memory === undefined ? await thisMachine(options.cgroup) : { physicalMb: options.memory, limits: [] };
  const { physicalMb, limits } = machine;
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
  const capacityMb = limits.length > 0 ? machine.capacityMb?.(node.budget, services) : undefined;
  const bounded = `An agent here would offer ${Math.max(0, capacityMb ?? 0)} MB, since ${limits.join(", and ")}.`;
  printResult(options, { ...report, capacityMb }, () =>
    [renderReport(report, ramSource), ...(limits.length > 0 ? [bounded] : [])].join("\n\n"),
  );
  for (const finding of report.findings) printProgress(`${finding.severity}: ${findingText(finding)}`);
  exitByFindings(report.findings);
}
