import type { ReactNode } from "react";
import { addressSortKey } from "../../../src/model/address.js";
import { describeFailedRule, type FailedRule, type Refusal, type ServerRefusal } from "../../../src/model/refusal.js";
import { formatResources } from "../../../src/model/resources.js";
import { capitalised } from "./format.js";
import { ServerLink } from "./links.js";
import { Badge } from "./notice.js";
import { type Column, Table } from "./table.js";

export function Fit({ failed }: { failed: readonly FailedRule[] }): ReactNode {
  if (failed.length === 0) return <Badge tone="good">Fits</Badge>;
  return failed.map((rule) => <div key={rule.rule}>{capitalised(describeFailedRule(rule))}</div>);
}

const COLUMNS: Column<ServerRefusal>[] = [
  {
    title: "Server",
    cell: ({ server }) => <ServerLink address={server} />,
    sortBy: (row) => addressSortKey(row.server),
  },
  { title: "Fit", cell: ({ failed }) => <Fit failed={failed} />, sortBy: ({ failed }) => failed.length, fills: true },
];

export function RefusalDetail({ refusal }: { refusal: Pick<Refusal, "servers" | "largest"> }): ReactNode {
  const sizes = refusal.largest.map((fit) => `${formatResources(fit)} on ${fit.server}`);
  const rows = refusal.servers.toSorted((a, b) => a.failed.length - b.failed.length);
  return (
    <div className="refusal">
      <Table
        label="Fit on each server"
        rows={rows}
        columns={COLUMNS}
        rowKey={(row) => row.server}
        pageSize={10}
        foot={sizes.length > 0 && <p>The largest that fits now: {sizes.join(", or ")}.</p>}
      />
    </div>
  );
}
