// What the root service leaves with each agent. The agent only keeps it, and hands it back to a root service whose
// store has gone back in time, which then makes its records true again.
import type { Resources } from "./resources.js";

/** The point in the store's history at which orders were made. */
export interface Provenance {
  /** Random for each epoch, because a restored store may count the same epochs again. */
  readonly reign: string;
  readonly saves: number;
}

export interface Memo extends Provenance {
  /** The last id that was given, by kind. */
  readonly counters: Readonly<Record<string, number>>;
  readonly parameters: Readonly<Record<string, string>>;
  readonly server: { readonly id: number; readonly drained: boolean; readonly maintenance: boolean };
  readonly units: readonly UnitMemo[];
  /** The room that each copy which is to be discarded still takes. */
  readonly leftovers: readonly { readonly unitId: number; readonly tenant: string; readonly size: Resources }[];
}

interface Named {
  readonly id: number;
  readonly name: string;
  readonly modifiedAt: number;
}

/** What a unit's order does not say of it. A unit without a service has no order, and only this. */
export interface UnitMemo {
  readonly id: number;
  readonly createdAt: number;
  readonly generation: number;
  readonly home: string;
  readonly index: number;
  readonly created: boolean;
  readonly stopped: boolean;
  readonly pinned: boolean;
  readonly gatewayPort?: number | undefined;
  readonly serviceId?: number | undefined;
  readonly restarts?: number | undefined;
  readonly pool: Named;
  readonly config: Named & { readonly size: Resources; readonly implicit: boolean };
  readonly tenant?: TenantMemo | undefined;
}

export interface TenantMemo extends Named {
  readonly serviceId?: number | undefined;
  readonly user?: string | undefined;
  readonly parameters: Readonly<Record<string, string>>;
  readonly pinned: boolean;
  readonly runsOn?: readonly string[] | undefined;
  readonly restarts: number;
}
