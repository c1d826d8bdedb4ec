import type { ReactNode } from "react";
import { counted } from "../../../src/model/text.js";
import type { ServerView } from "../../../src/protocol/api/views.js";
import { useLive, useStatus } from "../api/hooks.js";
import { capitalised, clockTime, share } from "../ui/format.js";
import { Card } from "../ui/layout.js";
import { ServerLink } from "../ui/links.js";
import { Loaded } from "../ui/loaded.js";
import { Badge, Message } from "../ui/notice.js";
import { type Column, Table } from "../ui/table.js";
import { ServerBadge } from "../ui/tones.js";

const TONES = { running: "busy", done: "good", stopped: "warn" } as const;

export function PlanProgress({ id }: { id: number }): ReactNode {
  return (
    <Loaded query={useLive("plan", { id })}>
      {({ zone, state, completed, moveCount, stopReason, keptUntil }) => (
        <Card
          title={`Plan ${id} in zone ${zone}`}
          note={`${completed} of ${counted(moveCount, "move")} done${stopReason ? `; ${stopReason}` : ""}${keptUntil ? `; the balancer leaves the room alone until ${clockTime(keptUntil)}` : ""}`}
          aside={<Badge tone={TONES[state]}>{capitalised(state)}</Badge>}
        >
          <div className="card-body">
            <div className="meter-track">
              <i className="used" style={{ width: share(completed, moveCount) }} />
            </div>
          </div>
        </Card>
      )}
    </Loaded>
  );
}

const DRAIN_COLUMNS: Column<ServerView>[] = [
  { title: "Server", cell: ({ address }) => <ServerLink address={address} /> },
  { title: "Units left", cell: ({ units }) => units, numeric: true },
  {
    title: "State",
    cell: (server) => (
      <div className="row">
        <ServerBadge server={server} />
        <span className="muted">{server.detail && <Message text={server.detail} />}</span>
      </div>
    ),
    fills: true,
  },
];

export function DrainProgress({ addresses }: { addresses: readonly string[] }): ReactNode {
  const servers = useStatus().data?.servers.filter(({ address }) => addresses.includes(address)) ?? [];
  return (
    <Card title="Draining" note="A server stays closed until it is opened again, on its own page.">
      <Table label="Servers being drained" rows={servers} columns={DRAIN_COLUMNS} rowKey={({ address }) => address} />
    </Card>
  );
}
