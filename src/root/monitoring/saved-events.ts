import type { Logger } from "pino";
import type { Change } from "../../model/change.js";
import { counted } from "../../model/text.js";
import type { EventRecord } from "../core/state/records.js";
import type { RootService } from "../root-service.js";

/** Writing a line blocks, and one command can record an event for each of 50,000 units. */
const MAX_LINES_PER_SECOND = 1000;
const LEVEL_OF_SEVERITY = { info: "info", warning: "warn", alert: "error" } as const;

export function eventsIn(changes: readonly Change[]): EventRecord[] {
  return changes.filter(({ table, value }) => table === "events" && value).map(({ value }) => value as EventRecord);
}

/** A kill's evidence holds command lines and output, which may hold a tenant's secrets, so only its figures are logged. */
function fieldsOf({ message: _, kill, refusal: __, ...fields }: EventRecord): object {
  return { ...fields, kill: kill && { by: kill.by, limitMb: kill.limitMb, peakMb: kill.peakMb } };
}

/** An agent puts a failed service's last line after its status, and events of many kinds quote that. It too may hold secrets. */
function withoutOutput(message: string): string {
  return message.replace(/(exited with status \d+): .*/s, "$1; `ballast events` has its last line");
}

/** Copies each event to the log once it is durable. Each level has its own allowance, so a burst hides no alert. */
export function logEvents(service: RootService, log: Logger): void {
  const lines = { info: 0, warn: 0, error: 0 };
  let skipped = 0;
  let second: NodeJS.Timeout | undefined;
  const endSecond = (): void => {
    if (skipped > 0) log.warn({ skipped }, `left ${counted(skipped, "event")} out of this log; see \`ballast events\``);
    Object.assign(lines, { info: 0, warn: 0, error: 0 });
    skipped = 0;
    second = undefined;
  };
  service.events.on("saved", ({ changes }) => {
    for (const event of eventsIn(changes)) {
      const level = LEVEL_OF_SEVERITY[event.severity];
      if (!log.isLevelEnabled(level)) continue;
      if (!second) second = setTimeout(endSecond, 1000).unref();
      lines[level] += 1;
      if (lines[level] > MAX_LINES_PER_SECOND) skipped += 1;
      else log[level]({ event: fieldsOf(event) }, withoutOutput(event.message));
    }
  });
}
