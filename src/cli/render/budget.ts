import { percentOfMb } from "../../memory/budget.js";
import type { NodeBudget, ServiceBudget } from "../../model/budget.js";
import { type Cell, table } from "./table.js";

/** A further column beside each service's budget. */
export interface BudgetColumn {
  readonly heading: string;
  cell(service: ServiceBudget): Cell;
}

function ruleText({ rule, percent }: ServiceBudget, physicalMb: number): string {
  if (rule === "none") return "none: no heapsize keys";
  if (percent === undefined) return "min: no percent is set";
  if (rule === "percent") return `percent: ${percent}% of ${physicalMb}`;
  return `${rule}: ${percent}% would be ${percentOfMb(physicalMb, percent)}`;
}

function marginText({ services, marginRule }: NodeBudget): string {
  if (marginRule === "none") return "none: no cldb, zk or the like";
  const names = services.flatMap(({ name, critical }) => (critical ? name : [])).join(" and ");
  return `${marginRule === "fixed" ? "fixed" : "25% of services"}, for ${names}`;
}

export function budgetRows(budget: NodeBudget, columns: readonly BudgetColumn[]): [headings: string[], rows: Cell[][]] {
  const { physicalMb, servicesMb, marginMb, availableMb } = budget;
  const total = (name: string, sizeMb: number, rule: string): Cell[] => [
    name,
    "",
    "",
    "",
    sizeMb,
    rule,
    ...columns.map(() => ""),
  ];
  const remainder = `${physicalMb} - ${servicesMb} - ${marginMb}`;
  return [
    ["SERVICE", ">PERCENT", ">MIN", ">MAX", ">BUDGET MB", "RULE", ...columns.map(({ heading }) => heading)],
    [
      ...budget.services.map((service) => [
        ...[
          service.name,
          service.percent,
          service.minMb,
          service.maxMb,
          service.memoryMb,
          ruleText(service, physicalMb),
        ],
        ...columns.map((column) => column.cell(service)),
      ]),
      total("services", servicesMb, "the sum of the lines above"),
      total("margin", marginMb, marginText(budget)),
      total("available", availableMb, availableMb < 0 ? `${remainder}: over the RAM` : remainder),
    ],
  ];
}

/** Each line with the rule that decided it and, where given, what the service is measured to use. */
export function renderBudget(budget: NodeBudget, measuredMb?: Record<string, number>): string {
  const measured = new Map(Object.entries(measuredMb ?? {}));
  return table(
    ...budgetRows(budget, measuredMb ? [{ heading: ">MEASURED MB", cell: ({ name }) => measured.get(name) }] : []),
  );
}
