import type { Incident, IncidentGroup } from "./incident.js";
import { CONTEXT_CHARACTERS, readIncident, SIGNS } from "./wording.js";

export interface LogSummary {
  readonly lines: number;
  readonly groups: readonly IncidentGroup[];
  /** Incidents of further kinds, past the limit on groups. */
  readonly leftOut: number;
}

const MAX_GROUPS = 100;
/** A process dump is most of it. */
const MAX_MESSAGE_CHARACTERS = 500_000;
/** A kill is repeated by the NodeManager, the AM and the client. Past this many, only repeats in a row are known. */
const REMEMBERED_CONTAINERS = 20_000;
/** YARN's text for a memory kill ends with exit code 143, and its status comes a little before or after. */
const SAME_MESSAGE_LINES = 12;

function keyOf(incident: Incident): string {
  if (incident.kind === "refusal") return [incident.resource, incident.asked, incident.maximum, incident.role].join();
  if (incident.kind !== "kill") return incident.kind;
  return [incident.limit, (incident.physical ?? incident.virtual)?.limitMb, incident.role].join();
}

/** Higher for a report with more to go on, and then for the larger use. */
function weightOf(incident: Incident): number {
  if (incident.kind !== "kill") return 0;
  const usedMb = incident[incident.limit]?.usedMb;
  return usedMb === undefined
    ? 0
    : (incident.processes.length > 0 ? 2 ** 40 : 1) + (incident.role ? 2 ** 39 : 0) + usedMb;
}

/** Gathers incidents in bounded memory, counting each container once. */
class Tally {
  readonly groups = new Map<string, IncidentGroup>();
  leftOut = 0;
  readonly #containers = new Map<string, Counted>();
  #last: (Counted & { line: number }) | undefined;

  add(incident: Incident, line: number, lastLine: number): void {
    const weight = weightOf(incident);
    const isEnding = incident.kind !== "refusal" && incident.kind !== "heap-full";
    const rank = incident.kind === "kill" ? weight : -1;
    const earlier = isEnding ? this.#earlierReport(incident, rank, line) : undefined;
    if (earlier && earlier.rank >= rank) return;
    if (earlier) this.#uncount(earlier.key);
    const key = keyOf(incident);
    const group = this.groups.get(key) ?? { incident, line, count: 0 };
    if (group.count === 0 && this.groups.size >= MAX_GROUPS) this.leftOut++;
    else this.groups.set(key, group);
    group.count++;
    if (weight > weightOf(group.incident)) Object.assign(group, { incident, line });
    if (!isEnding) return;
    this.#last = { key, rank, line: lastLine, container: incident.container };
    if (
      incident.container !== undefined &&
      (this.#containers.has(incident.container) || this.#containers.size < REMEMBERED_CONTAINERS)
    ) {
      this.#containers.set(incident.container, this.#last);
    }
  }

  /** Another report of the same ending: by the container's id or, where one of the two is bare, by being next to it. */
  #earlierReport({ container }: Incident, rank: number, line: number): Counted | undefined {
    const last = this.#last;
    const byId =
      container === undefined ? undefined : last?.container === container ? last : this.#containers.get(container);
    if (byId || last === undefined || line - last.line > SAME_MESSAGE_LINES) return byId;
    const differ = container !== undefined && last.container !== undefined;
    return !differ && (rank <= 0 || last.rank === 0) ? last : undefined;
  }

  #uncount(key: string): void {
    const group = this.groups.get(key);
    if (group && --group.count === 0) this.groups.delete(key);
  }
}

interface Counted {
  readonly key: string;
  readonly rank: number;
  readonly container?: string;
}

function countBreaks(text: string, from: number, to: number): number {
  let count = 0;
  const part = text.slice(from, to);
  for (let at = part.indexOf("\n"); at >= 0; at = part.indexOf("\n", at + 1)) count++;
  return count;
}

/** Searches text, not lines, since a pasted message may be wrapped and a log's line may have no end. */
export async function scanLog(chunks: AsyncIterable<string> | Iterable<string>): Promise<LogSummary> {
  const tally = new Tally();
  const signs = new RegExp(SIGNS);
  let [text, position, line] = ["", 0, 1];
  const moveTo = (index: number): void => {
    if (index <= position) return;
    line += countBreaks(text, position, index);
    position = index;
  };
  /** Stops short of a message that the next chunk may add to. */
  const search = (limit: number): void => {
    signs.lastIndex = position;
    for (let match = signs.exec(text); match !== null && match.index < limit; match = signs.exec(text)) {
      const { incident, end } = readIncident(text, match);
      moveTo(match.index);
      if (end > limit && text.length - match.index < MAX_MESSAGE_CHARACTERS) return;
      const firstLine = line;
      moveTo(end);
      if (incident) tally.add(incident, firstLine, line);
      signs.lastIndex = end;
    }
    moveTo(limit);
  };
  for await (const chunk of chunks) {
    text += chunk;
    search(text.length - CONTEXT_CHARACTERS);
    const dropped = Math.max(0, position - CONTEXT_CHARACTERS);
    text = text.slice(dropped);
    position -= dropped;
  }
  search(text.length);
  return {
    lines: text === "" || text.endsWith("\n") ? line - 1 : line,
    groups: [...tally.groups.values()],
    leftOut: tally.leftOut,
  };
}
