/** What a token is for. docs/guides/security.md says what each may do and see. */
export const SCOPES = ["admin", "read", "tenant", "agent", "join"] as const;
export type Scope = (typeof SCOPES)[number];

/** An agent gets its token by joining. */
export const CREATABLE_SCOPES = ["admin", "read", "tenant", "join"] as const satisfies readonly Scope[];
