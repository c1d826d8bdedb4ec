import { capitalize, firstBy } from "remeda";
import type { Change } from "../finding.js";
import { lowerStep, mostToOfferMb } from "./check-node.js";
import { type Cluster, fairQueueOf, isLeftToWarden } from "./cluster.js";
import type { Configuration } from "./configuration.js";
import { type Container, grantOf } from "./containers.js";
import { DECIMAL } from "./formats.js";
import { KEY } from "./keys.js";
import { floorTo, type Problem } from "./problem.js";

/** `A map task`, or `In cluster mode, the Spark driver`. */
export function opening({ title, onlyIf }: Container): string {
  return onlyIf ? `In ${onlyIf}, ${title}` : capitalize(title);
}

/** The largest size within `roomMb` that is granted as asked, if the container can run in it. */
function fittingMb({ step, minimum }: Cluster, container: Container, roomMb: number): number | undefined {
  const sizeMb = floorTo(roomMb, step.value);
  return sizeMb >= Math.max(container.leastMb, minimum.value) ? sizeMb : undefined;
}

/** For a node too small for even the least container: more of its RAM, if it has more. */
function growNode(configuration: Configuration, sizeMb: number): Change[] {
  const { physicalMb } = configuration.installation;
  const hasRoom = physicalMb === undefined || sizeMb <= mostToOfferMb(physicalMb);
  return hasRoom && !isLeftToWarden(configuration, KEY.node) ? [configuration.set(KEY.node, sizeMb)] : [];
}

function makeFit(configuration: Configuration, cluster: Cluster, container: Container): Change[] {
  const { effectiveMb, maximum } = container.limits;
  if (effectiveMb >= container.leastMb)
    return container.resize(fittingMb(cluster, container, effectiveMb) ?? effectiveMb);
  const wantedMb = Math.ceil(container.leastMb / 128) * 128;
  if (!cluster.node.assumed && cluster.node.value < container.leastMb) return growNode(configuration, wantedMb);
  return maximum.key?.startsWith("yarn.") ? [configuration.set(maximum.key, wantedMb)] : [];
}

function refusal(configuration: Configuration, cluster: Cluster, container: Container): Problem {
  const { ask, limits, name, master, framework, onlyIf, caveat } = container;
  const { node } = cluster;
  const asks = `${opening(container)} asks for ${ask.value} MB${framework === "spark" ? " with overhead" : ""} (${ask.source})`;
  const common = { subject: name, at: ask.at ?? (ask.value > node.value ? node.at : undefined) ?? limits.maximum.at };
  if (ask.value < 0) {
    return {
      ...common,
      code: "bad-value",
      severity: "error",
      message: `${asks}, and YARN refuses a negative size.`,
      changes: container.resize(1024),
    };
  }
  const overNode = !node.assumed && ask.value > node.value;
  const overMaximum = !limits.maximum.assumed && ask.value > limits.maximum.value;
  const limitsPassed = [
    ...(overNode ? [`more than any node has (${node.value} MB, ${node.source})`] : []),
    ...(overMaximum ? [`above the maximum allocation (${limits.maximum.value} MB, ${limits.maximum.source})`] : []),
  ];
  const outcome = master || framework === "spark" ? "The job cannot start." : "The job is killed when it asks.";
  // A client's folder often has the cluster's maximum and no word of its nodes.
  const clientOnly = !overMaximum && node.source === "default" && limits.maximum.at !== undefined;
  const changes = makeFit(configuration, cluster, container);
  const largest = framework === "spark" ? changes.find(({ key }) => key.endsWith(".memory"))?.value : undefined;
  const remarks = [
    largest && `The largest that fits has a heap of ${largest}.`,
    clientOnly && `That holds unless the nodes' own files set ${KEY.node}.`,
    caveat,
  ];
  const raised = [...(overNode ? [KEY.node] : []), ...(overMaximum ? [limits.maximum.key] : [])].join(" and ");
  return {
    ...common,
    code:
      overNode && node.value < limits.maximum.value ? "no-node-fits" : overMaximum ? "above-maximum" : "no-node-fits",
    severity: onlyIf || clientOnly ? "warning" : "error",
    message: [`${asks}, ${limitsPassed.join(" and ")}.`, outcome, ...remarks].filter(Boolean).join(" "),
    changes,
    advice: `${changes.length > 0 ? "Or raise" : "Raise"} ${raised} to at least ${ask.value}${overNode ? ", on nodes with the RAM for it" : ""}.`,
  };
}

function vcoreProblems(configuration: Configuration, container: Container): Problem[] {
  const { vcores, limits, onlyIf, name } = container;
  if (vcores.assumed || (vcores.value >= 0 && vcores.value <= limits.effectiveVcores)) return [];
  const limit =
    limits.effectiveVcores === limits.maximumVcores.value
      ? `the maximum is ${limits.effectiveVcores} (${limits.maximumVcores.source})`
      : `a node has ${limits.effectiveVcores}`;
  const message = `${opening(container)} asks for ${vcores.value} vcores, and ${limit}. YARN refuses that even when it schedules by memory alone.`;
  const change =
    limits.effectiveVcores < 1
      ? configuration.set(KEY.maximumVcores, 4)
      : configuration.set(vcores.key ?? "", vcores.value < 0 ? 1 : limits.effectiveVcores);
  return [
    {
      code: "vcores-above-maximum",
      severity: onlyIf ? "warning" : "error",
      subject: name,
      at: vcores.at,
      message,
      changes: [change],
    },
  ];
}

