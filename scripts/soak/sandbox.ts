// Scenarios that make networks or mounts run in namespaces of their own, which end with the run however it ends.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { userInfo } from "node:os";

const OUTER_UID = "SOAK_OUTER_UID";

export const IN_SANDBOX = OUTER_UID in process.env;
/** The root of a user namespace cannot become Redis's user or PostgreSQL's. */
const IS_REAL_ROOT = Number(process.env[OUTER_UID] ?? userInfo().uid) === 0;

/** Runs this same command again in the sandbox, and gives its exit status. */
export async function rerunInSandbox(): Promise<number> {
  const namespaces = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
  // The shell is the first process there, and reaps the orphans of the agents that are killed.
  const command = ["sh", "-c", '"$@"; exit $?', "sh", process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const unshare = ["unshare", ...(IS_REAL_ROOT ? [] : ["--map-root-user"]), ...namespaces, ...command];
  const env = { ...process.env, [OUTER_UID]: String(userInfo().uid), PATH: `${process.env.PATH}:/usr/sbin` };
  const [code] = await once(spawn("setpriv", ["--pdeathsig", "KILL", ...unshare], { env, stdio: "inherit" }), "exit");
  return code ?? 1;
}
