import type { HostAndPort } from "../../model/address.js";
import type { RootState } from "../../root/core/state/state.js";
import { SqlError } from "../errors.js";
import type { Column, SqlType } from "../results.js";
import type { ViewCell } from "../select/contract.js";

export interface RootIdentity {
  /** Where the root service's API listens. */
  readonly api: HostAndPort;
  readonly sqlPort: number;
}

/** A view at one moment. Records are immutable, so its rows can be made later, a batch at a time. */
export interface Contents {
  readonly view: string;
  readonly version: string;
  readonly columns: readonly Column[];
  readonly rowCount: number;
  rows(from: number, to: number): ViewCell[][];
}

export interface View {
  readonly name: string;
  readonly columns: readonly Column[];
  /** Nothing, if the view is still as it was at that version. With `tenantId`, that tenant's rows alone. */
  contentsSince(
    version: string | undefined,
    state: RootState,
    identity: RootIdentity,
    tenantId?: number,
  ): Contents | undefined;
}

export type Columns<Subject> = Record<string, readonly [SqlType, (subject: Subject) => ViewCell | undefined]>;
type Watched = { onEdit(watcher: () => void): void };

export interface Definition<Subject> {
  readonly reads: (state: RootState) => readonly Watched[];
  /** Sums up the measurements that it shows, which are in no table. */
  readonly measured?: (state: RootState) => string;
  readonly subjects: (state: RootState, identity: RootIdentity) => readonly Subject[];
}

const lastEdits = new WeakMap<Watched, number>();
let edits = 0;

function lastEditOf(table: Watched): number {
  if (!lastEdits.has(table)) {
    lastEdits.set(table, ++edits);
    table.onEdit(() => lastEdits.set(table, ++edits));
  }
  return lastEdits.get(table) ?? 0;
}

function headingsOf<Subject>(columns: Columns<Subject>): Column[] {
  return Object.entries(columns).map(([name, [type]]) => ({ name, type }));
}

export function contentsOf<Subject>(view: string, subjects: readonly Subject[], columns: Columns<Subject>): Contents {
  const readers = Object.values(columns).map(([, read]) => read);
  return {
    view,
    version: "",
    columns: headingsOf(columns),
    rowCount: subjects.length,
    rows: (from, to) => subjects.slice(from, to).map((subject) => readers.map((read) => read(subject) ?? null)),
  };
}

export function defineView<Subject>(name: string, definition: Definition<Subject>, columns: Columns<Subject>): View {
  return {
    name,
    columns: headingsOf(columns),
    contentsSince(known, state, identity, tenantId): Contents | undefined {
      const ownerOf = columns.TENANT_ID?.[1];
      if (tenantId !== undefined && !ownerOf)
        throw new SqlError("viewDenied", `a tenant token may not read ${name}, which is about the whole cluster`);
      const version = `${definition.reads(state).map(lastEditOf)} ${definition.measured?.(state)} ${tenantId}`;
      if (version === known) return undefined;
      const subjects = definition.subjects(state, identity);
      const shown = tenantId === undefined ? subjects : subjects.filter((subject) => ownerOf?.(subject) === tenantId);
      return { ...contentsOf(name, shown, columns), version };
    },
  };
}
