import { ASIDES, Background } from "./background.js";
import { CONTEXT_CHARACTERS, Message } from "./message.js";
import type { Scene } from "./rule.js";
import { RULES } from "./rules/index.js";
import { type Incident, Tally } from "./tally.js";

export interface IncidentGroup {
  readonly incident: Incident;
  readonly count: number;
  readonly scene: Scene;
}

export interface LogSummary {
  readonly lines: number;
  readonly groups: readonly IncidentGroup[];
  /** Incidents of further kinds, past the limit on groups. */
  readonly leftOut: number;
}

/** A process dump is most of it. */
const MAX_MESSAGE_CHARACTERS = 500_000;
/** A reading looks back only this far into the incident before it, so that a dense log is not read many times over. */
const OVERLAP_CHARACTERS = 300;
/** The NodeManager's routine usage lines are passed over, with their figures. */
const ROUTINE = "usage of ProcessTree[^\\n]{0,300}";

/** Spaces inside a class of characters stay as they are. */
function wrappable({ source }: RegExp): string {
  return source.replace(/\\.|\[(?:\\.|[^\]])*\]| /g, (part) => (part === " " ? "\\s{1,40}" : part));
}

const ROWS = [...RULES, ...ASIDES].map((row) => ({ row, sign: new RegExp(wrappable(row.sign), "y") }));
const SIGNS = [`(${ROUTINE})`, ...ROWS.map(({ sign }) => sign.source)].join("|");

function countBreaks(text: string, from: number, to: number): number {
  let count = 0;
  const part = text.slice(from, to);
  for (let at = part.indexOf("\n"); at >= 0; at = part.indexOf("\n", at + 1)) count++;
  return count;
}

/** Searches text, not lines, since a pasted message may be wrapped and a log's line may have no end. */
class Scanner {
  private readonly tally = new Tally();
  private readonly background = new Background();
  private readonly signs = new RegExp(SIGNS, "g");
  private text = "";
  private position = 0;
  private line = 1;
  private incidentEnd = 0;

  push(chunk: string): void {
    this.text += chunk;
    this.search(this.text.length - CONTEXT_CHARACTERS);
    const dropped = Math.max(0, this.position - CONTEXT_CHARACTERS);
    this.text = this.text.slice(dropped);
    this.position -= dropped;
    this.incidentEnd -= dropped;
  }

  finish(): LogSummary {
    this.search(this.text.length);
    this.tally.finish();
    return {
      lines: this.text === "" || this.text.endsWith("\n") ? this.line - 1 : this.line,
      groups: [...this.tally.groups.values()].map(({ incident, count, application }) => ({
        incident,
        count,
        scene: this.background.sceneOf(incident.roles, application),
      })),
      leftOut: this.tally.leftOut,
    };
  }

  private moveTo(index: number): void {
    if (index <= this.position) return;
    this.line += countBreaks(this.text, this.position, index);
    this.position = index;
  }

  private search(limit: number): void {
    for (;;) {
      this.signs.lastIndex = this.position;
      const match = this.signs.exec(this.text);
      if (match === null || match.index >= limit) break;
      this.moveTo(match.index);
      if (match[1] === undefined && !this.read(limit)) return;
      // Another sign may begin inside one that led to nothing.
      if (this.position === match.index) this.moveTo(match.index + (match[1]?.length ?? 1));
    }
    this.moveTo(limit);
  }

  /** Takes the first row that holds here. Returns false short of a message that the next chunk may add to. */
  private read(limit: number): boolean {
    const [text, index] = [this.text, this.position];
    const floor = Math.max(0, index - CONTEXT_CHARACTERS, this.incidentEnd - OVERLAP_CHARACTERS);
    for (const { row, sign } of ROWS) {
      sign.lastIndex = index;
      if (!sign.test(text)) continue;
      const message = new Message(text, index, text.slice(index, sign.lastIndex), floor, this.background.section);
      if ("news" in row) {
        const { reached, application } = this.background.add(row, message);
        for (const stage of reached ?? []) this.tally.reach(stage, application);
        return true;
      }
      const reading = row.read(message);
      if (reading === undefined) continue;
      const end = Math.max(message.signEnd, reading.end ?? 0);
      if (end > limit && limit < text.length && text.length - index < MAX_MESSAGE_CHARACTERS) return false;
      const line = this.line;
      this.moveTo(end);
      this.incidentEnd = end;
      this.background.note(reading.application);
      const roles = this.background.narrowed(reading.roles, reading.application);
      this.tally.add({ ...reading, roles, rule: row, line }, this.line);
      return true;
    }
    return true;
  }
}

export async function scanLog(chunks: AsyncIterable<string> | Iterable<string>): Promise<LogSummary> {
  const scanner = new Scanner();
  for await (const chunk of chunks) scanner.push(chunk);
  return scanner.finish();
}
