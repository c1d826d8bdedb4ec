// Finds the token behind a MySQL login. The client sends no password, only a proof, so each candidate is tried.
import { createHash, timingSafeEqual } from "node:crypto";
import { gatekeeperOf } from "../../root/access/gatekeeper.js";
import type { RootState } from "../../root/core/state/state.js";
import type { TokenRecord } from "../../root/core/tokens/token-record.js";
import type { RootService } from "../../root/root-service.js";
import { SqlError } from "../errors.js";

export interface LoginAttempt {
  readonly user: string;
  /** The hash of `caching_sha2_password`, or of `mysql_native_password`. */
  readonly method: "sha256" | "sha1";
  readonly nonce: string;
  readonly proof: Uint8Array;
}

function digest(algorithm: string, ...parts: readonly (string | Uint8Array)[]): Buffer {
  return parts.reduce((hash, part) => hash.update(part), createHash(algorithm)).digest();
}

/** A proof is the password's hash under a mask. Hashed again, that must give the verifier. */
function proves({ method, nonce, proof }: LoginAttempt, token: TokenRecord): boolean {
  const verifier = Buffer.from(method === "sha256" ? token.digest : token.nativeDigest, "hex");
  const mask = method === "sha256" ? digest(method, verifier, nonce) : digest(method, nonce, verifier);
  const hashedOnce = mask.map((byte, at) => byte ^ (proof[at] ?? 0));
  return proof.length === verifier.length && timingSafeEqual(digest(method, hashedOnce), verifier);
}

/** As in OceanBase, the user's name says which tenant is meant. */
function candidatesFor(state: RootState, user: string): TokenRecord[] {
  const tokens = state.tokens.all().filter(({ signIn }) => signIn?.stage !== "code");
  if (user === "root" || user === "root@sys")
    return tokens.filter(({ scope }) => scope === "admin" || scope === "read");
  const tenant = user.startsWith("root@") ? state.tenantsNamed.first(user.slice("root@".length)) : undefined;
  return tenant ? tokens.filter(({ tenantId }) => tenantId === tenant.id) : [];
}

export async function identify(service: RootService, address: string, attempt: LoginAttempt): Promise<TokenRecord> {
  const gatekeeper = gatekeeperOf(service);
  const token = service.peek((state) => candidatesFor(state, attempt.user)).find((known) => proves(attempt, known));
  await gatekeeper.failedLogins.judge(address, token);
  if (!token) {
    const cure = "log in as root with an admin or read token as the password, or as root@TENANT with a tenant token";
    throw new SqlError("accessDenied", `Access denied for user '${attempt.user}'; ${cure}`);
  }
  gatekeeper.recheck(token);
  return token;
}
