import { Refused } from "../../../model/refused.js";
import { servedByAnother } from "../agents/join.js";
import { recoveryOf } from "../recovery/hearing.js";
import { isHeard } from "../state/look-up.js";
import type { RootState } from "../state/state.js";
import type { TokenRecord, Verifiers } from "./token-record.js";
import { putToken } from "./tokens.js";

/** No route shows a folder's id, so knowing it proves that an agent has that server's disk. */
export interface AgentIdentity {
  readonly address: string;
  readonly folderId: string;
}

function checkAdmission(state: RootState, inviter: TokenRecord, { address, folderId }: AgentIdentity): void {
  if ((inviter.server ?? address) !== address)
    throw new Refused("not_allowed", `the join token ${inviter.name} is for ${inviter.server}, not for ${address}`);
  const server = state.servers.find(address);
  if (!server || server.folderId === folderId) return;
  if (inviter.scope !== "admin" && inviter.server === undefined) {
    const cure = `if its disk was replaced, join with a token from \`ballast token create NAME --server ${address}\``;
    throw new Refused("not_allowed", `${address} has joined already, with another data folder; ${cure}`);
  }
  // During a recovery, the store's word that a server is alive may be years old.
  if (isHeard(server) && !recoveryOf(state)) throw servedByAnother(address);
}

/** Gives an agent its own token, in place of any that its address had. */
export function admitAgent(state: RootState, inviter: TokenRecord, agent: AgentIdentity, verifiers: Verifiers): void {
  checkAdmission(state, inviter, agent);
  const { address: server, folderId } = agent;
  const name = `agent:${server}`;
  for (const earlier of state.tokensNamed.get(name)) state.tokens.delete(earlier.id);
  putToken(state, { ...verifiers, name, scope: "agent", server, folderId });
  state.record({ kind: "create_token", message: `gave the agent of ${server} its own token`, server });
}

export function checkSpeaksFor(token: TokenRecord, { address, folderId }: AgentIdentity): void {
  if (token.scope === "admin" || (token.server === address && token.folderId === folderId)) return;
  const other = token.server === address ? "another data folder" : address;
  throw new Refused("not_allowed", `the token ${token.name} cannot speak for ${other}`);
}
