/** What a container ran, where the log tells. */
export type Role =
  "am" | "map" | "reduce" | "task" | "spark-executor" | "spark-driver" | "spark-am" | "tez-am" | "tez-task";

/** One row of a kill's process dump. */
export interface DumpedProcess {
  readonly pid: number;
  readonly name: string;
  readonly residentMb: number;
  readonly virtualMb: number;
  readonly heapMb?: number;
}

export interface Usage {
  readonly usedMb: number;
  readonly limitMb: number;
}

export interface Kill {
  readonly kind: "kill";
  readonly limit: "physical" | "virtual";
  readonly physical?: Usage;
  readonly virtual?: Usage;
  readonly role?: Role;
  readonly processes: readonly DumpedProcess[];
}

export interface Refusal {
  readonly kind: "refusal";
  readonly resource: "memory" | "vcores";
  readonly asked: number;
  readonly maximum: number;
  /** The setting, where the message shows that the largest node has lowered it. */
  readonly configured?: number;
  readonly role?: Role;
}

/** A container's ending that shows no figures. */
export interface Symptom {
  readonly kind: "sigterm" | "sigkill" | "heap-full";
}

export type Incident = (Kill | Refusal | Symptom) & { readonly container?: string };

/** Incidents that call for the same advice. */
export interface IncidentGroup {
  /** The one that shows most. */
  incident: Incident;
  line: number;
  count: number;
}
