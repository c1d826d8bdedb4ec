// Saved orders name their own format, and are upgraded as they are read. That needs no write, so it is safe against a
// crash and works on a full disk. A step stays as it was released, so it imports none of today's code.

import { FORMAT_VERSION } from "../../../model/format.js";
import { giveIdentities } from "./identities.js";
import { gatherSettings } from "./settings.js";

/** By the format that they lead to. Each edits the contents of orders.json, and has its own description of them. */
const STEPS: Record<number, readonly ((saved: never) => void)[]> = {
  2: [giveIdentities, gatherSettings],
};

/** Throws if the file is not what its format says. */
export function upgradeSavedOrders({ format = 1, ...saved }: { format?: number }): unknown {
  for (let next = format + 1; next <= FORMAT_VERSION; next++)
    for (const step of STEPS[next] ?? []) step(saved as never);
  return saved;
}
