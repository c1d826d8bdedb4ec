// Orders are stored whether or not their agents can hear them, so a command's answer says which cannot.
import { unique } from "remeda";
import { counted } from "../../../model/text.js";
import type { RootState } from "../state/state.js";

const SERVERS_NAMED = 3;

export function silenceWarnings(state: RootState, addresses: readonly string[]): string[] {
  const silent = unique(addresses).filter((address) => state.servers.find(address)?.silentSince !== undefined);
  if (silent.length === 0) return [];
  const more = silent.length > SERVERS_NAMED ? ` and ${counted(silent.length - SERVERS_NAMED, "other server")}` : "";
  const [are, agents] = silent.length === 1 ? ["is", "its agent returns"] : ["are", "their agents return"];
  return [
    `${silent.slice(0, SERVERS_NAMED).join(", ")}${more} ${are} silent, so nothing changes there until ${agents}`,
  ];
}
