// How a command that waits ends: whatever fell short comes last, and decides the exit status.
import type { Client } from "../../client/client.js";
import type { EventView, UnitView } from "../../protocol/api/views.js";
import { EXIT, print, printError, printJson, printWarning } from "../output.js";
import { patiently } from "./watching.js";

const EVENTS_PER_PAGE = 10_000;

export interface Shortfall {
  /** Each keeps the command from being a success. */
  readonly problems?: readonly string[] | undefined;
  readonly warnings?: readonly string[] | undefined;
}

/** Under `--json` the result is printed, and otherwise the text. */
export function conclude<Result extends object>(
  { json }: { json?: boolean | undefined },
  result: Result & Shortfall,
  text: string,
  { problems = [], warnings = [] }: Shortfall = result,
): void {
  if (json) printJson(result);
  else if (text !== "") print(text);
  warnings.forEach(printWarning);
  problems.forEach(printError);
  if (problems.length > 0) process.exitCode = EXIT.failed;
}

/** The events since a command began. */
export class History {
  private constructor(
    private readonly client: Client,
    private readonly after: number,
  ) {}

  static async fromNow(client: Client): Promise<History> {
    return new History(client, (await client.events({ limit: 1 })).events[0]?.id ?? 0);
  }

  private async events(kind: string, concerns: (event: EventView) => boolean): Promise<EventView[]> {
    const found: EventView[] = [];
    const query = { after: this.after, kind, limit: EVENTS_PER_PAGE };
    for (;;) {
      const { events } = await patiently(() => this.client.events(query));
      found.push(...events.filter(concerns));
      const last = events[EVENTS_PER_PAGE - 1];
      if (!last) return found;
      query.after = last.id;
    }
  }

  async messages(kind: string, concerns: (event: EventView) => boolean): Promise<string[]> {
    return (await this.events(kind, concerns)).map(({ message }) => message);
  }

  /** What the moves of these units have cut short. */
  async casualtiesOfMoves(units: Iterable<number>): Promise<{ warnings: string[]; problems: string[] }> {
    const ids = new Set(units);
    const concerns = ({ unit = 0 }: EventView): boolean => ids.has(unit);
    return {
      warnings: await this.messages("task_ended", concerns),
      problems: await this.messages("forced_kill", concerns),
    };
  }

  /** The last failure of each of these services that is running again, since that may not last. */
  async relapses(units: readonly UnitView[]): Promise<string[]> {
    const ids = new Set(units.filter(({ state }) => state === "running").map(({ id }) => id));
    const failures = await this.events(
      "service_failed,memory_kill",
      ({ unit = 0, task }) => ids.has(unit) && task === undefined,
    );
    return [...new Map(failures.map(({ unit, message }) => [unit, `${message}; it is running now`])).values()];
  }

  /** Of the services of these units. */
  forcedKills(units: Iterable<number>): Promise<string[]> {
    const ids = new Set(units);
    return this.messages("forced_kill", ({ unit = 0, task }) => ids.has(unit) && task === undefined);
  }
}
