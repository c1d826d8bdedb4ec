import type { ReactNode } from "react";
import { groupBy } from "remeda";
import type { RouteRequest } from "../../../src/protocol/api/routes.js";
import type { EventView } from "../../../src/protocol/api/views.js";
import { useLive } from "../api/hooks.js";
import { clockTime, day, eventSentence } from "../ui/format.js";
import { Card } from "../ui/layout.js";
import { ServerLink, TaskLink, TenantLink, UnitLink } from "../ui/links.js";
import { Loaded } from "../ui/loaded.js";
import { Empty, Message } from "../ui/notice.js";
import { RefusalDetail } from "../ui/refusal.js";

const RECENT_EVENTS = 8;

function Event({ event }: { event: EventView }): ReactNode {
  const { id, at, kind, severity, by, tenant, unit, task, server, kill, refusal } = event;
  return (
    <li className={severity}>
      <time dateTime={new Date(at).toISOString()}>{clockTime(at)}</time>
      <i className="marker" role="img" aria-label={severity} />
      <div>
        <p className="lines">
          <Message text={eventSentence(event)} />
        </p>
        <p className="about">
          <span>
            {kind.replaceAll("_", " ")}
            {by && ` · by ${by}`}
          </span>
          {tenant && <TenantLink name={tenant} />}
          {unit !== undefined && <UnitLink id={unit}>unit {unit}</UnitLink>}
          {task !== undefined && <TaskLink id={task}>task {task}</TaskLink>}
          {server && <ServerLink address={server} />}
        </p>
        {refusal && refusal.servers.length > 0 && (
          <details>
            <summary>Why not, on each server</summary>
            <RefusalDetail refusal={refusal} />
          </details>
        )}
      </div>
      {kill && (
        <a className="button small" href={`#/kills/${id}`}>
          See the evidence
        </a>
      )}
    </li>
  );
}

/** The newest first, by day. */
export function EventList({ events }: { events: readonly EventView[] }): ReactNode {
  return Object.entries(groupBy(events.toReversed(), ({ at }) => day(at))).map(([date, ofDay]) => (
    <div key={date} className="events">
      <p className="day">{date}</p>
      <ol>
        {ofDay.map((event) => (
          <Event key={event.id} event={event} />
        ))}
      </ol>
    </div>
  ));
}

export function RecentEvents({ filter }: { filter: RouteRequest<"events"> }): ReactNode {
  return (
    <Card title="Recent events">
      <Loaded query={useLive("events", { ...filter, limit: RECENT_EVENTS })}>
        {({ events }) =>
          events.length > 0 ? <EventList events={events} /> : <Empty title="Nothing has happened here lately" />
        }
      </Loaded>
    </Card>
  );
}
