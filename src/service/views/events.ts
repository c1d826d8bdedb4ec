import type { RouteInput } from "../../protocol/routes.js";
import type { EventView } from "../../protocol/views.js";
import { EVENTS_KEPT, type RootState } from "../../root/state/state.js";

const FILTERS = ["kind", "tenant", "server", "unit", "task"] as const;

/** Ids have no gaps, so it walks from where the reader is and never through the whole history. */
export function eventsView(state: RootState, query: RouteInput<"events">): EventView[] {
  const lastId = state.counters.find("event")?.last ?? 0;
  const firstId = Math.max(lastId - EVENTS_KEPT, query.after ?? 0) + 1;
  const forwards = query.after !== undefined;
  const events: EventView[] = [];
  for (let step = 0; step <= lastId - firstId && events.length < query.limit; step += 1) {
    const event = state.events.get(forwards ? firstId + step : lastId - step);
    if (FILTERS.every((field) => query[field] === undefined || query[field] === event[field])) events.push(event);
  }
  return forwards ? events : events.reverse();
}
