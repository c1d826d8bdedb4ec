import type { BudgetReport } from "../../advisors/hadoop/node-report.js";
import type { CheckReport } from "../../advisors/hadoop/yarn/check.js";
import type { JobCount } from "../../advisors/hadoop/yarn/queues/room.js";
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

export function queueTable({ queues }: CheckReport): Table {
  const counted = (count: JobCount | null): Cell => (count ? `${count.count} (${count.limitedBy})` : undefined);
  return [
    ["QUEUE", "AM", ">GUARANTEED MB", ">MOST MB", ">ONE USER MB", "JOBS AT ONCE", "OF ONE USER", "TASKS OF ONE JOB"],
    queues.map(({ queue, master, guaranteedMb, mostMb, oneUserMb, jobs, jobsOfOneUser, tasksOfOneJob }) => [
      queue,
      master,
      guaranteedMb,
      mostMb,
      oneUserMb,
      ...[jobs, jobsOfOneUser, tasksOfOneJob].map(counted),
    ]),
  ];
}

/** What the verdict rests on besides the files, for its last line. */
export function gapsOf({ assumed, unknown }: CheckReport): string[] {
  return [
    ...(assumed.length > 0 ? [`Assumed: ${assumed.join(" and ")}`] : []),
    ...(unknown.length > 0 ? [`Not known, and could make it fail: ${unknown.join("; ")}`] : []),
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
