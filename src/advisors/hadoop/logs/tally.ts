import { copied } from "./message.js";
import { narrowed, type Roles } from "./roles.js";
import type { Reading, Rule, Stage } from "./rule.js";

export interface Incident extends Reading {
  readonly rule: Rule;
  readonly line: number;
  /** For a wait: the job went on afterwards. */
  readonly over?: boolean;
}

/** Incidents that call for the same advice. */
export interface Group {
  /** The one that shows most. */
  incident: Incident;
  count: number;
  /** Absent unless they all belong to one. */
  application?: string;
}

interface Ending {
  readonly key: string;
  /** For a report of no weight, its exit code. */
  readonly code: unknown;
  readonly weight: number;
  readonly roles: Roles;
  readonly container?: string;
  readonly lastLine: number;
}

const MAX_GROUPS = 100;
const MAX_WAITS = 1000;
/** An ending is repeated by the NodeManager, the AM and the client. Past this many, only repeats in a row are known. */
const REMEMBERED_CONTAINERS = 20_000;
/** YARN's text for an ending gives its code several times, with a short stack trace between. */
const SAME_MESSAGE_LINES = 24;
/** A report of this weight or more has figures of its own, so it never repeats the one before unless the ids agree. */
export const FIGURES_WEIGHT = 10;

function kept(incident: Incident): Incident {
  const { container, application } = incident;
  return { ...incident, container: container && copied(container), application: application && copied(application) };
}

/** Gathers incidents in bounded memory, counting each container's ending and each job's wait once. */
export class Tally {
  readonly groups = new Map<string, Group>();
  leftOut = 0;
  private readonly rules = new Map<Rule, number>();
  private readonly endings = new Map<string, Ending>();
  private readonly waits = new Map<string, Incident>();
  private last: Ending | undefined;

  add(incident: Incident, lastLine: number): void {
    const { reports } = incident.rule;
    if (reports === undefined) this.count(incident);
    else if (reports === "ending") this.addEnding(incident, lastLine);
    else this.addWait(incident, `${reports} ${incident.application ?? ""}`);
  }

  /** A wait that names no application is taken to be this one's. */
  reach(stage: Stage, application: string | undefined): void {
    for (const key of this.waits.size === 0 ? [] : [`${stage} ${application}`, `${stage} `]) {
      const wait = this.waits.get(key);
      if (wait?.weight) this.count({ ...wait, over: true });
      this.waits.delete(key);
    }
  }

  finish(): void {
    for (const wait of this.waits.values()) this.count(wait);
  }

  private addWait(incident: Incident, key: string): void {
    const earlier = this.waits.get(key);
    if (earlier === undefined && this.waits.size >= MAX_WAITS) this.count(incident);
    else if (earlier === undefined || (incident.weight ?? 0) > (earlier.weight ?? 0))
      this.waits.set(copied(key), kept(incident));
  }

  private addEnding(incident: Incident, lastLine: number): void {
    const weight = incident.weight ?? 0;
    const earlier = this.earlierReport(incident);
    const container = earlier?.container ?? (incident.container && copied(incident.container));
    if (earlier && earlier.weight >= weight) this.last = { ...earlier, container, lastLine };
    else {
      if (earlier) this.uncount(earlier.key);
      const roles = narrowed(incident.roles, earlier?.roles);
      const code = weight === 0 ? incident.facts : undefined;
      this.last = { key: this.count({ ...incident, roles, container }), code, weight, roles, container, lastLine };
    }
    if (container !== undefined && (this.endings.has(container) || this.endings.size < REMEMBERED_CONTAINERS))
      this.endings.set(container, this.last);
  }

  /** Another report of the same ending: by the container's id or, where one of the two is bare, by being next to it. */
  private earlierReport({ container, line, facts, weight = 0 }: Incident): Ending | undefined {
    const last = this.last;
    const byId =
      container === undefined ? undefined : last?.container === container ? last : this.endings.get(container);
    if (byId || last === undefined || line - last.lastLine > SAME_MESSAGE_LINES) return byId;
    if (container !== undefined && last.container !== undefined) return undefined;
    if (weight >= FIGURES_WEIGHT) return last.weight < FIGURES_WEIGHT ? last : undefined;
    return weight > 0 || last.weight > 0 || facts === last.code ? last : undefined;
  }

  private count(incident: Incident): string {
    const { rule, likeness, facts, roles, over, application } = incident;
    if (!this.rules.has(rule)) this.rules.set(rule, this.rules.size);
    const key = [this.rules.get(rule), likeness ?? JSON.stringify(facts), roles, over].join();
    const group = this.groups.get(key);
    if (group === undefined) {
      const first = kept(incident);
      if (this.groups.size >= MAX_GROUPS) this.leftOut++;
      else this.groups.set(key, { incident: first, count: 1, application: first.application });
      return key;
    }
    group.count++;
    if (group.application !== application) group.application = undefined;
    if ((incident.weight ?? 0) > (group.incident.weight ?? 0)) group.incident = kept(incident);
    return key;
  }

  private uncount(key: string): void {
    const group = this.groups.get(key);
    if (group && --group.count === 0) this.groups.delete(key);
  }
}
