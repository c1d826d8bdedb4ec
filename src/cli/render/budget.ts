import { percentOfMb } from "../../memory/budget.js";
import type { NodeBudget, ServiceBudget } from "../../model/budget.js";
import { type Cell, table } from "./table.js";

/** A further column of figures, by service name. */
export interface BudgetColumn {
  readonly heading: string;
  cell(service: ServiceBudget): Cell;
}

const MARGIN_RULES = {
  none: "no critical service, such as cldb or zk, runs here",
  fixed: "fixed, for NAMES",
  quarter: "25% of services under 6144, for NAMES",
};

export function ruleText({ rule, percent }: ServiceBudget, physicalMb: number): string {
  if (rule === "none") return "none: no heapsize keys";
  if (percent === undefined) return "min: no percent is set";
  if (rule === "percent") return `percent: ${percent}% of ${physicalMb}`;
  return `${rule}: ${percent}% would be ${percentOfMb(physicalMb, percent)}`;
}

export function marginText(budget: NodeBudget): string {
  const critical = budget.services.filter((service) => service.critical).map(({ name }) => name);
  return MARGIN_RULES[budget.marginRule].replace("NAMES", critical.join(" and "));
}

export function budgetTable(budget: NodeBudget, columns: readonly BudgetColumn[]): string {
  const { physicalMb, servicesMb, marginMb, availableMb } = budget;
  const total = (name: string, sizeMb: number, rule: string): Cell[] => [
    name,
    "",
    "",
    "",
    sizeMb,
    ...columns.map(() => ""),
    rule,
  ];
  const remainder = `${physicalMb} - ${servicesMb} - ${marginMb}`;
  return table(
    ["SERVICE", ">PERCENT", ">MIN", ">MAX", ">BUDGET MB", ...columns.map(({ heading }) => heading), "RULE"],
    [
      ...budget.services.map((service) => [
        ...[service.name, service.percent, service.minMb, service.maxMb, service.memoryMb],
        ...columns.map((column) => column.cell(service)),
        ruleText(service, physicalMb),
      ]),
      total("services", servicesMb, "the sum of the lines above"),
      total("margin", marginMb, marginText(budget)),
      total(
        "available",
        availableMb,
        availableMb < 0 ? `${remainder}: ${-availableMb} MB more than the RAM` : remainder,
      ),
    ],
  );
}

/** Each line with the rule that decided it and, where given, what the service is measured to use. */
export function renderBudget(budget: NodeBudget, measuredMb?: Record<string, number>): string {
  const measured = new Map(Object.entries(measuredMb ?? {}));
  return budgetTable(budget, measuredMb ? [{ heading: ">MEASURED MB", cell: ({ name }) => measured.get(name) }] : []);
}
