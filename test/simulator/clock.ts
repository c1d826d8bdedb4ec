/** Fake time and seeded chance: all that makes one run differ from another. */
export class Clock {
  now = Date.UTC(2030, 0, 1);
  /** Latest first, so that the next step is popped. */
  private readonly agenda: { at: number; step: () => void }[] = [];

  constructor(private seed: number) {}

  random() {
    this.seed = (this.seed + 0x9e3779b9) | 0;
    let bits = Math.imul(this.seed ^ (this.seed >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  chance(probability: number) {
    return this.random() < probability;
  }

  between(min: number, max: number) {
    return min + Math.floor(this.random() * (max - min + 1));
  }

  pick<T>(items: readonly T[]) {
    return items[this.between(0, items.length - 1)]!;
  }

  after(delayMs: number, step: () => void) {
    const at = this.now + delayMs;
    let position = this.agenda.length;
    while (position > 0 && this.agenda[position - 1]!.at <= at) position -= 1;
    this.agenda.splice(position, 0, { at, step });
  }

  every(periodMs: number, step: () => void) {
    const repeat = () => {
      step();
      this.after(periodMs, repeat);
    };
    this.after(this.between(1, periodMs), repeat);
  }

  run(durationMs: number) {
    const end = this.now + durationMs;
    while ((this.agenda.at(-1)?.at ?? Number.POSITIVE_INFINITY) <= end) {
      const { at, step } = this.agenda.pop()!;
      this.now = at;
      step();
    }
    this.now = end;
  }
}
