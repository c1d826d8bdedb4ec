import type { Cluster } from "../../model/cluster.js";
import { clusterFromFileData, parseClusterFiles } from "../../protocol/cluster-file.js";
import { readText, type TextFile } from "../read-text.js";

const FILE_LIMIT_MB = 256;

/** The cluster that a `plan` command's FILE arguments describe. `-` is standard input; none is the live one. */
export async function readCluster(paths: readonly string[]): Promise<Cluster> {
  if (paths.length === 0) {
    const { connect } = await import("../connect.js");
    return clusterFromFileData(await connect().exportCluster());
  }
  const files: TextFile[] = [];
  for (const path of paths) files.push(await readText(path, FILE_LIMIT_MB));
  return parseClusterFiles(files);
}
