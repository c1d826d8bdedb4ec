// A log stream has a replica on one unit in each zone of its tenant's LOCALITY, and serves while most voters are up.

/** The zones whose replicas vote. */
export type Voters = readonly { readonly zone: string; readonly holdsData: boolean }[];

export interface Replication {
  /** LOCALITY and, while that is being changed, PREVIOUS_LOCALITY. None where the export shows neither. */
  readonly localities: readonly Voters[];
  /** An arbiter lets exactly half of the voters go on. */
  readonly hasArbiter: boolean;
}

export interface Member {
  readonly zone: string;
  readonly groupId?: number;
  /** `perhaps`: it is migrating, and one of its two servers is down. */
  readonly isDown: boolean | "perhaps";
}

export type Service = "goesOn" | "mayStop" | "stops";

/** Reads `FULL{1}@z1, LOGONLY{1}@z2, READONLY{1}@z3`, or `F@z1`. Read-only and column-store replicas do not vote. */
export function parseLocality(text: string): Voters | undefined {
  const voters = [...text.matchAll(/([^@]+)@\s*([^,;\s]+)/g)].flatMap(([, replicas = "", zone = ""]) => {
    const types = replicas.replace(/\{[^}]*\}/g, "");
    const holdsData = /\bF(ULL)?\b/i.test(types);
    return holdsData || /\b(L|E|(ENCRYPTION_)?LOGONLY)\b/i.test(types) ? [{ zone, holdsData }] : [];
  });
  return voters.length > 0 ? voters : undefined;
}

function serviceUnder(voters: Voters, hasArbiter: boolean, members: readonly Member[]): Service {
  const survives = (isLost: (zone: string) => boolean): boolean => {
    const left = voters.filter(({ zone }) => !isLost(zone));
    return left.some(({ holdsData }) => holdsData) && 2 * left.length + Number(hasArbiter) > voters.length;
  };
  const inZone = (zone: string): Member[] => members.filter((member) => member.zone === zone);
  // A tenant has as many units in each zone, so one that is not shown may be on a dead server.
  const unitNum = Math.max(...voters.map(({ zone }) => inZone(zone).length), 1);
  // Not every log stream keeps to a unit group, so groups can prove a loss but never rule one out.
  if (survives((zone) => inZone(zone).filter(({ isDown }) => !isDown).length < unitNum)) return "goesOn";
  const down = members.filter(({ isDown }) => isDown === true);
  const isLostWith = (lost: Member) => (zone: string) => {
    const downHere = down.filter((member) => member.zone === zone);
    const isOfGroup = downHere.some((member) => member === lost || (lost.groupId && member.groupId === lost.groupId));
    return isOfGroup || downHere.length === unitNum;
  };
  return down.some((lost) => !survives(isLostWith(lost))) ? "stops" : "mayStop";
}

/** Whether a tenant serves with its units in this state. */
export function serviceOf({ localities, hasArbiter }: Replication, members: readonly Member[]): Service {
  if (localities.length === 0) {
    if (members.every(({ isDown }) => !isDown)) return "goesOn";
    const isAlone = members.every(({ zone }) => zone === members[0]?.zone);
    return isAlone && members.some(({ isDown }) => isDown === true) ? "stops" : "mayStop";
  }
  const [first = "mayStop", ...others] = localities.map((voters) => serviceUnder(voters, hasArbiter, members));
  return others.every((service) => service === first) ? first : "mayStop";
}
