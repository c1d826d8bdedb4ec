import type { Cluster } from "../../model/cluster.js";
import { InputError } from "../../model/errors.js";
import type { Survey } from "../../oceanbase/survey.js";
import { looksLikeExport, tablesIn } from "../../oceanbase/text/tables.js";
import { readText, type TextFile } from "../read-text.js";
import type { Target } from "./url.js";

const FILE_LIMIT_MB = 256;

export interface Input {
  readonly cluster: Cluster;
  /** Present when the cluster was rebuilt from OceanBase's views. */
  readonly survey?: Survey;
}

async function surveyFiles(files: readonly TextFile[]): Promise<Survey> {
  const { surveyOf } = await import("../../oceanbase/survey.js");
  const found = files.map(({ name, text }) => ({ name, tables: tablesIn(name, text) }));
  const survey = surveyOf(
    found.flatMap(({ tables }) => tables),
    files.map(({ name }) => name).join(", "),
  );
  const unused = found.filter(({ name }) => !survey.counted.some(({ place }) => place.startsWith(`${name}:`)));
  const notes = unused.map(({ name }) => ({
    message: `Nothing in ${name} was counted: it has no table with the headings that are needed.`,
  }));
  return { ...survey, assumed: [...notes, ...survey.assumed] };
}

/** The cluster that FILE arguments or `--from` describe: cluster files, or OceanBase's views. `-` is standard input. */
export async function readInput(paths: readonly string[], from: Target | undefined): Promise<Input> {
  if (from && paths.length > 0) throw new InputError("give files or --from, not both");
  const files: TextFile[] = [];
  for (const path of paths) files.push(await readText(path, FILE_LIMIT_MB));
  const exported = files.find(({ name, text }) => looksLikeExport(name, text));
  if (!from && !exported)
    return { cluster: await (await import("../../protocol/cluster-file.js")).parseClusterFiles(files) };
  const other = files.find(({ name, text }) => text.trim() !== "" && !looksLikeExport(name, text));
  if (other) {
    throw new InputError(
      `${exported?.name} holds OceanBase's views and ${other.name} does not; to join them, turn the first into a cluster file with \`ballast export\``,
    );
  }
  const survey = from ? await (await import("./live.js")).surveyLive(from) : await surveyFiles(files);
  return { cluster: survey.cluster, survey };
}
