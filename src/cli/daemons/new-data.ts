import type { Client } from "../../client/client.js";
import type { History } from "../live/outcome.js";
import { type Settled, settledUnits } from "../live/settling.js";
import { followCluster } from "../live/watching.js";

/** Waits until a unit has been given other data, and runs on it unless it is meant to be stopped. */
export async function settledOnNewData(
  client: Client,
  history: History,
  id: number,
): Promise<Settled & { hasIt: boolean }> {
  const { units, problems } = await followCluster(client, (status) => {
    const isHeld = status.units.some((unit) => unit.id === id && unit.heldBy !== undefined);
    return settledUnits(status, [id], isHeld ? "stopped" : "running");
  });
  const failures = await history.messages("restore_failed", ({ unit }) => unit === id);
  const hasIt = failures.length === 0 && units.some(({ silentSince }) => silentSince === undefined);
  return { units, hasIt, problems: [...failures, ...problems] };
}
