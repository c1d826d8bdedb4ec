import { groupBy, unique } from "remeda";
import { shortPlaceText } from "../../../warden/conf/finding.js";
import type { Scene } from "./containers.js";
import type { Installation } from "./installation.js";
import { KEY } from "./keys.js";
import type { Problem } from "./problem.js";
import { problemsOf } from "./problems.js";

/** The first error that would be new if the installation were otherwise. */
function errorIf(otherwise: Installation, problems: readonly Problem[]): Problem | undefined {
  const reported = new Set(
    problems.flatMap(({ severity, code, subject }) => (severity === "error" ? `${code} ${subject}` : [])),
  );
  return problemsOf(otherwise).find(
    ({ severity, code, subject }) => severity === "error" && !reported.has(`${code} ${subject}`),
  );
}

/** Where the version is only assumed, what the other one would add. */
export function versionDoubt(installation: Installation, problems: readonly Problem[]): string | undefined {
  if (!installation.version.assumed) return undefined;
  const error = errorIf({ ...installation, version: { ...installation.version, major: 2 } }, problems);
  return error && `Under Hadoop 2 there would be another error: ${error.message}`;
}

/** Where the nodes are not counted, what the smallest cluster would add. */
export function sizeDoubt(installation: Installation, problems: readonly Problem[]): string | undefined {
  if (installation.nodes) return undefined;
  const error = errorIf({ ...installation, nodes: { value: 1, source: "assumed" } }, problems);
  return error && `With only one node there would be another error: ${error.message}`;
}

/** One vcore is never refused, so limits on vcores matter only to a job that asks for more. */
function asksForVcores({ containers }: Scene): boolean {
  return containers.some(({ vcores, onlyIf }) => vcores.value > 1 && !onlyIf);
}

function leftToPlatform(scene: Scene): string[] {
  const left = [...scene.configuration.leftToPlatform].filter(
    ([key]) => !key.endsWith("-vcores") || asksForVcores(scene),
  );
  return Object.entries(groupBy(left, ([, platform]) => platform)).map(
    ([platform, keys]) =>
      `what ${platform} sets for ${keys.map(([key]) => key).join(", ")} (give a node's folder too, or --set)`,
  );
}

function ofTheNode(scene: Scene): string[] {
  const { cluster, configuration } = scene;
  const isOpen = (key: string, { assumed, at }: typeof cluster.node): boolean =>
    assumed === true && at === undefined && !configuration.leftToPlatform.has(key);
  return [
    ...(isOpen(KEY.node, cluster.node) ? [`a node's size (${cluster.node.source})`] : []),
    ...(isOpen(KEY.nodeVcores, cluster.nodeVcores) && asksForVcores(scene)
      ? [`a node's vcores (--set ${KEY.nodeVcores}=N)`]
      : []),
  ];
}

function ofTheFiles({ configuration, cluster }: Scene): string[] {
  const { seesCluster, unknown, findings, allocations } = configuration.installation;
  const named = configuration.winner("yarn.scheduler.fair.allocation.file");
  const unread = findings.filter(({ code, severity }) => code === "not-read" && severity === "warning");
  return [
    ...(seesCluster ? [] : ["the cluster's limits (give its yarn-site.xml too)"]),
    ...(named && !allocations && cluster.scheduler.value === "fair"
      ? [`the allocation file named at ${shortPlaceText(named)}`]
      : []),
    ...unread.flatMap(({ at }) => (at ? `what ${shortPlaceText(at)} brings in` : [])),
    ...unknown,
  ];
}

/** What a check needs and the input lacks, where it could turn a yes into a no. */
export function unknownsOf(scene: Scene, problems: readonly Problem[]): string[] {
  return unique([
    ...ofTheFiles(scene),
    ...leftToPlatform(scene),
    ...ofTheNode(scene),
    ...problems.flatMap(({ lacks }) => lacks ?? []),
    ...scene.containers.flatMap(({ placement }) => placement.lacks ?? placement.queue?.lacks ?? []),
  ]);
}
