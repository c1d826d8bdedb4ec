// The lists of units in a plan: those that move, those that are stranded, and those that cannot help.

import type { ReactNode } from "react";
import { costCells, type MoveCost } from "../../../../src/model/move-costs.js";
import type { Move, StrandedUnit } from "../../../../src/model/plan.js";
import type { Obstacle } from "../../../../src/model/plan-report.js";
import type { UnitLabels } from "../../../../src/planner/report/page.js";
import { FromTo } from "../../moves/from-to.js";
import { capitalised, NOTHING } from "../../ui/format.js";
import { Card } from "../../ui/layout.js";
import { ServerLink, UnitLink } from "../../ui/links.js";
import { type Column, Table } from "../../ui/table.js";

interface AboutUnit {
  readonly unit: number;
  readonly reason: string;
}

interface UnitTableProps<Row> {
  readonly title: string;
  readonly note: string;
  readonly rows: readonly Row[];
  readonly units: UnitLabels;
  /** Between the unit and the reason. */
  readonly columns: readonly Column<NoInfer<Row>>[];
}

function UnitTable<Row extends AboutUnit>({ title, note, rows, units, columns }: UnitTableProps<Row>): ReactNode {
  if (rows.length === 0) return null;
  const all: Column<Row>[] = [
    { title: "Unit", cell: ({ unit }) => <UnitLink id={unit}>{`${unit} ${units[unit]?.tenant ?? ""}`}</UnitLink> },
    { title: "Size", cell: ({ unit }) => units[unit]?.size },
    ...columns,
    { title: "Reason", cell: ({ reason }) => <span className="muted">{capitalised(reason)}</span>, fills: true },
  ];
  return (
    <Card title={title} note={note}>
      <Table label={title} rows={rows} columns={all} rowKey={(row) => rows.indexOf(row)} pageSize={10} />
    </Card>
  );
}

const ON: Column<{ server: string }> = { title: "On", cell: ({ server }) => <ServerLink address={server} /> };

interface MovesCardProps {
  readonly moves: readonly Move[];
  readonly units: UnitLabels;
  readonly costs: readonly MoveCost[] | undefined;
}

export function MovesCard({ moves, units, costs }: MovesCardProps): ReactNode {
  const cells = new Map(costs?.map((cost) => [cost.unit, costCells(cost)]));
  const costColumns = (costs ? ["Data", "Pause"] : []).map((title, index): Column<Move> => {
    return { title, cell: ({ unit }) => cells.get(unit)?.[index], numeric: true };
  });
  const columns: Column<Move>[] = [
    { title: "Wave", cell: ({ wave }) => wave, numeric: true },
    { title: "Route", cell: (move) => <FromTo {...move} />, className: "route" },
    ...costColumns,
  ];
  return (
    <UnitTable
      title="Moves"
      note="Safe one at a time in this order. Those of one wave may run together."
      rows={moves}
      units={units}
      columns={columns}
    />
  );
}

export function StrandedCard({ stranded, units }: { stranded: readonly StrandedUnit[]; units: UnitLabels }): ReactNode {
  return (
    <UnitTable
      title="Stranded units"
      note="No place was found for these."
      rows={stranded}
      units={units}
      columns={[ON]}
    />
  );
}

export function ObstaclesCard({ obstacles, units }: { obstacles: readonly Obstacle[]; units: UnitLabels }): ReactNode {
  const to: Column<Obstacle> = {
    title: "To",
    cell: (row) =>
      row.to.length > 1 ? (
        <span title={row.to.join(", ")}>{`${row.to[0]} and ${row.to.length - 1} more`}</span>
      ) : (
        (row.to[0] ?? NOTHING)
      ),
  };
  return (
    <UnitTable
      title="Why no more moves"
      note="What keeps each of these from helping."
      rows={obstacles}
      units={units}
      columns={[ON, to]}
    />
  );
}
