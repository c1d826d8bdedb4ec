import { createHash } from "node:crypto";

/** The same seed gives the same draws. */
export class Random {
  private draws = 0;

  constructor(private readonly seed: number) {}

  below(limit: number): number {
    return (
      createHash("sha256")
        .update(`${this.seed} ${this.draws++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)] as Item;
  }
}
