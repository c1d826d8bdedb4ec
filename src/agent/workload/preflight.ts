import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import type { WorkloadSpec } from "./contract.js";
import { findExecutable } from "./executables.js";
import { asUser, type Host, succeeds } from "./host.js";
import { lookUpUser, type UnixUser } from "./users.js";

/** A shell's status for a command that it cannot find. Any other failed launch gives 126. */
export class CommandNotFound extends Error {}

/** Linux's limit on one argument or variable, less room for the name that carries it. */
const MAX_WORD_BYTES = 128 * 1024 - 16;

function checkWords({ command, env }: WorkloadSpec): void {
  const badName = Object.keys(env).find((name) => name === "" || name.includes("="));
  if (badName !== undefined) throw new Error(`"${badName}" cannot be the name of an environment variable`);
  const words = [
    ...command.map((text, index) => ({ text, place: `word ${index + 1} of the command` })),
    ...Object.entries(env).map(([name, value]) => ({ text: `${name}=${value}`, place: `the variable ${name}` })),
  ];
  for (const { text, place } of words) {
    if (text.includes("\0")) throw new Error(`${place} holds a NUL character`);
    if (Buffer.byteLength(text) > MAX_WORD_BYTES) throw new Error(`${place} is above Linux's limit of 128K`);
  }
}

async function findProgram({ command: [program], env, cwd }: WorkloadSpec): Promise<string> {
  if (!program) throw new CommandNotFound("the command is empty");
  const executable = await findExecutable(program, env.PATH, cwd);
  if (executable) return executable;
  if (!program.includes("/")) throw new CommandNotFound(`${program} was not found in PATH (${env.PATH ?? "not set"})`);
  if (await stat(resolve(cwd, program)).catch(() => undefined)) throw new Error(`${program} is not an executable file`);
  throw new CommandNotFound(`${program} does not exist`);
}

/** Throws the plain reason why `spec` cannot start. Gives the user to change to, if that is not the agent's own. */
export async function preflight(host: Host, spec: WorkloadSpec): Promise<UnixUser | undefined> {
  checkWords(spec);
  const folder = await stat(spec.cwd).catch(() => undefined);
  if (!folder?.isDirectory()) throw new Error(`the working folder ${spec.cwd} does not exist`);
  const executable = await findProgram(spec);
  if (spec.user === undefined) return undefined;

  const user = await lookUpUser(spec.user);
  if (!user) throw new Error(`there is no user ${spec.user} on this machine`);
  if (user.uid === process.geteuid?.()) return undefined;
  if (!host.isRoot) throw new Error(`only an agent that runs as root can run a command as ${spec.user}`);
  const permits = (path: string): Promise<boolean> =>
    succeeds([...asUser(host, user), "/bin/sh", "-c", 'test -x "$0"', path]);
  const [mayEnter, mayRun] = await Promise.all([permits(spec.cwd), permits(executable)]);
  if (!mayEnter) throw new Error(`the user ${spec.user} may not enter the working folder ${spec.cwd}`);
  if (!mayRun) throw new Error(`the user ${spec.user} may not run ${executable}`);
  return user;
}
