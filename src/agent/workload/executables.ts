import { access, constants, stat } from "node:fs/promises";
import { resolve } from "node:path";

/** What `execvp` searches when PATH is not set. */
const DEFAULT_PATH = "/bin:/usr/bin";

/** The file that running `command` in `cwd` would execute. */
export async function findExecutable(
  command: string,
  path: string | undefined,
  cwd: string,
  isSeen: (file: string) => boolean = () => true,
): Promise<string | undefined> {
  const folders = command.includes("/") ? [""] : (path ?? DEFAULT_PATH).split(":");
  for (const folder of folders) {
    const file = resolve(cwd, folder, command);
    if ((await isExecutable(file)) && isSeen(file)) return file;
  }
  return undefined;
}

async function isExecutable(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch {
    return false;
  }
}
