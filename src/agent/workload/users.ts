import { execFile } from "node:child_process";
import { promisify } from "node:util";

export interface UnixUser {
  readonly uid: number;
  readonly gid: number;
  readonly home: string;
}

/** Asks the name service, so that users from LDAP and the like are found too. */
export async function lookUpUser(name: string): Promise<UnixUser | undefined> {
  try {
    const { stdout } = await promisify(execFile)("getent", ["passwd", "--", name], { env: { PATH: "/usr/bin:/bin" } });
    const [, , uid, gid, , home = "/"] = stdout.split(":");
    return { uid: Number(uid), gid: Number(gid), home };
  } catch {
    return undefined;
  }
}
