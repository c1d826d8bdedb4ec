import { machineMemoryMb } from "../../agent/system/node.js";
import { findingText } from "../../hadoop/finding.js";
import { findConfiguration } from "../../hadoop/folders.js";
import { readWardenNode, unbudgeted, unbudgetedNames } from "../../hadoop/warden/node.js";
import { EXIT, printError, printResult, printWarning } from "../output.js";
import { renderBudget } from "../render/budget.js";

export interface BudgetOptions {
  readonly memory?: number;
  readonly services?: string[];
  readonly json?: boolean;
}

export function showBudget(paths: readonly string[], options: BudgetOptions): void {
  const physicalMb = options.memory ?? machineMemoryMb();
  const node = readWardenNode(findConfiguration(paths), { physicalMb, services: options.services });
  const { budget } = node;
  printResult(options, budget, renderBudget);
  const missing = unbudgetedNames(budget).map((name) => unbudgeted(node.files, name, 256, "or the size that it needs"));
  for (const finding of [...node.findings, ...missing]) printWarning(findingText(finding));
  if (budget.availableMb >= 0) return;
  printError(`the services and the margin need ${-budget.availableMb} MB more than the ${physicalMb} MB of RAM`);
  process.exitCode = EXIT.failed;
}
