import { z } from "zod";
import { type ClusterFile, parseClusterFile, toClusterFile } from "../protocol/files/cluster-file.js";
import { parseData } from "../protocol/files/document.js";

/** The content of a cluster file: cores as numbers, and sizes as text such as `64G`. */
export type Cluster = Pick<ClusterFile, "servers"> & Partial<Omit<ClusterFile, "servers">>;

/** Reads a cluster file's JSON or YAML. `name` is how errors refer to it. */
export async function parseCluster(text: string, name = "cluster"): Promise<Required<Cluster>> {
  return toClusterFile(await parseClusterFile(name, parseData("text", text, z.string())));
}
