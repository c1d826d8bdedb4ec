// The account that a workload is started under.
import { lstat } from "node:fs/promises";
import { homedir } from "node:os";
import { runProgram } from "../disk/files.js";
import type { WorkloadSpec } from "../workload/contract.js";
import { lookUpUser } from "../workload/users.js";
import { fillIn, type Unfilled } from "./variables.js";

export async function invocationOf(
  unfilled: Unfilled,
  user: string | undefined,
): Promise<Pick<WorkloadSpec, "command" | "env" | "user">> {
  if (user === undefined) return { ...fillIn(unfilled, { HOME: homedir() }), user };
  return { ...fillIn(unfilled, { HOME: (await lookUpUser(user))?.home ?? "/", USER: user }), user };
}

/** Rejects with a plain reason unless this agent can run things as `user`. */
export async function accountOf(user: string): Promise<{ uid: number; gid: number }> {
  const account = await lookUpUser(user);
  if (!account) throw new Error(`there is no user ${user} on this machine`);
  const ownUid = process.getuid?.();
  if (ownUid !== 0 && ownUid !== account.uid)
    throw new Error(`the agent is not root, so it cannot run anything as ${user}`);
  return account;
}

/** Hands a folder to the user that will work in it, with all that its former owner had there. */
export async function giveTo(user: string | undefined, folder: string): Promise<void> {
  if (user === undefined) return;
  const [{ uid, gid }, before] = await Promise.all([accountOf(user), lstat(folder)]);
  if (before.uid !== uid) await runProgram("chown", ["-hR", `--from=${before.uid}`, `${uid}:${gid}`, "--", folder]);
}
