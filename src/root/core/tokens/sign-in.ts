// A link to the console carries a one-use code, so that no lasting secret is left in a terminal or a browser's history.
import { Refused } from "../../../model/refused.js";
import type { RootState } from "../state/state.js";
import type { TokenRecord, Verifiers } from "./token-record.js";
import { makeRoomForToken, putToken } from "./tokens.js";

const CODE_LIFE_MS = 15 * 60_000;
const SESSION_LIFE_MS = 12 * 3_600_000;

/** Gives its id. */
export function createSignInCode(
  state: RootState,
  parent: TokenRecord,
  scope: "admin" | "read",
  verifiers: Verifiers,
): number {
  if (parent.signIn) throw new Refused("not_allowed", "a console session cannot make links; run `ballast console`");
  makeRoomForToken(state);
  const signIn = { stage: "code", parentId: parent.id } as const;
  const { id } = putToken(state, { ...verifiers, name: "", scope, signIn, expiresAt: state.now + CODE_LIFE_MS });
  const { name } = state.tokens.update(id, { name: `${parent.name}:console-${id}` });
  state.record({ kind: "create_token", message: `made a sign-in link for ${name}, of scope ${scope}` });
  return id;
}

/** The code becomes the session, under a new secret. */
export function signIn(state: RootState, code: TokenRecord, verifiers: Verifiers): void {
  state.tokens.update(code.id, {
    ...verifiers,
    signIn: code.signIn && { ...code.signIn, stage: "session" },
    expiresAt: state.now + SESSION_LIFE_MS,
  });
  state.record({ kind: "sign_in", message: `${code.name} signed in to the console` });
}

export function signOut(state: RootState, session: TokenRecord): void {
  state.tokens.delete(session.id);
  state.record({ kind: "sign_out", message: `${session.name} signed out of the console` });
}
