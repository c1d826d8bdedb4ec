// The files that --out and --html name.

import { constants } from "node:fs";
import { access, stat, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { InputError } from "../../model/errors.js";
import { systemCause } from "../../platform/system-cause.js";

type OutFlag = "--out" | "--html";

function refuse(flag: OutFlag, path: string): (error: unknown) => never {
  return (error) => {
    throw new InputError(`${flag}: ${path}: ${systemCause(error)}`);
  };
}

async function checkOutFile(flag: OutFlag, path: string, files: readonly string[]): Promise<void> {
  const [existing, ...inputs] = await Promise.all([path, ...files].map((each) => stat(each).catch(() => undefined)));
  if (existing?.isDirectory()) throw new InputError(`${flag}: ${path} is a folder; name a file`);
  if (existing && inputs.some((input) => input?.ino === existing.ino && input.dev === existing.dev)) {
    throw new InputError(`${flag}: ${path} is the cluster file; name another`);
  }
  // A forgotten file name must not cost the next argument its contents.
  if (flag === "--html" && existing?.isFile() && !/\.html?$/i.test(path))
    throw new InputError(`--html: ${path} exists and is not a page; name the page, as in plan.html`);
  await access(existing ? path : dirname(path), constants.W_OK).catch(refuse(flag, path));
}

/** Before the search, so that a long one is not wasted, and an input file is never overwritten. */
export async function checkOutFiles(
  { out, html }: { out?: string; html?: string },
  files: readonly string[],
): Promise<void> {
  if (out !== undefined && html !== undefined && resolve(out) === resolve(html))
    throw new InputError(`--out and --html both name ${out}; give each a file of its own`);
  if (out !== undefined) await checkOutFile("--out", out, files);
  if (html !== undefined) await checkOutFile("--html", html, files);
}

export function writeOutFile(flag: OutFlag, path: string, text: string): Promise<void> {
  return writeFile(path, text).catch(refuse(flag, path));
}
