/** One way in which the agents' word differs from the store. */
export interface Finding {
  readonly message: string;
  readonly tenant?: string | undefined;
  readonly unit?: number | undefined;
  readonly server?: string | undefined;
  /** True when it stops a process or leaves a doubt, so that a recovery does not end by itself. */
  readonly needsOperator?: boolean | undefined;
}

export type Note = (finding: Finding) => void;
