import type { Cluster } from "../../model/cluster.js";
import { InputError } from "../../model/errors.js";
import { parseClusterFiles } from "../../protocol/cluster-file.js";
import { readText, type TextFile } from "../read-text.js";

const FILE_LIMIT_MB = 256;

/** The cluster that a `plan` command's FILE arguments describe. `-` is standard input. */
export async function readCluster(paths: readonly string[]): Promise<Cluster> {
  if (paths.length === 0) throw new InputError("name a cluster file");
  const files: TextFile[] = [];
  for (const path of paths) files.push(await readText(path, FILE_LIMIT_MB));
  return parseClusterFiles(files);
}
