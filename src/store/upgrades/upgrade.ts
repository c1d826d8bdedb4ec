// Brings records of an earlier format up to date. A step stays as it was released, so it imports none of today's code.

import type { Change } from "../../model/change.js";
import { FORMAT_VERSION } from "../../model/format.js";
import type { RootIdentity } from "../../model/roots.js";
import type { Claim, Store } from "../store.js";
import { sayWhoIsApart } from "./format-2/apartness.js";
import { recordCopies } from "./format-2/copies.js";
import { gatherSettings } from "./format-2/settings.js";
import { StoredTables } from "./tables.js";

/** By the format that they lead to. */
const STEPS: Record<number, readonly ((tables: StoredTables) => void)[]> = {
  2: [sayWhoIsApart, gatherSettings, recordCopies],
};

export function upgradeRecords(records: readonly Change[], format: number): StoredTables {
  const tables = new StoredTables(records);
  for (let next = format + 1; next <= FORMAT_VERSION; next++) for (const step of STEPS[next] ?? []) step(tables);
  return tables;
}

/** One commit changes the records and the format's number, so a crash leaves the store wholly old or wholly new. */
export async function claimUpgraded(store: Store, candidate?: RootIdentity): Promise<Claim> {
  const claim = await store.claim(candidate);
  if (claim.format === FORMAT_VERSION) return claim;
  const tables = upgradeRecords(claim.records, claim.format);
  await store.commit(claim.epoch, tables.changes());
  return { ...claim, records: tables.records() };
}
