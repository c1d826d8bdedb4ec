import type { Finding } from "../../../warden/conf/finding.js";

/** A finding before its fix has been made to agree with all the others. */
export interface Problem extends Omit<Finding, "fix"> {
  /** With the code, it identifies the problem from one configuration to the next. */
  readonly subject: string;
  /** Another way out, or the only one where there are no changes. */
  readonly advice?: string;
  /** What the input lacks, without which the answer may be no. It follows "not known:". */
  readonly lacks?: string;
  /** It is about room that could be used. Another fix can end it by taking the room away, which is no cure. */
  readonly gain?: boolean;
}

export function floorTo(value: number, step: number): number {
  return Math.floor(value / step) * step;
}

/** The heap that Hadoop 3 would derive, which is also the usual advice. */
export function advisedHeapMb(containerMb: number): number {
  return Math.ceil((containerMb * 4) / 5);
}
