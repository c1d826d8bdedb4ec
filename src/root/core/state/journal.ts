import type { Change } from "../../../model/change.js";

export interface Edit {
  undo(): void;
  fault(): string | undefined;
  commit(): void;
}

/** Remembers each edit until it is committed, so that a refused command changes nothing and a dry run is free. */
export class Journal {
  private edits: Edit[] = [];
  private unsaved: Change[] = [];
  /** Where in `unsaved` each record is, by table and key. */
  private readonly positions = new Map<string, Map<string | number, number>>();

  add(edit: Edit): void {
    this.edits.push(edit);
  }

  get hasEdits(): boolean {
    return this.edits.length > 0;
  }

  get hasUnsaved(): boolean {
    return this.unsaved.length > 0;
  }

  /** Throws if the edits break an invariant, while they can still be rolled back. */
  commit(): void {
    if (!this.hasEdits) return;
    for (const edit of this.edits) {
      const fault = edit.fault();
      if (fault !== undefined) throw new Error(`a change was taken back, because it broke an invariant: ${fault}`);
    }
    for (const edit of this.edits) edit.commit();
    this.edits = [];
  }

  rollBack(kept: number = 0): void {
    for (const edit of this.edits.splice(kept).reverse()) edit.undo();
  }

  /** If the work throws, its own edits are taken back, and those before it stay. */
  attempt<Result>(work: () => Result): Result {
    const kept = this.edits.length;
    try {
      return work();
    } catch (error) {
      this.rollBack(kept);
      throw error;
    }
  }

  /** A record that changes many times between two saves is saved once. */
  markUnsaved(table: string, key: string | number, value: unknown): void {
    let positions = this.positions.get(table);
    if (!positions) {
      positions = new Map();
      this.positions.set(table, positions);
    }
    const position = positions.get(key) ?? this.unsaved.length;
    positions.set(key, position);
    this.unsaved[position] = { table, key: String(key), value };
  }

  takeChanges(): Change[] {
    const changes = this.unsaved;
    this.unsaved = [];
    if (changes.length > 0) this.positions.clear();
    return changes;
  }
}
