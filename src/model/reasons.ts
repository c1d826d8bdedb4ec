// Programs read a reason's code. Its words are for people, and may change.

/** Why a unit moves. */
export type MoveCode = "balances" | "mends" | "empties" | "replaces" | "makesRoom" | "makesWay" | "parks" | "grows";

/** Why a goal is not reached, or a unit stays where it is. */
export type ReasonCode =
  // Proofs.
  | "exhausted"
  | "frozen"
  | "totalRoom"
  | "fitsNowhere"
  | "tooFewSlots"
  | "tooFewServers"
  | "unitTooLarge"
  | "serverOutOfReach"
  // What ended the search.
  | "effort"
  | "maxMoves"
  | "interruption"
  // What holds one unit.
  | "pinned"
  | "migrating"
  | "unreachable"
  | "noRoom"
  | "planEnds"
  | "noGain"
  | "smallGain"
  // OceanBase's own.
  | "refused"
  | "unchecked"
  | "someOrders"
  | "noMajority"
  | "noRootService"
  | "switchedOff";

export interface Reason<Code = ReasonCode> {
  readonly code: Code;
  readonly reason: string;
}
