import { deploymentIn, deploymentSchema } from "../../advisors/oceanbase/deployment/file.js";
import type { Startup } from "../../advisors/oceanbase/deployment/startup.js";
import type { Survey } from "../../advisors/oceanbase/survey.js";
import { holdsTable, looksLikeExport } from "../../advisors/oceanbase/text/recognise.js";
import { tablesIn } from "../../advisors/oceanbase/text/tables.js";
import type { Cluster } from "../../model/cluster.js";
import { InputError, OperationError } from "../../model/errors.js";
import { readText, type TextFile } from "../../platform/read-text.js";
import { parseDocument } from "../../protocol/files/document.js";
import type { Target } from "./url.js";

const FILE_LIMIT_MB = 256;

export interface Input {
  readonly cluster: Cluster;
  /** Present when the cluster was rebuilt from OceanBase's views, or from a deployment file. */
  readonly survey?: Survey;
  readonly startup?: Startup;
}

/** A deployment file gives a cluster only if it would start, and says how large. */
export type Source = Input | { readonly cluster?: undefined; readonly startup: Startup };

async function surveyFiles(files: readonly TextFile[]): Promise<Survey> {
  const { surveyOf } = await import("../../advisors/oceanbase/survey.js");
  const found = files.map(({ name, text }) => ({ name, text, tables: tablesIn(name, text) }));
  const survey = surveyOf(
    found.flatMap(({ tables }) => tables),
    files.map(({ name }) => name).join(", "),
  );
  const notes = found.flatMap(({ name, text, tables }) => {
    if (deploymentIn(text) !== undefined)
      return `The deployment file in ${name} is not counted, since the views show what runs.`;
    return tables.some(({ rows }) => rows.length > 0)
      ? []
      : `Nothing in ${name} was counted: it has no table with the headings that are needed.`;
  });
  return { ...survey, assumed: [...notes.map((message) => ({ message })), ...survey.assumed] };
}

async function readDeployment(name: string, yaml: string): Promise<Source> {
  const { startupOf } = await import("../../advisors/oceanbase/deployment/startup.js");
  const startup = startupOf(name, await parseDocument(name, yaml, deploymentSchema));
  if (startup.faults.length > 0 || startup.unset.length > 0) return { startup };
  const survey = (await import("../../advisors/oceanbase/deployment/views.js")).surveyOfStartup(name, startup);
  return { cluster: survey.cluster, survey, startup };
}

/** What FILE arguments or `--from` describe: cluster files, OceanBase's views or OBD's file. `-` is standard input. */
export async function readSource(paths: readonly string[], from: Target | undefined): Promise<Source> {
  if (from && paths.length > 0) throw new InputError("give files or --from, not both");
  const files: TextFile[] = [];
  for (const path of paths) files.push(await readText(path, FILE_LIMIT_MB));
  const deployments = new Map(
    files.flatMap((file) => (holdsTable(file.text) ? [] : [[file, deploymentIn(file.text)] as const])),
  );
  const exported = files.find((file) => !deployments.get(file) && looksLikeExport(file.name, file.text));
  const [deployment, yaml] = [...deployments].find(([, text]) => text) ?? [];
  if (deployment && yaml && !exported) {
    if (files.length > 1) throw new InputError(`${deployment.name} is a deployment file; give it alone`);
    return readDeployment(deployment.name, yaml);
  }
  if (!from && !exported)
    return { cluster: await (await import("../../protocol/files/cluster-file.js")).parseClusterFiles(files) };
  const other = files.find(
    (file) => file.text.trim() !== "" && !deployments.get(file) && !looksLikeExport(file.name, file.text),
  );
  if (other) {
    throw new InputError(
      `${exported?.name} holds OceanBase's views and ${other.name} does not; to join them, turn the first into a cluster file with \`ballast export\``,
    );
  }
  const survey = from ? await (await import("./live.js")).surveyLive(from) : await surveyFiles(files);
  return { cluster: survey.cluster, survey };
}

/** The same, where nothing but a cluster will do. */
export async function readInput(paths: readonly string[], from: Target | undefined): Promise<Input> {
  const source = await readSource(paths, from);
  if (source.cluster) return source;
  throw new OperationError((await import("./render-startup.js")).startupVerdict(source.startup));
}
