import type { BudgetReport } from "../../hadoop/warden/report.js";
import type { CheckReport } from "../../hadoop/yarn/check.js";
import type { BudgetColumn } from "../render/budget.js";
import type { Cell } from "../render/table.js";

/** Headings and rows, which the terminal and the page each draw in their own way. */
export type Table = [headings: readonly string[], rows: readonly (readonly Cell[])[]];

export function settingTable({ settings }: CheckReport): Table {
  return [
    ["SETTING", ">VALUE", "FROM", "KEY"],
    settings.map(({ name, value, from, key }) => [name, value ?? "unknown", from, key]),
  ];
}

export function containerTable({ containers }: CheckReport): Table {
  return [
    ["CONTAINER", ">ASKED MB", ">GRANTED MB", ">HEAP MB", ">LOST MB", ">PER NODE", "HEAP FROM", "ASK FROM"],
    containers.map(({ name, onlyIf, askedMb, grantedMb, heapMb, lostMb, perNode, askedFrom, heapFrom }) => [
      name,
      askedMb,
      grantedMb ?? "refused",
      heapMb ?? undefined,
      lostMb ?? undefined,
      perNode ?? undefined,
      heapFrom,
      onlyIf ? `${askedFrom}; ${onlyIf} only` : askedFrom,
    ]),
  ];
}

/** On a MapR node, what each service really gets. */
export function realColumns({ services, remainder }: BudgetReport): BudgetColumn[] {
  const byName = new Map(services.map((service) => [service.name, service]));
  if (remainder === undefined) return [];
  return [
    { heading: ">REAL MB", cell: ({ name }) => byName.get(name)?.realMb ?? undefined },
    { heading: "REAL FROM", cell: ({ name }) => byName.get(name)?.realFrom },
  ];
}
