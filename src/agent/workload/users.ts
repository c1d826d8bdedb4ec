import { execFile } from "node:child_process";
import { promisify } from "node:util";

export interface Account {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
  readonly home: string;
  /** True for the identity that Ballast gives a tenant which names no user. */
  readonly isMade: boolean;
}

/** A range that neither distributions, systemd nor container tools give out. */
export const MADE_UIDS = { first: 0x7000_0000, count: 0x0ffe_0000 };

/** By name or by number. Asks the name service, so that users from LDAP and the like are found too. */
export async function lookUpUser(user: string): Promise<Account | undefined> {
  try {
    const { stdout } = await promisify(execFile)("getent", ["passwd", "--", user], { env: { PATH: "/usr/bin:/bin" } });
    const [name = user, , uid, gid, , home = "/"] = stdout.split(":");
    return { name, uid: Number(uid), gid: Number(gid), home, isMade: false };
  } catch {
    return undefined;
  }
}

/** Rejects with a plain reason unless this agent can run things as `user`. */
export async function requireUser(user: string): Promise<Account> {
  const account = await lookUpUser(user);
  if (!account) throw new Error(`there is no user ${user} on this machine`);
  const ownUid = process.geteuid?.();
  if (ownUid !== 0 && ownUid !== account.uid) {
    throw new Error(`only an agent that runs as root can run a command as ${user}`);
  }
  return account;
}
