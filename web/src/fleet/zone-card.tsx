import type { ReactNode } from "react";
import { addressSortKey } from "../../../src/model/address.js";
import { percent } from "../../../src/model/quantities.js";
import { counted } from "../../../src/model/text.js";
import type { ServerView, ZoneView } from "../../../src/protocol/api/views.js";
import { type Band, LoadProfile, LoadTrack, PROFILE_FROM_SERVERS, scaleTop, sideOf } from "../ui/band.js";
import { capitalised, grouped, roughSize } from "../ui/format.js";
import { Card } from "../ui/layout.js";
import { ServerLink } from "../ui/links.js";
import { Meter, ReservedAndUsedKey } from "../ui/meter.js";
import { Message } from "../ui/notice.js";
import { type Column, Table } from "../ui/table.js";
import { ServerBadge } from "../ui/tones.js";
import { UnitChips, UnitsOfServers } from "./unit-chips.js";

function ServerCell({ server }: { server: ServerView }): ReactNode {
  return (
    <>
      <ServerLink address={server.address} />
      {server.status !== "active" && (
        <div title={server.detail}>
          <ServerBadge server={server} />
        </div>
      )}
    </>
  );
}

function columnsFor(band: Band): Column<ServerView>[] {
  return [
    {
      title: "Server",
      cell: (server) => <ServerCell server={server} />,
      sortBy: ({ address }) => addressSortKey(address),
    },
    { title: "Load", cell: ({ load }) => percent(load), sortBy: ({ load }) => load, numeric: true },
    {
      title: "Against the band",
      cell: ({ load, status }) => <LoadTrack band={band} load={load} side={sideOf(load, status, band)} />,
      className: "track",
    },
    {
      title: "CPU",
      cell: ({ cpu, reservedCpu }) => (
        <Meter total={cpu} reserved={reservedCpu}>
          {grouped(reservedCpu)} <span className="muted">of {grouped(cpu)}</span>
        </Meter>
      ),
      sortBy: ({ cpu, reservedCpu }) => reservedCpu / cpu,
    },
    {
      title: "Memory",
      cell: ({ memoryMb, reservedMb, usedMb }) => (
        <Meter total={memoryMb} reserved={reservedMb} used={usedMb}>
          {roughSize(reservedMb)} <span className="muted">of {roughSize(memoryMb)}</span>
          {usedMb !== undefined && <span className="muted aside">{roughSize(usedMb)} used</span>}
        </Meter>
      ),
      sortBy: ({ memoryMb, reservedMb }) => reservedMb / memoryMb,
      className: "memory",
    },
    { title: "Units", cell: (server) => <UnitChips server={server} />, sortBy: ({ units }) => units, fills: true },
  ];
}

interface ZoneCardProps {
  readonly zone: ZoneView;
  readonly servers: readonly ServerView[];
  /** Those that the search found. */
  readonly found: readonly ServerView[];
  onSearch(search: string): void;
}

export function ZoneCard({ zone, servers, found, onSearch }: ZoneCardProps): ReactNode {
  const { averageLoad: average, tolerancePercent, weights } = zone;
  const top = scaleTop(
    servers.map(({ load }) => load),
    average,
    tolerancePercent,
  );
  const band: Band = { average, tolerancePercent, top, edge: "inside" };
  const active = servers.filter(({ status }) => status === "active").map(({ load }) => load);
  const note = `Average load ${percent(average)} ± ${counted(tolerancePercent, "point")} · CPU weighs ${percent(weights.cpu)}, memory ${percent(weights.memory)}`;
  const balancer = (
    <p className="balancer">
      <span className="muted">Balancer</span>
      <span>
        <Message text={capitalised(zone.balancer)} />
      </span>
    </p>
  );
  return (
    <Card title={`Zone ${zone.zone}`} note={note} aside={balancer}>
      {active.length >= PROFILE_FROM_SERVERS && (
        <LoadProfile
          label="Servers by load"
          loads={active}
          band={band}
          onPick={(side) => onSearch(`${zone.zone} ${side}`)}
        />
      )}
      <Table
        label={`Servers of zone ${zone.zone}`}
        rows={found}
        columns={columnsFor(band)}
        rowKey={({ address }) => address}
        pageSize={15}
        around={(shown, table) => <UnitsOfServers servers={shown}>{table}</UnitsOfServers>}
        foot={<ReservedAndUsedKey />}
      />
    </Card>
  );
}
