import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The program's full path. A missing one fails the test, with the Debian package to install. */
export function requireProgram(name: string, debianPackage: string, extraFolders: string[] = []) {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", ...extraFolders];
  const path = folders.map((folder) => join(folder, name)).find(existsSync);
  if (!path) throw new Error(`${name} is missing: install Debian's ${debianPackage} package`);
  return path;
}
