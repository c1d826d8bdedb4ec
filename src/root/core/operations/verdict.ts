// What a step of an operation says each time that it is asked: that it waits, or what it has found.
import type { RootState } from "../state/state.js";
import type { OperationRecord, Subject, Topic, Wait } from "./record.js";

export interface Verdict extends Partial<Pick<OperationRecord, "result" | "problems" | "warnings" | "missed">> {
  /** While there is one, all else but `result` is ignored. */
  readonly wait?: Wait | undefined;
  /** The steps after it are left out. */
  readonly isLast?: boolean | undefined;
  /** For the steps after it. */
  readonly subject?: Partial<Subject>;
}

export type Step = (state: RootState, operation: OperationRecord) => Verdict;

export const REACHED: Verdict = {};

export function problem(text: string): Verdict {
  return { problems: [text] };
}

export function waitFor(what: string, ...on: Topic[]): Verdict {
  return { wait: { for: what, on } };
}

/**
 * Waits for one item at a time, since nothing can end before that one has. Items mostly settle in order, so it takes the
 * last: an operation on thousands of units is then woken a few times, and not by each.
 */
export function everyOne<Item>(items: readonly Item[], judge: (item: Item) => Verdict): Verdict {
  const found: (readonly string[])[] = [];
  for (let position = items.length - 1; position >= 0; position -= 1) {
    const verdict = judge(items[position] as Item);
    if (verdict.wait) return verdict;
    if (verdict.problems) found.push(verdict.problems);
  }
  return { problems: found.reverse().flat() };
}

/** All must be settled at one moment. */
export function together(...parts: (() => Verdict)[]): Verdict {
  return everyOne(parts, (part) => part());
}
