import type { Scope } from "../../../model/scopes.js";

/** What is kept of a secret. Each digest is the verifier of one MySQL login method, and neither will log anybody in. */
export interface Verifiers {
  /** SHA-256, twice. */
  readonly digest: string;
  /** SHA-1, twice. */
  readonly nativeDigest: string;
  /** Short enough that somebody may have chosen it. */
  readonly guessable?: true | undefined;
}

/** Part of the stored format. The secret itself is never stored. */
export interface TokenRecord extends Verifiers {
  readonly id: number;
  readonly name: string;
  readonly scope: Scope;
  /** An id is never used again, so a later tenant of the same name is out of its reach. */
  readonly tenantId?: number | undefined;
  /** The address that an agent speaks for, or the only one that a join token admits. */
  readonly server?: string | undefined;
  readonly folderId?: string | undefined;
  /** A code is good only for being exchanged for a session. Both end with the token that asked for them. */
  readonly signIn?: { readonly stage: "code" | "session"; readonly parentId: number } | undefined;
  readonly createdAt: number;
  readonly createdBy?: string | undefined;
  readonly expiresAt?: number | undefined;
  /** Only an admin token is kept once revoked, so that a root with it in admin.token does not register it again. */
  readonly revokedAt?: number | undefined;
}
