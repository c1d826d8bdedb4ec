// What a workload is started with. Nothing of the agent's own environment reaches it but PATH and the locale.
import { lstat } from "node:fs/promises";
import { homedir } from "node:os";
import { withHeap } from "../../memory/heap.js";
import type { HostOrder, TaskOrder } from "../../model/orders.js";
import type { Ports } from "../core/vocabulary.js";
import { runProgram } from "../disk/files.js";
import { lookUpUser } from "../workload/users.js";

type Variables = Record<string, string>;

const INHERITED = ["PATH", "LANG", "LC_ALL", "TZ"];

export function inheritedVariables(): Variables {
  return Object.fromEntries(
    INHERITED.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]])),
  );
}

/** Fills in `${NAME}` for these names alone, so that a shell script's own variables pass through. */
export function fill(text: string, variables: Variables): string {
  return text.replace(/\$\{(\w+)\}/g, (whole, name: string) =>
    Object.hasOwn(variables, name) ? (variables[name] ?? "") : whole,
  );
}

export function serviceVariables(host: string, ports: Ports, dataFolder: string): Variables {
  const named = Object.entries(ports).map(([name, port]) => [
    name === "main" ? "PORT" : `PORT_${name.toUpperCase()}`,
    String(port),
  ]);
  return { HOST: host, DATA_DIR: dataFolder, ...Object.fromEntries(named) };
}

export function grantVariables({ tenant, unitId, unitIndex, memoryMb, heapMb }: HostOrder | TaskOrder): Variables {
  return {
    TENANT: tenant,
    UNIT_ID: String(unitId),
    UNIT_INDEX: String(unitIndex),
    MEMORY_MB: String(memoryMb),
    HEAP_MB: String(heapMb),
  };
}

export interface Invocation {
  readonly command: readonly string[];
  /** The tenant's own variables. They are never filled into arguments, where any user could read them. */
  readonly env: Readonly<Variables>;
  readonly given: Variables;
  readonly user: string | undefined;
  readonly heapMb: number;
}

export async function invocationOf({
  command,
  env,
  given,
  user,
  heapMb,
}: Invocation): Promise<{ command: readonly string[]; env: Readonly<Variables>; user: string | undefined }> {
  const account: Variables =
    user === undefined ? { HOME: homedir() } : { HOME: (await lookUpUser(user))?.home ?? "/", USER: user };
  const own = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, fill(value, given)]));
  const launch = {
    command: command.map((word) => fill(word, given)),
    env: { ...inheritedVariables(), ...account, ...given, ...own },
  };
  return { ...withHeap(launch, heapMb), user };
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
