export interface Index<Group, Row> {
  get(group: Group): Row[];
  first(group: Group): Row | undefined;
  count(group: Group): number;
  /** Those that have a row. */
  groups(): Group[];
  readonly groupCount: number;
}

/** Rows stay in the order in which they joined their group. */
export class RowIndex<Group, Key, Row> implements Index<Group, Row> {
  /** Most groups have one row, and a map for each would take more memory than the row. */
  private readonly members = new Map<Group, Row | Map<Key, Row>>();

  constructor(
    private readonly groupsOf: (row: Row) => readonly (Group | undefined)[],
    private readonly keyOf: (row: Row) => Key,
  ) {}

  get(group: Group): Row[] {
    const held = this.members.get(group);
    if (held === undefined) return [];
    return held instanceof Map ? [...held.values()] : [held];
  }

  first(group: Group): Row | undefined {
    const held = this.members.get(group);
    return held instanceof Map ? held.values().next().value : held;
  }

  count(group: Group): number {
    const held = this.members.get(group);
    return held instanceof Map ? held.size : Number(held !== undefined);
  }

  groups(): Group[] {
    return [...this.members.keys()];
  }

  get groupCount(): number {
    return this.members.size;
  }

  follow(key: Key, before: Row | undefined, after: Row | undefined): void {
    const joined = after === undefined ? [] : this.groupsOf(after);
    if (before !== undefined)
      for (const group of this.groupsOf(before))
        if (group !== undefined && !joined.includes(group)) this.leave(group, key);
    if (after !== undefined) for (const group of joined) if (group !== undefined) this.join(group, key, after);
  }

  private leave(group: Group, key: Key): void {
    const held = this.members.get(group);
    if (held instanceof Map) held.delete(key);
    if (!(held instanceof Map) || held.size === 0) this.members.delete(group);
  }

  private join(group: Group, key: Key, row: Row): void {
    const held = this.members.get(group);
    if (held instanceof Map) held.set(key, row);
    else if (held === undefined || this.keyOf(held) === key) this.members.set(group, row);
    else this.members.set(group, new Map<Key, Row>().set(this.keyOf(held), held).set(key, row));
  }
}
