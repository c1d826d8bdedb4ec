// The account that a workload is started under.
import { lstat } from "node:fs/promises";
import { runProgram } from "../disk/files.js";
import type { WorkloadSpec } from "../workload/contract.js";
import type { Account } from "../workload/users.js";
import { fillIn, type Unfilled } from "./variables.js";

export function invocationOf(unfilled: Unfilled, account: Account): Pick<WorkloadSpec, "command" | "env" | "account"> {
  return { ...fillIn(unfilled, { HOME: account.home, USER: account.name }), account };
}

/** Hands a folder to the user that will work in it, with all that its former owner had there. */
export async function giveTo({ uid, gid }: Account, folder: string): Promise<void> {
  const before = await lstat(folder);
  // The folder itself changes last, so a hand-over that is cut short is done again.
  if (before.uid !== uid) await runProgram("chown", ["-hR", `--from=${before.uid}`, `${uid}:${gid}`, "--", folder]);
}
