import { capitalize } from "remeda";
import type { Change } from "../../../warden/conf/finding.js";
import { mostToOfferMb } from "./check-node.js";
import { type Cluster, isLeftToWarden } from "./cluster.js";
import type { Configuration } from "./configuration.js";
import type { Container } from "./containers.js";
import { currentName, KEY } from "./keys.js";
import { floorTo, type Problem } from "./problem.js";

const UNSEEN = "That holds under YARN's defaults, as the cluster's own yarn-site.xml is not given.";

/** `A map task`, or `In cluster mode, the Spark driver`. */
export function opening({ title, onlyIf }: Container): string {
  return onlyIf ? `In ${onlyIf}, ${title}` : capitalize(title);
}

/** The largest size within `roomMb` that is granted as asked, if the container can run in it. */
export function fittingMb({ step, minimum }: Cluster, container: Container, roomMb: number): number | undefined {
  const sizeMb = floorTo(roomMb, step.value);
  return sizeMb >= Math.max(container.leastMb, minimum.value) ? sizeMb : undefined;
}

/** For a node too small for even the least container: more of its RAM, if it has more. */
export function growNode(configuration: Configuration, sizeMb: number): Change[] {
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
  const outcome =
    master || framework === "spark" || framework === "flink"
      ? "The job cannot start."
      : "The job is killed when it asks.";
  // A client's folder often has the cluster's maximum and no word of its nodes.
  const clientOnly = !overMaximum && node.source === "default" && limits.maximum.at !== undefined;
  const { seesCluster } = configuration.installation;
  const changes = seesCluster ? makeFit(configuration, cluster, container) : [];
  const largest =
    framework === "spark" ? changes.find(({ key }) => currentName(key).endsWith(".memory"))?.value : undefined;
  const remarks = [
    largest && `The largest that fits has a heap of ${largest}.`,
    clientOnly && `That holds unless the nodes' own files set ${KEY.node}.`,
    !seesCluster && UNSEEN,
    caveat,
  ];
  const raised = [...(overNode ? [KEY.node] : []), ...(overMaximum ? [limits.maximum.key] : [])].join(" and ");
  return {
    ...common,
    code:
      overNode && node.value < limits.maximum.value ? "no-node-fits" : overMaximum ? "above-maximum" : "no-node-fits",
    severity: onlyIf || clientOnly || !seesCluster ? "warning" : "error",
    lacks: clientOnly && !onlyIf ? `the nodes' ${KEY.node}` : undefined,
    message: [`${asks}, ${limitsPassed.join(" and ")}.`, outcome, ...remarks].filter(Boolean).join(" "),
    changes,
    advice: `${changes.length > 0 ? "Or raise" : "Raise"} ${raised} to at least ${ask.value}${overNode ? ", on nodes with the RAM for it" : ""}.`,
  };
}

function vcoreProblems({ nodeVcores }: Cluster, container: Container): Problem[] {
  const { configuration, vcores, limits, onlyIf, name } = container;
  const { maximumVcores, effectiveVcores } = limits;
  // A node with no vcores has a finding of its own.
  if (vcores.assumed || nodeVcores.value < 1 || (vcores.value >= 0 && vcores.value <= effectiveVcores)) return [];
  const bound = effectiveVcores === maximumVcores.value ? maximumVcores : nodeVcores;
  const limit = `${bound === nodeVcores ? "a node has" : "the maximum is"} ${effectiveVcores} (${bound.source})`;
  const message = `${opening(container)} asks for ${vcores.value} vcores (${vcores.source}), and ${limit}. YARN refuses that even when it schedules by memory alone.`;
  const common = { code: "vcores-above-maximum", subject: name, at: vcores.at ?? bound.at };
  const raise = `${bound.key} to at least ${vcores.value}.`;
  if (!configuration.installation.seesCluster && vcores.value > 0)
    return [{ ...common, severity: "warning", message: `${message} ${UNSEEN}`, advice: `Raise ${raise}` }];
  const isKey = bound.key?.startsWith("yarn.") === true;
  const lowered = configuration.set(vcores.key ?? "", vcores.value < 0 ? 1 : effectiveVcores);
  const changes = effectiveVcores >= 1 ? [lowered] : isKey ? [configuration.set(bound.key ?? "", vcores.value)] : [];
  const advice = vcores.value < 0 ? undefined : `${changes.length > 0 ? "Or raise" : "Raise"} ${raise}`;
  return [{ ...common, severity: onlyIf ? "warning" : "error", message, changes, advice }];
}

export function refusalProblems(cluster: Cluster, container: Container): Problem[] {
  const refused = container.grantedMb === undefined && !container.ask.assumed && cluster.node.value > 0;
  return [
    ...(refused ? [refusal(container.configuration, cluster, container)] : []),
    ...vcoreProblems(cluster, container),
  ];
}
