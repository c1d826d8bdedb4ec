import type { ClusterUnit } from "../../../model/cluster.js";
import type { ServerBook } from "../../../planner/rules/fit.js";
import type { ZoneIndex } from "../../../planner/rules/zone-index.js";

/** A book of what the records declare. Disk that agents measure is not in it, so it outlasts their heartbeats. */
export interface DeclaredBook extends ServerBook {
  /** Those on the server, or on their way to or from it. */
  readonly units: readonly ClusterUnit[];
}

/** What ledger.ts has worked out from the records. consequences.ts says when each part is to be forgotten. */
export class BookCache {
  readonly units = new Map<number, ClusterUnit>();
  readonly servers = new Map<string, DeclaredBook>();
  /** `stale` has the servers whose books have changed since the index saw them. */
  readonly zones = new Map<string, { readonly index: ZoneIndex; readonly stale: Set<string> }>();

  forgetServer(address: string): void {
    const book = this.servers.get(address);
    if (!book) return;
    this.servers.delete(address);
    this.zones.get(book.server.zone)?.stale.add(address);
  }
}
