import type { Change } from "../../../model/change.js";
import { Tables } from "../state/tables.js";

/** A backup's records, marked so that the root service which loads them first hears its agents. */
export function markRestored(records: readonly Change[]): Change[] {
  const tables = new Tables();
  tables.load(records);
  tables.cluster.update("cluster", {
    recovery: { cause: "restored", lastDoubtfulToken: tables.counters.find("token")?.last },
  });
  return tables.dump();
}
