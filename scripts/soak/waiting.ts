import { setTimeout as sleep } from "node:timers/promises";

/** Only a cluster that is stuck takes this long. */
export const PATIENCE_MS = 300_000;
const interruption = new AbortController();

/** Makes every wait fail, so that the run unwinds and cleans up. */
export function interrupt(): void {
  interruption.abort(new Error("interrupted"));
}

export function pause(durationMs: number): Promise<void> {
  return sleep(durationMs, undefined, { signal: interruption.signal });
}

/** Gives the first answer that is not false or missing. An error counts as no answer: parties are killed all the time. */
export async function until<Value>(
  what: string,
  look: () => Value | Promise<Value>,
): Promise<Exclude<Value, false | undefined>> {
  const deadline = Date.now() + PATIENCE_MS;
  let lastError = "";
  while (Date.now() < deadline) {
    try {
      const value = await look();
      if (value !== false && value !== undefined) return value as Exclude<Value, false | undefined>;
    } catch (error) {
      lastError = ` (${error})`;
    }
    await pause(50);
  }
  throw new Error(`gave up waiting until ${what}${lastError}`);
}
