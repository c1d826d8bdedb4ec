import type { ReactNode } from "react";
import { addressSortKey } from "../../../../src/model/address.js";
import type { PlanReport, ServerLoads, ZoneLoads } from "../../../../src/model/plan-report.js";
import { percent } from "../../../../src/model/quantities.js";
import { counted } from "../../../../src/model/text.js";
import { type Band, LoadProfile, LoadTrack, PROFILE_FROM_SERVERS, scaleTop, sideOf } from "../../ui/band.js";
import { capitalised } from "../../ui/format.js";
import { Key } from "../../ui/key.js";
import { Card } from "../../ui/layout.js";
import { ServerLink } from "../../ui/links.js";
import { type Column, Table } from "../../ui/table.js";

const PAGE_SIZE = 12;

function noteOn({ address, status, loadAfter }: ServerLoads, band: Band, { servers, grows }: PlanReport): string {
  if (status !== "active") return capitalised(status);
  if (servers?.includes(address)) return grows ? `Holds ${grows}` : "Takes the new unit";
  const side = sideOf(loadAfter, status, band);
  return side === "inside" ? "" : `${capitalised(side)} the band`;
}

function columnsFor(servers: readonly ServerLoads[], band: Band, report: PlanReport): Column<ServerLoads>[] {
  const columns: Column<ServerLoads>[] = [
    {
      title: "Server",
      cell: ({ address }) => <ServerLink address={address} />,
      sortBy: ({ address }) => addressSortKey(address),
    },
    {
      title: "Units",
      cell: ({ unitsBefore, unitsAfter }) =>
        unitsBefore === unitsAfter ? unitsAfter : `${unitsBefore} to ${unitsAfter}`,
      numeric: true,
    },
    {
      title: "Before",
      cell: ({ loadBefore }) => <span className="muted">{percent(loadBefore)}</span>,
      sortBy: (row) => row.loadBefore,
      numeric: true,
    },
    { title: "After", cell: ({ loadAfter }) => percent(loadAfter), sortBy: (row) => row.loadAfter, numeric: true },
    {
      title: "Against the band",
      cell: ({ loadBefore, loadAfter, status }) => (
        <LoadTrack band={band} before={loadBefore} load={loadAfter} side={sideOf(loadAfter, status, band)} />
      ),
      className: "track",
      fills: true,
    },
  ];
  const note: Column<ServerLoads> = { title: "Note", cell: (server) => noteOn(server, band, report) };
  return servers.some((server) => noteOn(server, band, report)) ? [...columns, note] : columns;
}

const KEY = <Key marks={{ ring: "before", dot: "after", band: "band" }} />;

export function ZoneLoadsCard({ zone, report }: { zone: ZoneLoads; report: PlanReport }): ReactNode {
  const { servers, averageBefore, averageAfter: average, weights } = zone;
  const { tolerancePercent } = report;
  const top = scaleTop(
    servers.flatMap((server) => [server.loadBefore, server.loadAfter]),
    average,
    tolerancePercent,
  );
  const band: Band = { average, tolerancePercent, top, edge: "outside" };
  const active = servers.filter(({ status }) => status === "active");
  const interest = (server: ServerLoads): number =>
    (noteOn(server, band, report) ? 1 : 0) + Math.abs(server.loadAfter - server.loadBefore);
  const rows = servers.length > PAGE_SIZE ? servers.toSorted((a, b) => interest(b) - interest(a)) : servers;
  const averages = [...new Set([percent(averageBefore), percent(average)])].join(", then ");
  const note = `Average load ${averages} ± ${counted(tolerancePercent, "point")} · CPU weighs ${percent(weights.cpu)}, memory ${percent(weights.memory)}`;
  return (
    <Card
      title={`Loads in zone ${zone.zone}`}
      note={report.goal === "room" ? `${note} · The room itself is not counted` : note}
      aside={KEY}
    >
      {active.length >= PROFILE_FROM_SERVERS && (
        <div className="profiles">
          <LoadProfile
            label="Before"
            loads={active.map((server) => server.loadBefore)}
            band={{ ...band, average: averageBefore }}
          />
          <LoadProfile label="After" loads={active.map((server) => server.loadAfter)} band={band} />
        </div>
      )}
      <Table
        label={`Loads in zone ${zone.zone}`}
        rows={rows}
        columns={columnsFor(servers, band, report)}
        rowKey={({ address }) => address}
        pageSize={PAGE_SIZE}
      />
    </Card>
  );
}
