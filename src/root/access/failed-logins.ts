import { setTimeout as sleep } from "node:timers/promises";
import { RateLimiterMemory, type RateLimiterRes } from "rate-limiter-flexible";
import type { TokenRecord } from "../core/tokens/token-record.js";
import { Denied } from "./denied.js";

const FAILURES_PER_MINUTE = 100;
const GUESSES_PER_SECOND = 10;

/**
 * Bounds guessing from each address without locking out those who share it. A long token cannot be guessed, so it always
 * passes at once. Past the limit, a short one takes turns with the wrong ones, and no answer tells them apart sooner.
 */
export class FailedLogins {
  private readonly failures = new RateLimiterMemory({ points: FAILURES_PER_MINUTE, duration: 60 });
  private readonly guesses = new RateLimiterMemory({ points: GUESSES_PER_SECOND, duration: 1 });

  /** `found` is the token that the attempt matched, if any. Rejects if it is to be turned away for the limit. */
  async judge(address: string, found: TokenRecord | undefined): Promise<void> {
    if (found && !found.guessable) return;
    const tally = await (found ? this.failures.get(address) : this.failures.penalty(address));
    if ((tally?.consumedPoints ?? 0) <= FAILURES_PER_MINUTE) return;
    if ((await this.takeTurn(address)) && found) return;
    throw new Denied(
      "too_many_failures",
      `too many wrong tokens have come from ${address}; check yours, and try again`,
    );
  }

  private takeTurn(address: string): Promise<boolean> {
    return this.guesses
      .consume(address)
      .catch(({ msBeforeNext }: RateLimiterRes) => sleep(msBeforeNext + 10).then(() => this.guesses.consume(address)))
      .then(Boolean, () => false);
  }
}
