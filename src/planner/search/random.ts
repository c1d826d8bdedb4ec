/** Mixes a 32-bit value into a hash. */
export function mix(hash: number, value: number): number {
  const spread = Math.imul(hash ^ (hash >>> 15) ^ Math.imul(value, 0x9e3779b1), 0x85ebca6b);
  return (Math.imul(spread ^ (spread >>> 13), 0xc2b2ae35) + 0x27d4eb2f) | 0;
}

const NOISE_LEVELS = 1024;
/** Rounded to single precision, so that no machine's last digit of a logarithm can change a plan. */
const EXPONENTIAL = Float64Array.from({ length: NOISE_LEVELS }, (_, level) =>
  Math.fround(-Math.log((level + 0.5) / NOISE_LEVELS)),
);

/** A xorshift generator with a fixed seed: the same draws on every run and machine. */
export class Random {
  private readonly state = Int32Array.of(0x2545f491);

  /** A whole number from 0 up to `limit`, which is left out. */
  below(limit: number): number {
    let state = this.state[0]!;
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    this.state[0] = state;
    return ((state >>> 1) * limit * 2 ** -31) | 0;
  }

  /** Exponentially distributed, with a mean of 1. */
  noise(): number {
    return EXPONENTIAL[this.below(NOISE_LEVELS)]!;
  }
}
