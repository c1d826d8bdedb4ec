// Making and revoking tokens. The caller makes each secret, and only its verifiers come here.

import { InputError } from "../../../model/errors.js";
import { formatDuration } from "../../../model/quantities.js";
import { Refused } from "../../../model/refused.js";
import type { CREATABLE_SCOPES } from "../../../model/scopes.js";
import { tenantNamed } from "../state/look-up.js";
import type { RootState } from "../state/state.js";
import { withdraw } from "./revocations.js";
import type { TokenRecord, Verifiers } from "./token-record.js";
import { isValid, validTokenNamed } from "./validity.js";

const HOUR_MS = 3_600_000;
const JOIN_LIFE_MS = { usual: HOUR_MS, longest: 7 * 24 * HOUR_MS };
/** Agents' tokens do not count. */
const MAX_TOKENS = 10_000;
/** For this long, whoever tries an expired token is told that it has expired. */
const EXPIRED_KEPT_MS = 24 * HOUR_MS;

export interface TokenRequest {
  readonly name: string;
  readonly scope: (typeof CREATABLE_SCOPES)[number];
  readonly tenant?: string | undefined;
  readonly server?: string | undefined;
  readonly lifeMs?: number | undefined;
}

export function putToken(state: RootState, token: Omit<TokenRecord, "id" | "createdAt" | "createdBy">): TokenRecord {
  return state.tokens.put({ id: state.nextId("token"), createdAt: state.now, createdBy: state.actor, ...token });
}

/** One that a root service could have in its admin.token. */
function isAdminToken({ scope, signIn }: TokenRecord): boolean {
  return scope === "admin" && !signIn;
}

/** Forgets the tokens that have lapsed, and refuses if there is still no room for another. */
export function makeRoomForToken(state: RootState): void {
  let count = 0;
  for (const token of state.tokens.all()) {
    if (token.scope === "agent") continue;
    if (isValid(state, token)) count += 1;
    else if (!isAdminToken(token) && (token.expiresAt ?? 0) + EXPIRED_KEPT_MS < state.now)
      state.tokens.delete(token.id);
  }
  if (count >= MAX_TOKENS)
    throw new Refused("limit_reached", `there are ${MAX_TOKENS} tokens, which is the limit; revoke some`);
}

function checkRequest({ scope, tenant, server, lifeMs = 0 }: TokenRequest): void {
  if (scope === "tenant" && tenant === undefined) throw new InputError("a tenant token needs its tenant");
  if (scope !== "tenant" && tenant !== undefined)
    throw new InputError(`a token of scope ${scope} cannot be held to one tenant; use the scope tenant`);
  if (scope !== "join" && server !== undefined) throw new InputError("only a join token can be held to one server");
  if (scope === "join" && lifeMs > JOIN_LIFE_MS.longest)
    throw new InputError(`a join token lasts at most ${formatDuration(JOIN_LIFE_MS.longest)}`);
}

/** Gives its id. */
export function createToken(state: RootState, request: TokenRequest, verifiers: Verifiers): number {
  checkRequest(request);
  const { name, scope, tenant, server, lifeMs = scope === "join" ? JOIN_LIFE_MS.usual : undefined } = request;
  const tenantId = tenant === undefined ? undefined : tenantNamed(state, tenant).id;
  if (validTokenNamed(state, name))
    throw new Refused("in_use", `token ${name} exists already; revoke it, or choose another name`);
  makeRoomForToken(state);
  const subject = tenant ?? server;
  const terms = `${subject ? ` for ${subject}` : ""}${lifeMs ? `, good for ${formatDuration(lifeMs)}` : ""}`;
  state.record({ kind: "create_token", message: `created token ${name}, of scope ${scope}${terms}`, tenant, server });
  const expiresAt = lifeMs === undefined ? undefined : state.now + lifeMs;
  return putToken(state, { ...verifiers, name, scope, tenantId, server, expiresAt }).id;
}

/** For a command that is repeated because its answer was lost. The first secret is nowhere to be had, so it is replaced. */
export function replaceSecret(state: RootState, id: number, verifiers: Verifiers): TokenRecord {
  const token = state.tokens.find(id);
  if (!token || !isValid(state, token))
    throw new Refused("unknown_token", "the token that this request made has since expired or been revoked");
  return token.digest === verifiers.digest ? token : state.tokens.update(id, verifiers);
}

function lastingAdminTokens(state: RootState): TokenRecord[] {
  return state.tokens
    .all()
    .filter((token) => isAdminToken(token) && token.expiresAt === undefined && isValid(state, token));
}

export function revokeToken(state: RootState, name: string): void {
  const token = validTokenNamed(state, name);
  // A refusal is stored, and the name that was given may be the secret, by mistake.
  if (!token) throw new Refused("unknown_token", "there is no token of that name; `ballast token list` has the names");
  if (isAdminToken(token) && lastingAdminTokens(state).every((other) => other === token))
    throw new Refused("not_allowed", `${name} is the last admin token that does not expire; create another first`);
  withdraw(state, token);
  const about = { tenant: state.tenants.find(token.tenantId)?.name, server: token.server };
  state.record({ kind: "revoke_token", message: `revoked token ${name}`, ...about });
}

/** Lets in the admin.token of the root service that leads. Gives its record, and the other admin tokens that work. */
export function registerOwnToken(state: RootState, verifiers: Verifiers): { token: TokenRecord; others: string[] } {
  const known = state.tokensByDigest.first(verifiers.digest);
  if (known) return { token: known, others: [] };
  const others = lastingAdminTokens(state).map(({ name }) => name);
  let name = "admin";
  for (let number = 2; state.tokensNamed.count(name) > 0; number += 1) name = `admin-${number}`;
  // A new cluster's first token is no news.
  if (state.tokens.size > 0)
    state.record({ kind: "create_token", message: `registered a root service's admin.token as ${name}` });
  return { token: putToken(state, { ...verifiers, name, scope: "admin" }), others };
}
