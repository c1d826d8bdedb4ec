import { InputError } from "../../model/errors.js";
import { didYouMean } from "../../model/text.js";
import { type Finding, type Sourced, worstFirst } from "../finding.js";
import { masterProblems, refusalProblems } from "./check-asks.js";
import { bufferProblems, heapProblems, wasteProblems } from "./check-inside.js";
import { ignoredKeys, keyProblems } from "./check-keys.js";
import { enforcementProblems, nodeProblems, startUpProblems } from "./check-node.js";
import { type Cluster, readCluster } from "./cluster.js";
import { Configuration, removal, TRIED } from "./configuration.js";
import { type Container, readContainers } from "./containers.js";
import { type Installation, withChanges } from "./installation.js";
import { currentName, familyOf, intendedKey, isMemoryKey, KEY } from "./keys.js";
import type { Problem } from "./problem.js";
import { withFixes } from "./repair.js";
import { optionProblems } from "./request.js";
import { ignoredTezKeys } from "./tez.js";

/** A figure that is not known is null, and so is the grant of an ask that is refused. */
export interface ContainerReport {
  readonly name: string;
  readonly askedMb: number;
  readonly grantedMb: number | null;
  readonly heapMb: number | null;
  readonly lostMb: number | null;
  readonly vcores: number;
  readonly perNode: number | null;
  readonly askedFrom: string;
  readonly heapFrom: string;
  readonly onlyIf?: string;
}

export interface SettingReport {
  readonly name: string;
  readonly key?: string;
  readonly value: number | string | null;
  readonly from: string;
}

export interface CheckReport {
  readonly hadoop: { readonly version: string; readonly basis: string; readonly doubt?: string };
  readonly files: readonly { readonly path: string; readonly properties: number; readonly final: readonly string[] }[];
  readonly scheduler: Cluster["scheduler"]["value"];
  readonly physicalMb: number | null;
  readonly nodeMb: number | null;
  readonly settings: readonly SettingReport[];
  readonly containers: readonly ContainerReport[];
  readonly findings: readonly Finding[];
}

/** In the order of repair: what the files say, then the node, then what must fit on it, then what is inside that. */
function problemsOf(installation: Installation): Problem[] {
  const configuration = new Configuration(installation);
  const cluster = readCluster(configuration);
  const fatal = startUpProblems(configuration, cluster);
  const containers = readContainers(configuration, cluster);
  const each = (check: (container: Container) => Problem[]): Problem[] => containers.flatMap(check);
  const sizes = (): Problem[] => [
    ...nodeProblems(configuration, cluster),
    ...each((container) => refusalProblems(configuration, cluster, container)),
    ...masterProblems(configuration, cluster, containers),
    ...worstFirst(each((container) => wasteProblems(configuration, cluster, container))),
    ...each(heapProblems),
    ...each((container) => bufferProblems(configuration, container)),
  ];
  const problems = [
    ...ignoredKeys(configuration, cluster),
    ...ignoredTezKeys(configuration),
    ...each((container) => optionProblems(configuration, container)),
    ...(fatal.length > 0 ? fatal : sizes()),
    ...enforcementProblems(configuration, containers),
  ];
  // Last to be worked out, because a value is known to be bad only once it has been read.
  return [...keyProblems(configuration), ...configuration.badValues, ...problems];
}

function settingReports(cluster: Cluster, containers: readonly Container[], { nodes }: Installation): SettingReport[] {
  const report = (name: string, sourced: Sourced<number | string> | undefined): SettingReport[] =>
    sourced ? [{ name, key: sourced.key, value: sourced.assumed ? null : sourced.value, from: sourced.source }] : [];
  const queueCaps = new Map(
    containers
      .filter(({ limits }) => limits.maximum.key !== KEY.maximum)
      .map(({ queue, limits }) => [queue, limits.maximum]),
  );
  return [
    ...report("scheduler", cluster.scheduler),
    ...report("node MB", cluster.node),
    ...report("minimum MB", cluster.minimum),
    ...report("step MB", cluster.step),
    ...report("maximum MB", cluster.maximum),
    ...[...queueCaps].flatMap(([queue, maximum]) => report(`maximum MB in ${queue}`, maximum)),
    ...report("node vcores", cluster.nodeVcores),
    ...report("NodeManager heap MB", cluster.nodeManagerHeap),
    ...report("nodes", nodes),
  ];
}

