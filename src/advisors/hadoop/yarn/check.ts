import { type Finding, type Sourced, worstFirst } from "../../../warden/conf/finding.js";
import type { Cluster } from "./cluster.js";
import { Configuration } from "./configuration.js";
import { type Container, readScene, type Scene } from "./containers.js";
import type { Installation } from "./installation.js";
import { problemsIn, problemsOf } from "./problems.js";
import { type QueueReport, queueReports } from "./queues/report.js";
import { withFixes } from "./repair.js";
import { sizeDoubt, unknownsOf, versionDoubt } from "./unknowns.js";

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
  /** Where the nodes are not counted, the error that a single one would bring. */
  readonly nodesDoubt?: string;
  readonly settings: readonly SettingReport[];
  readonly containers: readonly ContainerReport[];
  readonly queues: readonly QueueReport[];
  readonly findings: readonly Finding[];
  /** What a check needs and the input lacks. With any, the verdict is not a yes. */
  readonly unknown: readonly string[];
  /** What was left out and has its default. */
  readonly assumed: readonly string[];
}

function settingReports({ configuration, cluster, queues, containers }: Scene): SettingReport[] {
  const report = (name: string, sourced: Sourced<number | string> | undefined): SettingReport[] =>
    sourced ? [{ name, key: sourced.key, value: sourced.assumed ? null : sourced.value, from: sourced.source }] : [];
  const queueCaps = new Map(
    containers
      .filter(({ limits }) => limits.maximum !== cluster.maximum)
      .map(({ queue, limits }) => [queue.value, limits.maximum]),
  );
  const leaves = queues && { value: queues.all.filter(({ leaf }) => leaf).length || 1, source: queues.source };
  return [
    ...report("scheduler", cluster.scheduler),
    ...report("node MB", cluster.node),
    ...report("minimum MB", cluster.minimum),
    ...report("step MB", cluster.step),
    ...report("maximum MB", cluster.maximum),
    ...[...queueCaps].flatMap(([queue, maximum]) => report(`maximum MB in ${queue}`, maximum)),
    ...report("node vcores", cluster.nodeVcores),
    ...report("maximum vcores", cluster.maximumVcores),
    ...report("NodeManager heap MB", cluster.nodeManagerHeap),
    ...report("nodes", configuration.installation.nodes),
    ...report("queues", leaves),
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
    heapFrom: heap?.source ?? (ask.assumed ? "not known" : "the JVM's default"),
    onlyIf,
  };
}

function fileReports({ files, settings, homes }: Installation): CheckReport["files"] {
  return files.map((path) => {
    // What a site file includes counts as its own.
    const own = [...settings].flatMap(([name, list]) => {
      const home = homes.get(name);
      return home?.file === path && !home.spell ? list : list.filter(({ file }) => file === path);
    });
    return { path, properties: own.length, final: own.filter(({ final }) => final).map(({ key }) => key) };
  });
}

export function checkYarn(installation: Installation): CheckReport {
  const { version, heaps } = installation;
  const scene = readScene(new Configuration(installation));
  const { cluster, containers, queues } = scene;
  const problems = problemsIn(scene);
  const [doubt, nodesDoubt] = [versionDoubt(installation, problems), sizeDoubt(installation, problems)];
  for (const daemon of ["resourcemanager", "historyserver"]) heaps.heapOf(daemon);
  return {
    hadoop: { version: version.name, basis: version.basis, doubt },
    files: fileReports(installation),
    scheduler: cluster.scheduler.value,
    physicalMb: installation.physicalMb ?? null,
    nodeMb: cluster.node.assumed ? null : cluster.node.value,
    nodesDoubt,
    settings: settingReports(scene),
    containers: containers.map(containerReport),
    queues: queueReports(scene),
    findings: worstFirst([
      ...installation.findings,
      ...withFixes(installation, problemsOf),
      ...heaps.findings,
      ...(version.mapr ? heaps.lostHandOver() : []),
    ]),
    unknown: [
      ...unknownsOf(scene, problems),
      ...(doubt ? ["the Hadoop version (--hadoop)"] : []),
      ...(nodesDoubt ? ["the number of nodes (--nodes)"] : []),
    ],
    assumed: [
      ...(version.assumed && !doubt ? [version.name] : []),
      ...(queues?.stock && installation.seesCluster ? ["the default queues"] : []),
    ],
  };
}
