import { execFile } from "node:child_process";
import { OperationError } from "../../model/errors.js";
import { findExecutable } from "./executables.js";
import { readBootId } from "./proc.js";
import type { UnixUser } from "./users.js";

const PACKAGE_OF_TOOL = {
  env: "coreutils",
  sleep: "coreutils",
  fallocate: "util-linux",
  prlimit: "util-linux",
  setpriv: "util-linux",
  setsid: "util-linux",
  unshare: "util-linux",
};
const SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin";

type Tools = Readonly<Record<keyof typeof PACKAGE_OF_TOOL, string>>;

/** What this machine offers for running workloads. */
export interface Host {
  readonly bootId: string;
  readonly isRoot: boolean;
  readonly tools: Tools;
  /** Put before a command, makes it pid 1 of a new namespace. Absent where that is forbidden. */
  readonly isolation?: readonly string[];
}

export function succeeds([program = "", ...words]: readonly string[]): Promise<boolean> {
  return new Promise((resolve) => execFile(program, words, { env: {}, cwd: "/" }, (error) => resolve(!error)));
}

/** Put before a command, runs it as that user, with the user's groups. */
export function asUser(host: Host, { uid, gid }: UnixUser): string[] {
  return [host.tools.setpriv, `--reuid=${uid}`, `--regid=${gid}`, "--init-groups", "--"];
}

async function findTools(): Promise<Tools> {
  const found = Object.entries(PACKAGE_OF_TOOL).map(async ([name, source]) => {
    const path = await findExecutable(name, `${SYSTEM_PATH}:${process.env.PATH ?? SYSTEM_PATH}`, "/");
    if (!path) throw new OperationError(`running workloads needs the program ${name}; install ${source}`);
    return [name, path];
  });
  return Object.fromEntries(await Promise.all(found));
}

export async function probeHost(useNamespaces: boolean): Promise<Host> {
  const tools = await findTools();
  const isRoot = process.geteuid?.() === 0;
  const isolation = [
    tools.unshare,
    ...(isRoot ? [] : ["--map-current-user"]),
    ...["--pid", "--fork", "--kill-child", "--mount-proc", "--propagation=slave"],
  ];
  const [envWorks, isolates] = await Promise.all([
    succeeds([tools.env, "--default-signal", "--chdir=/", "-S", "-i --", tools.sleep, "0"]),
    useNamespaces && succeeds([...isolation, tools.sleep, "0"]),
  ]);
  if (!envWorks) throw new OperationError(`running workloads needs ${tools.env} to be from coreutils 8.31 or later`);
  return { bootId: readBootId(), isRoot, tools, isolation: isolates ? isolation : undefined };
}