function containerReport({ name, ask, grantedMb, heap, vcores, perNode, onlyIf }: Container): ContainerReport {
  return {
    name,
    askedMb: ask.value,
    grantedMb: grantedMb ?? null,
    heapMb: heap?.value ?? null,
    lostMb: grantedMb === undefined ? null : grantedMb - ask.value,
    vcores: vcores.value,
    perNode: perNode ?? null,
    askedFrom: ask.source,
    heapFrom: heap?.source ?? "the JVM's default",
    onlyIf,
  };
}

/** The installation with `--set` applied. Each value replaces every definition of its key, and an empty one leaves none. */
export function withTrials(
  installation: Installation,
  trials: readonly (readonly [key: string, value: string])[],
): Installation {
  const settings = [...installation.settings.values()].flat();
  for (const [key] of trials) {
    if (isMemoryKey(key) || settings.some((setting) => setting.key === key || setting.value.includes(`\${${key}}`)))
      continue;
    const meant = intendedKey(key);
    const hint = meant ? `; did you mean ${meant}?` : didYouMean(key, Object.values(KEY));
    throw new InputError(`${TRIED}: ${key} is neither a memory setting nor a key of these files${hint}`);
  }
  const values = new Map(trials.map(([key, value]) => [currentName(key), value]));
  const replaced = [...installation.settings].flatMap(([name, list]) =>
    list.filter(({ key }) => values.has(currentName(key)) && !familyOf(currentName(key)).tolerated.includes(name)),
  );
  const given = [...values].flatMap(([key, value]) => (value === "" ? [] : { file: TRIED, key, value }));
  return withChanges(installation, [...replaced.map(removal), ...given]);
}

/** Where the version is only assumed, the first error that the other one would add. */
function doubtOf(installation: Installation, findings: readonly Finding[]): string | undefined {
  if (!installation.version.assumed) return undefined;
  const reported = new Set(findings.flatMap(({ severity, code }) => (severity === "error" ? code : [])));
  const older = problemsOf({ ...installation, version: { ...installation.version, major: 2 } });
  const error = older.find(({ severity, code }) => severity === "error" && !reported.has(code));
  return error && `Under Hadoop 2 there would be another error: ${error.message}`;
}

export function checkYarn(installation: Installation): CheckReport {
  const { version, folders, heaps } = installation;
  const configuration = new Configuration(installation);
  const cluster = readCluster(configuration);
  const containers = readContainers(configuration, cluster);
  const findings = withFixes(installation, problemsOf);
  for (const daemon of ["resourcemanager", "historyserver"]) heaps.heapOf(daemon);
  const files = [...installation.settings].flatMap(([name, settings]) => {
    const path = folders.files.get(name);
    return path === undefined
      ? []
      : [{ path, properties: settings.length, final: settings.filter(({ final }) => final).map(({ key }) => key) }];
  });
  return {
    hadoop: { version: version.name, basis: version.basis, doubt: doubtOf(installation, findings) },
    files,
    scheduler: cluster.scheduler.value,
    physicalMb: installation.physicalMb ?? null,
    nodeMb: cluster.node.assumed ? null : cluster.node.value,
    settings: settingReports(cluster, containers, installation),
    containers: containers.map(containerReport),
    findings: worstFirst([
      ...installation.findings,
      ...findings,
      ...heaps.findings,
      ...(version.mapr ? heaps.lostHandOver() : []),
    ]),
  };
}
