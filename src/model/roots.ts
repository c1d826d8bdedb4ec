/** How one root service is reached by the others and by clients. */
export interface RootIdentity {
  readonly url: string;
  readonly sqlAddress?: string | undefined;
  readonly version: string;
  readonly startedAt: number;
}

export interface RootMember extends RootIdentity {
  readonly role: "leader" | "standby";
}
