import { firstBy } from "remeda";
import type { Change } from "../../../warden/conf/finding.js";
import { fittingMb, growNode, opening } from "./check-asks.js";
import { lowerStep } from "./check-node.js";
import type { Cluster } from "./cluster.js";
import type { Configuration } from "./configuration.js";
import { type Container, grantOf, nodeHolds, type Scene } from "./containers.js";
import { KEY } from "./keys.js";
import { floorTo, type Problem } from "./problem.js";
import type { Amount } from "./queues/amount.js";

/** One job's containers that YARN grants. */
export interface GrantedJob {
  readonly master: Container;
  readonly tasks: readonly Container[];
}

export function grantedJobs({ workloads, cluster }: Scene): GrantedJob[] {
  if (cluster.node.assumed) return [];
  return workloads.flatMap(({ containers }) => {
    const granted = containers.filter(
      ({ grantedMb, ask, onlyIf, vcores, limits }) =>
        grantedMb && !ask.assumed && !onlyIf && vcores.value <= limits.effectiveVcores,
    );
    const master = granted.find((container) => container.master);
    return master ? [{ master, tasks: granted.filter((container) => !container.master) }] : [];
  });
}

export function amountOf({ grantedMb = 0, grantedVcores }: Container): Amount {
  return { mb: grantedMb, vcores: grantedVcores };
}

/** Shrinks the AM if that is enough, then both, then the step, and grows the node only as a last resort. */
function makeRoom(configuration: Configuration, cluster: Cluster, master: Container, task: Container): Change[] {
  const nodeMb = cluster.node.value;
  const masterMb = fittingMb(cluster, master, nodeMb - (task.grantedMb ?? 0));
  if (masterMb !== undefined && masterMb >= Math.min(1024, nodeMb / 4)) return master.resize(masterMb);
  const halfMb = fittingMb(cluster, master, Math.min(master.grantedMb ?? 0, nodeMb / 2));
  const taskMb =
    halfMb === undefined ? undefined : fittingMb(cluster, task, Math.min(task.grantedMb ?? 0, nodeMb - halfMb));
  const shrink = (container: Container, sizeMb: number): Change[] =>
    sizeMb < (container.grantedMb ?? 0) ? container.resize(sizeMb) : [];
  if (halfMb !== undefined && taskMb !== undefined) return [...shrink(master, halfMb), ...shrink(task, taskMb)];
  const coarsestMb = Math.max(cluster.step.value, cluster.minimum.value);
  const stepMb = [512, 256, 128].find((sizeMb) => sizeMb < coarsestMb && 2 * sizeMb <= nodeMb);
  if (stepMb !== undefined) return lowerStep(configuration, cluster, stepMb);
  return growNode(
    configuration,
    grantOf(cluster, master.limits, master.leastMb) + Math.ceil(task.leastMb / 128) * 128 + 512,
  );
}

function freeVcores({ nodeVcores, stepVcores, minimumVcores }: Cluster, master: Container, task: Container): Change[] {
  const [larger, other] = master.grantedVcores > task.grantedVcores ? [master, task] : [task, master];
  const left = floorTo(nodeVcores.value - other.grantedVcores, Math.max(1, stepVcores.value));
  return left >= Math.max(1, minimumVcores.value) && !larger.vcores.assumed
    ? [larger.configuration.set(larger.vcores.key ?? "", left)]
    : [task.configuration.set(KEY.nodeVcores, master.grantedVcores + task.grantedVcores)];
}

function besideMaster(
  { configuration, cluster }: Scene,
  { master, tasks }: GrantedJob,
  figure: keyof Amount,
): Problem[] {
  const nodes = configuration.installation.nodes?.value;
  const [node, unit] = figure === "mb" ? [cluster.node, "MB"] : [cluster.nodeVcores, "vcores"];
  // On one node every task must fit beside the AM. On several, only an AM that wastes its node is worth a word.
  const task = firstBy(tasks, [(container) => amountOf(container)[figure], (nodes ?? 1) === 1 ? "desc" : "asc"]);
  if (task === undefined || node.assumed) return [];
  const [own, wanted] = [amountOf(master)[figure], amountOf(task)[figure]];
  if (own + wanted <= node.value) return [];
  const outcome =
    nodes === undefined
      ? "On a single node the job waits for ever; on several, such a task cannot share its AM's node."
      : nodes === 1
        ? "With one node, the job waits for ever."
        : `Each AM takes one of the ${nodes} nodes to itself, and ${nodes} jobs at once would all wait for ever.`;
  return [
    {
      code: "am-leaves-no-room",
      severity: nodes === 1 ? "error" : "warning",
      subject: `${master.name} ${figure}`,
      at: (figure === "mb" ? master.ask.at : task.vcores.at) ?? node.at,
      message: `${opening(master)} is granted ${own} of a node's ${node.value} ${unit}, which leaves no room for ${task.title} of ${wanted} ${unit}. ${outcome}`,
      changes: figure === "mb" ? makeRoom(configuration, cluster, master, task) : freeVcores(cluster, master, task),
    },
  ];
}

export function roomProblems(scene: Scene): Problem[] {
  const figures: (keyof Amount)[] = scene.cluster.countsVcores ? ["mb", "vcores"] : ["mb"];
  return grantedJobs(scene).flatMap((job) => figures.flatMap((figure) => besideMaster(scene, job, figure)));
}

/** Whether vcores keep enough containers off a node to be worth a finding. */
export function idlesMemory(byMemory: number, byVcores: number): boolean {
  return byMemory >= byVcores + 2 && byMemory >= 1.5 * byVcores;
}

/** Judged by the task that takes the most memory for each vcore: if that cannot fill a node, none can. */
export function idleProblems({ configuration, cluster, containers }: Scene): Problem[] {
  const tasks = containers.filter(({ master }) => !master);
  const task = firstBy(tasks, [({ grantedMb = 0, grantedVcores }) => grantedMb / Math.max(1, grantedVcores), "desc"]);
  const isOpen = ({ ask, vcores, perNode }: Container): boolean => ask.assumed || vcores.assumed || !perNode;
  if (!task?.grantedMb || tasks.some(isOpen)) return [];
  const { node, nodeVcores, step } = cluster;
  const { byMemory, byVcores } = nodeHolds(cluster, task.grantedMb, task.grantedVcores);
  if (!idlesMemory(byMemory, byVcores)) return [];
  const largestMb = Math.min(floorTo(node.value / byVcores, step.value), task.limits.effectiveMb);
  return [
    {
      code: "vcores-bind",
      severity: "warning",
      subject: KEY.nodeVcores,
      gain: true,
      at: nodeVcores.at ?? node.at,
      message: `Cores bind: a node's ${nodeVcores.value} vcores (${nodeVcores.source}) hold ${byVcores} of ${task.name}, and its ${node.value} MB would hold ${byMemory}, so ${(byMemory - byVcores) * task.grantedMb} MB stay idle.`,
      changes: [configuration.set(KEY.nodeVcores, byMemory * Math.max(1, task.grantedVcores))],
      advice: `If the node has fewer cores than that, they are shared.${largestMb > task.grantedMb ? ` Or keep the vcores, and let each ask for ${largestMb} MB.` : ""}`,
    },
  ];
}
