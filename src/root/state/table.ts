import type { Change } from "../../model/change.js";

type Key = string | number;
type Watcher<Row> = (before: Row | undefined, after: Row | undefined) => void;

interface Edit {
  undo(): void;
  commit(): Change;
}

/** Remembers each edit until it is committed, so that a refused command changes nothing and a dry run is free. */
export class Journal {
  private edits: Edit[] = [];
  private unsaved = new Map<string, Change>();

  add(edit: Edit): void {
    this.edits.push(edit);
  }

  get hasEdits(): boolean {
    return this.edits.length > 0;
  }

  commit(): void {
    for (const edit of this.edits) {
      const change = edit.commit();
      this.unsaved.set(`${change.table}/${change.key}`, change);
    }
    this.edits = [];
  }

  rollBack(): void {
    for (const edit of this.edits.reverse()) edit.undo();
    this.edits = [];
  }

  takeChanges(): Change[] {
    const changes = [...this.unsaved.values()];
    this.unsaved.clear();
    return changes;
  }
}

export interface Index<Group, Row> {
  get(group: Group): Row[];
  first(group: Group): Row | undefined;
  count(group: Group): number;
  /** Those that have a row. */
  groups(): Group[];
}

/** Immutable records by key, with indexes that follow every edit. */
export class Table<RowKey extends Key, Row> {
  private readonly rows = new Map<RowKey, Row>();
  private readonly editWatchers: Watcher<Row>[] = [];
  private readonly commitWatchers: Watcher<Row>[] = [];

  constructor(
    readonly name: string,
    private readonly keyOf: (row: Row) => RowKey,
    private readonly journal: Journal,
  ) {}

  get size(): number {
    return this.rows.size;
  }

  find(key: RowKey | undefined): Row | undefined {
    return key === undefined ? undefined : this.rows.get(key);
  }

  /** For a key that another record holds, and that must therefore exist. */
  get(key: RowKey): Row {
    const row = this.rows.get(key);
    if (row === undefined) throw new Error(`${this.name} has no record ${key}`);
    return row;
  }

  values(): IterableIterator<Row> {
    return this.rows.values();
  }

  keys(): RowKey[] {
    return [...this.rows.keys()];
  }

  all(): Row[] {
    return [...this.rows.values()];
  }

  put(row: Row): Row {
    this.edit(this.keyOf(row), row);
    return row;
  }

  update(key: RowKey, patch: Partial<Row>): Row {
    return this.put({ ...this.get(key), ...patch });
  }

  delete(key: RowKey): void {
    if (this.rows.has(key)) this.edit(key, undefined);
  }

  /** Takes in a stored record. */
  load(value: unknown): void {
    this.set(this.keyOf(value as Row), value as Row);
  }

  dump(): Change[] {
    return Array.from(this.rows, ([key, value]) => ({ table: this.name, key: String(key), value }));
  }

  /** Called at once for each edit, and again if it is undone. */
  onEdit(watcher: Watcher<Row>): void {
    this.editWatchers.push(watcher);
  }

  /** Called only for edits that last. */
  onCommit(watcher: Watcher<Row>): void {
    this.commitWatchers.push(watcher);
  }

  /** Rows stay in the order in which they joined their group. */
  index<Group>(groupsOf: (row: Row) => readonly (Group | undefined)[]): Index<Group, Row> {
    const groups = new Map<Group | undefined, Map<RowKey, Row>>();
    this.onEdit((before, after) => {
      const joined = after === undefined ? [] : groupsOf(after);
      for (const group of before === undefined ? [] : groupsOf(before)) {
        if (before === undefined || joined.includes(group)) continue;
        const members = groups.get(group);
        members?.delete(this.keyOf(before));
        if (members?.size === 0) groups.delete(group);
      }
      for (const group of joined) {
        if (after === undefined || group === undefined) continue;
        groups.set(group, (groups.get(group) ?? new Map()).set(this.keyOf(after), after));
      }
    });
    return {
      get: (group) => [...(groups.get(group)?.values() ?? [])],
      first: (group) => groups.get(group)?.values().next().value,
      count: (group) => groups.get(group)?.size ?? 0,
      groups: () => [...groups.keys()].filter((group) => group !== undefined),
    };
  }

  private edit(key: RowKey, after: Row | undefined): void {
    const before = this.rows.get(key);
    this.set(key, after);
    this.journal.add({
      undo: () => this.set(key, before),
      commit: () => {
        for (const watcher of this.commitWatchers) watcher(before, after);
        return { table: this.name, key: String(key), value: after };
      },
    });
  }

  private set(key: RowKey, after: Row | undefined): void {
    const before = this.rows.get(key);
    if (after === undefined) this.rows.delete(key);
    else this.rows.set(key, after);
    for (const watcher of this.editWatchers) watcher(before, after);
  }
}
