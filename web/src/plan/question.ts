// What the page and the planner's worker say to each other.

import type { ServerRefusal } from "../../../src/model/refusal.js";
import type { PlanPicture } from "../../../src/planner/report/page.js";
import type { PlanFile } from "../../../src/protocol/files/plan-file.js";

/** CPU is in thousandths of a core, and memory in MiB. With no zone, every zone is meant. */
export type Question =
  | { readonly goal: "balance"; readonly tolerancePercent?: number }
  | { readonly goal: "drain"; readonly servers: readonly string[] }
  | {
      readonly goal: "room";
      readonly zone?: string;
      readonly cpu: number;
      readonly memory: number;
      readonly units?: number;
    }
  | {
      readonly goal: "grow";
      readonly zone?: string;
      readonly tenant: string;
      readonly cpu?: number;
      readonly memory?: number;
      readonly units?: number;
    }
  | { readonly goal: "failover" }
  | { readonly goal: "move"; readonly unit: number };

export interface Preview extends PlanPicture {
  /** What applying it sends. Absent for a failover check. */
  readonly plan?: PlanFile;
}

export interface Destination extends ServerRefusal {
  readonly load: number;
  readonly loadAfter: number;
}

/** Where one unit could go. */
export interface Destinations {
  readonly unit: number;
  readonly from: string;
  readonly size: string;
  readonly average: number;
  readonly tolerancePercent: number;
  readonly destinations: readonly Destination[];
}

export interface Asked {
  /** What the root service exports. */
  readonly exported: unknown;
  readonly question: Question;
}

export type Reply =
  { readonly progress: string } | { readonly answer: Preview | Destinations } | { readonly error: string };
