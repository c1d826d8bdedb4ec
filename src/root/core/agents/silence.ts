// Orders are stored whether or not their agents can hear them, so a command's answer says which cannot.

import { groupBy, unique } from "remeda";
import { counted } from "../../../model/text.js";
import type { ServerRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";

const SERVERS_NAMED = 3;

/** Why a server takes no orders. */
export function silenceOf({ liveness }: ServerRecord): string {
  return liveness === "upgrading" ? "waiting for its upgrade" : "silent";
}

export function silenceWarnings(state: RootState, addresses: readonly string[]): string[] {
  const servers = unique(addresses).flatMap((address) => state.servers.find(address) ?? []);
  const groups = groupBy(servers, (server) => (server.silentSince === undefined ? undefined : silenceOf(server)));
  return Object.entries(groups).map(([why, silent]) => {
    const named = silent.slice(0, SERVERS_NAMED).map(({ address }) => address);
    const more = silent.length > SERVERS_NAMED ? ` and ${counted(silent.length - SERVERS_NAMED, "other server")}` : "";
    const [are, agents] = silent.length === 1 ? ["is", "its agent returns"] : ["are", "their agents return"];
    return `${named.join(", ")}${more} ${are} ${why}, so nothing changes there until ${agents}`;
  });
}
