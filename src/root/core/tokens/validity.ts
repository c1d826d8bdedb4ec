import type { RootState } from "../state/state.js";
import type { TokenRecord } from "./token-record.js";

/** Why a token is no good any more, in words that follow "the token". */
export function lapseOf(state: RootState, token: TokenRecord, now: number): string | undefined {
  const { revokedAt, expiresAt, tenantId, signIn } = token;
  if (revokedAt !== undefined) return "was revoked";
  if (expiresAt !== undefined && expiresAt <= now) return "has expired";
  if (tenantId !== undefined && !state.tenants.find(tenantId)) return "belongs to a tenant that was dropped";
  if (!signIn) return undefined;
  const parent = state.tokens.find(signIn.parentId);
  return parent && !lapseOf(state, parent, now) ? undefined : "ended with the token that made it";
}

export function isValid(state: RootState, token: TokenRecord): boolean {
  return lapseOf(state, token, state.now) === undefined;
}

export function validTokenNamed(state: RootState, name: string): TokenRecord | undefined {
  return state.tokensNamed.get(name).find((token) => isValid(state, token));
}