export function refusalProblems(configuration: Configuration, cluster: Cluster, container: Container): Problem[] {
  const refused = container.grantedMb === undefined && !container.ask.assumed && cluster.node.value > 0;
  return [...(refused ? [refusal(configuration, cluster, container)] : []), ...vcoreProblems(configuration, container)];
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

function roomProblems(
  configuration: Configuration,
  cluster: Cluster,
  master: Container,
  tasks: readonly Container[],
): Problem[] {
  const nodes = configuration.installation.nodes?.value;
  // On one node every task must fit beside the AM. On several, only an AM that wastes its node is worth a word.
  const task = firstBy(tasks, [({ grantedMb }) => grantedMb ?? 0, nodes === 1 ? "desc" : "asc"]);
  const leftMb = cluster.node.value - (master.grantedMb ?? 0);
  if (task?.grantedMb === undefined || task.grantedMb <= leftMb) return [];
  const outcome =
    nodes === undefined
      ? "On a single node the job waits for ever; on several, each AM takes a node to itself."
      : nodes === 1
        ? "With one node, the job waits for ever."
        : `Each AM takes one of the ${nodes} nodes to itself, and ${nodes} jobs at once would all wait for ever.`;
  const message = `${opening(master)} is granted ${master.grantedMb} of a node's ${cluster.node.value} MB, which leaves no room for ${task.title} of ${task.grantedMb} MB. ${outcome}`;
  const severity = nodes === 1 ? "error" : "warning";
  return [
    {
      code: "am-leaves-no-room",
      severity,
      subject: master.name,
      at: master.ask.at ?? cluster.node.at,
      message,
      changes: makeRoom(configuration, cluster, master, task),
    },
  ];
}

/** The share of the cluster that AMs may hold, which can be judged only when the number of nodes is known. */
function shareProblems(configuration: Configuration, cluster: Cluster, master: Container): Problem[] {
  const { nodes, allocations, version } = configuration.installation;
  if (nodes === undefined || master.grantedMb === undefined) return [];
  const totalMb = nodes.value * cluster.node.value;
  const common = { code: "am-share", subject: master.name };
  if (cluster.scheduler.value === "fair") {
    const share = fairQueueOf(configuration, master.queue)?.masterShare ?? allocations?.masterShare;
    const limitMb = Math.floor(totalMb * (share?.value ?? 0.5));
    if (version.major === 2 || limitMb < 0 || master.grantedMb <= limitMb) return [];
    const message = `${opening(master)} is granted ${master.grantedMb} MB, and maxAMShare lets AMs have ${limitMb} of the cluster's ${totalMb} MB, so the job stays in ACCEPTED.`;
    const sizeMb = fittingMb(cluster, master, limitMb);
    const advice = `${sizeMb ? "Or set" : "Set"} the queue's <maxAMShare> to ${Math.ceil((100 * master.grantedMb) / totalMb) / 100} in the allocation file.`;
    return [
      { ...common, severity: "warning", at: share?.at, message, changes: sizeMb ? master.resize(sizeMb) : [], advice },
    ];
  }
  const share =
    configuration.optional(`yarn.scheduler.capacity.root.${master.queue}.maximum-am-resource-percent`, DECIMAL) ??
    configuration.get(KEY.masterShare, DECIMAL);
  const limitMb = Math.ceil((totalMb * share.value) / cluster.minimum.value) * cluster.minimum.value;
  const wanted = Math.ceil((20 * master.grantedMb) / totalMb) / 10;
  if (2 * master.grantedMb <= limitMb || wanted > 0.5 || share.assumed) return [];
  const message = `AMs may hold ${limitMb} of the cluster's ${totalMb} MB, and ${master.title} takes ${master.grantedMb}, so a second job waits in ACCEPTED until the first ends.`;
  return [
    { ...common, severity: "note", at: share.at, message, changes: [configuration.set(share.key ?? "", wanted)] },
  ];
}

export function masterProblems(
  configuration: Configuration,
  cluster: Cluster,
  containers: readonly Container[],
): Problem[] {
  if (cluster.node.assumed) return [];
  const granted = containers.filter(({ grantedMb, ask }) => grantedMb !== undefined && !ask.assumed);
  return granted
    .filter(({ master, onlyIf }) => master && !onlyIf)
    .flatMap((master) => {
      const tasks = granted.filter((task) => !task.master && task.framework === master.framework);
      return [...roomProblems(configuration, cluster, master, tasks), ...shareProblems(configuration, cluster, master)];
    });
}
