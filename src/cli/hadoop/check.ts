import { basename } from "node:path";
import { isMaprNode, reportBudget, yarnShareMb } from "../../advisors/hadoop/node-report.js";
import type { StatedVersion } from "../../advisors/hadoop/version.js";
import { withTrials } from "../../advisors/hadoop/yarn/changes.js";
import { type CheckReport, checkYarn } from "../../advisors/hadoop/yarn/check.js";
import { readInstallation } from "../../advisors/hadoop/yarn/installation.js";
import { InputError } from "../../model/errors.js";
import { hasWardenFiles } from "../../warden/definitions.js";
import { readWardenNode } from "../../warden/node.js";
import { EXIT, printResult } from "../output.js";
import { table } from "../render/table.js";
import { exitByFindings, renderFindings } from "./findings.js";
import { checkPage, writePage } from "./page.js";
import { openFolders } from "./read.js";
import { containerTable, gapsOf, queueTable, settingTable } from "./tables.js";

export interface CheckOptions {
  readonly memory?: number;
  readonly hadoop?: StatedVersion;
  readonly services?: string[];
  readonly nodes?: number;
  readonly set?: (readonly [key: string, value: string])[];
  readonly json?: boolean;
  readonly html?: string;
}

function renderReport(report: CheckReport): string {
  const { version, basis, doubt } = report.hadoop;
  const files = report.files.map(
    ({ path, final }) => basename(path) + (final.length > 0 ? ` (${final.length} final)` : ""),
  );
  return [
    `Defaults: ${version}, ${basis}${basis.includes("--hadoop") ? "" : "; --hadoop names another"}\nRead: ${files.join(", ") || "no site file"}`,
    ...(doubt ? [doubt] : []),
    table(...settingTable(report)),
    table(...containerTable(report)),
    ...(report.queues.length > 0 ? [table(...queueTable(report))] : []),
    ...(report.nodesDoubt ? [report.nodesDoubt] : []),
    [renderFindings(report.findings), ...gapsOf(report)].join(". "),
  ].join("\n\n");
}

export function showCheck(paths: readonly string[], options: CheckOptions): void {
  const folders = openFolders(paths, { takesFiles: true });
  const { memory: physicalMb, services, nodes, hadoop: version } = options;
  if (services && physicalMb === undefined)
    throw new InputError("--services needs --memory, the node's RAM, to work out Warden's remainder");
  const warden = hasWardenFiles(folders) || services !== undefined;
  const node = warden && physicalMb !== undefined ? readWardenNode(folders, { physicalMb, services }) : undefined;
  const read = readInstallation(folders, { version, warden, physicalMb, nodes, wardenMb: node && yarnShareMb(node) });
  const faults = node?.findings.filter(({ severity }) => severity === "error") ?? [];
  const installation = withTrials({ ...read, findings: [...faults, ...read.findings] }, options.set ?? []);
  const report = checkYarn(installation);
  if (options.html !== undefined) {
    writePage(options.html, checkPage(report, node && isMaprNode(node) ? reportBudget(node, installation) : undefined));
  }
  printResult(options, report, renderReport);
  exitByFindings(report.findings);
  if (report.unknown.length > 0) process.exitCode = EXIT.failed;
}
