import type { ReactNode } from "react";
import { addressSortKey } from "../../../../src/model/address.js";
import type { UnitLabels } from "../../../../src/model/plan-page.js";
import type { FailoverReport, ServerLoss } from "../../../../src/model/plan-report.js";
import { counted } from "../../../../src/model/text.js";
import { ServerLink } from "../../ui/links.js";
import { Badge } from "../../ui/notice.js";
import { type Column, Table } from "../../ui/table.js";
import { StrandedCard } from "./unit-tables.js";
import { Verdict } from "./verdict.js";

function Outcome({ loss: { status, extraMoves } }: { loss: ServerLoss }): ReactNode {
  if (status === "impossible") return <Badge tone="bad">No room for all, proven</Badge>;
  if (status === "partial") return <Badge tone="warn">No room found for all</Badge>;
  return <Badge tone="good">Survivable{extraMoves > 0 && `, with ${counted(extraMoves, "other move")}`}</Badge>;
}

function count(title: string, list: "restart" | "wait" | "stranded"): Column<ServerLoss> {
  return { title, cell: (loss) => loss[list].length, sortBy: (loss) => loss[list].length, numeric: true };
}

const COLUMNS: Column<ServerLoss>[] = [
  {
    title: "If lost",
    cell: ({ server }) => <ServerLink address={server} />,
    sortBy: ({ server }) => addressSortKey(server),
  },
  { title: "Zone", cell: ({ zone }) => zone, sortBy: ({ zone }) => zone },
  count("Restart", "restart"),
  count("Wait", "wait"),
  count("Stranded", "stranded"),
  { title: "Outcome", cell: (loss) => <Outcome loss={loss} />, fills: true },
];

export function FailoverView({
  report,
  units,
  action,
}: {
  report: FailoverReport;
  units: UnitLabels;
  action: ReactNode;
}): ReactNode {
  const { status, servers } = report;
  const failing = servers.filter((loss) => loss.status !== "done");
  const all = counted(servers.length, "server");
  const safe = status === "done" ? `Any one of ${all} can be lost` : `The check was stopped after ${all}`;
  const rows = [...failing, ...servers.filter((loss) => loss.status === "done")];
  const foot = (
    <p>Disposable units restart elsewhere by themselves. Units that keep data have room, but wait for their data.</p>
  );
  return (
    <>
      <Verdict
        status={status}
        headline={failing.length > 0 ? `Losing any one of ${failing.length} of ${all} would strand units` : safe}
        action={action}
      >
        <Table
          label="The loss of each server"
          rows={rows}
          columns={COLUMNS}
          rowKey={({ server }) => server}
          pageSize={15}
          foot={foot}
        />
      </Verdict>
      <StrandedCard stranded={failing.flatMap((loss) => loss.stranded)} units={units} />
    </>
  );
}
