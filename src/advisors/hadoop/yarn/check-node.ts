import type { Change, Sourced } from "../../../warden/conf/finding.js";
import { type Cluster, isLeftToWarden, UNDETECTED_VCORES } from "./cluster.js";
import type { Configuration } from "./configuration.js";
import type { Container } from "./containers.js";
import { DECIMAL, SWITCH } from "./formats.js";
import { KEY } from "./keys.js";
import { floorTo, type Problem } from "./problem.js";

/** The NodeManager itself warns above 80% of the RAM. On a large machine this much is enough. */
const AMPLE_RESERVE_MB = 8192;
/** What a JVM reserves beside its heap: class space, code cache, thread stacks and malloc arenas. */
const RESERVED_ADDRESS_SPACE_MB = 2000;
const FINEST_STEP_MB = 128;

/** The most of this RAM that containers should be offered. */
export function mostToOfferMb(physicalMb: number): number {
  return physicalMb - Math.min(AMPLE_RESERVE_MB, Math.ceil(physicalMb / 5));
}

/** The edits that make `sizeMb` both the smallest grant and the step. */
export function lowerStep(
  configuration: Configuration,
  { minimum, step, scheduler }: Cluster,
  sizeMb: number,
): Change[] {
  const increment =
    scheduler.value === "fair" && step.value !== sizeMb ? [configuration.set(step.key ?? KEY.increment, sizeMb)] : [];
  return [
    ...(minimum.value > sizeMb || increment.length === 0
      ? [configuration.set(minimum.key ?? KEY.minimum, sizeMb)]
      : []),
    ...increment,
  ];
}

type Bounds = Record<"minimum" | "step" | "maximum", Sourced<number>>;

function boundProblems(configuration: Configuration, fair: boolean, bounds: Bounds, unit: "MB" | "vcores"): Problem[] {
  const { minimum, maximum, step } = bounds;
  const [usualMinimum, usualStep, usualMaximum] = unit === "MB" ? [1024, 512, 8192] : [1, 1, 4];
  const refused = ({ key = "", at }: Sourced<number>, cause: string, value: number): Problem[] => {
    const message = `${cause}, so the scheduler cannot work.`;
    const changes = [configuration.set(key, value)];
    return [{ code: "bad-allocation-limits", severity: "error", subject: key, at: at ?? minimum.at, message, changes }];
  };
  if (minimum.value < (fair ? 0 : 1))
    return refused(minimum, `The minimum allocation is ${minimum.value} ${unit}`, usualMinimum);
  if (step.value <= 0) return refused(step, `The increment is ${step.value} ${unit}`, usualStep);
  if (maximum.value <= 0) return refused(maximum, `The maximum allocation is ${maximum.value} ${unit}`, usualMaximum);
  if (minimum.value <= maximum.value || minimum.assumed || maximum.assumed) return [];
  const cause = `The minimum allocation, ${minimum.value} ${unit}, is above the maximum, ${maximum.value} ${unit}`;
  return minimum.at
    ? refused(maximum, cause, minimum.value)
    : refused({ ...minimum, at: maximum.at }, cause, maximum.value);
}

/** Settings with which the scheduler does not start. */
export function startUpProblems(configuration: Configuration, cluster: Cluster): Problem[] {
  const fair = cluster.scheduler.value === "fair";
  const vcores = { minimum: cluster.minimumVcores, step: cluster.stepVcores, maximum: cluster.maximumVcores };
  return [
    ...boundProblems(configuration, fair, cluster, "MB"),
    ...boundProblems(configuration, fair, vcores, "vcores"),
  ];
}

export function overrideMessage(nodeMb: number, wardenMb: number): string {
  const effect =
    nodeMb > wardenMb ? `: ${nodeMb - wardenMb} MB are promised twice` : `: ${wardenMb - nodeMb} MB go unused`;
  return `${KEY.node} is ${nodeMb}, which silently overrides the ${wardenMb} MB that Warden leaves to YARN${nodeMb === wardenMb ? "" : effect}.`;
}

function wardenProblems(configuration: Configuration, { node }: Cluster): Problem[] {
  const { version, wardenMb } = configuration.installation;
  if (!version.mapr || wardenMb === undefined) return [];
  if (wardenMb <= 0) {
    const message = `Warden's services and margin take all of the RAM and ${-wardenMb} MB more, which leaves YARN nothing.`;
    const advice = "Run `ballast budget` on the same folders, and lower a service's heapsize keys.";
    return [{ code: "services-exceed-ram", severity: "error", subject: "warden", message, advice }];
  }
  if (isLeftToWarden(configuration, KEY.node) || node.assumed || node.value === wardenMb) return [];
  const severity = node.value > wardenMb ? "warning" : "note";
  const message = overrideMessage(node.value, wardenMb);
  return [
    {
      code: "overrides-warden",
      severity,
      subject: KEY.node,
      at: node.at,
      message,
      changes: configuration.unset(KEY.node),
    },
  ];
}

function ramProblems(configuration: Configuration, { node, step, minimum }: Cluster): Problem[] {
  const { physicalMb } = configuration.installation;
  if (node.assumed || isLeftToWarden(configuration, KEY.node)) return [];
  const mostMb = physicalMb === undefined ? undefined : mostToOfferMb(physicalMb);
  const sound = (sizeMb: number): Change[] => [
    configuration.set(KEY.node, floorTo(sizeMb, sizeMb >= 4 * step.value ? step.value : FINEST_STEP_MB) || sizeMb),
  ];
  const common = { subject: KEY.node, at: node.at };
  if (node.value < 2 * FINEST_STEP_MB && node.value < Math.max(1, minimum.value)) {
    const message = `A node offers ${node.value} MB (${node.source}), too little for any container.`;
    return [{ ...common, code: "node-below-minimum", severity: "error", message, changes: sound(mostMb ?? 8192) }];
  }
  if (physicalMb === undefined || mostMb === undefined || node.value <= mostMb) return [];
  const offer = `A node offers ${node.value} MB (${node.source})`;
  if (node.value > physicalMb) {
    const message = `${offer} but has ${physicalMb} MB of RAM. When it fills, it will swap or the kernel will kill processes.`;
    return [{ ...common, code: "node-exceeds-ram", severity: "error", message, changes: sound(mostMb) }];
  }
  const message = `${offer} of its ${physicalMb} MB, which leaves ${physicalMb - node.value} MB for the system, the NodeManager and every other daemon.`;
  return [{ ...common, code: "node-near-ram", severity: "warning", message, changes: sound(mostMb) }];
}

function allocationProblems(configuration: Configuration, cluster: Cluster): Problem[] {
  const { node, minimum, maximum, step } = cluster;
  if (node.value <= 0) return [];
  if (!node.assumed && !minimum.assumed && node.value < minimum.value) {
    const message = `A node offers ${node.value} MB, under the minimum allocation of ${minimum.value} MB, so the ResourceManager shuts its NodeManager down.`;
    const changes = lowerStep(
      configuration,
      cluster,
      Math.min(512, floorTo(node.value / 2, FINEST_STEP_MB) || node.value),
    );
    return [
      {
        code: "node-below-minimum",
        severity: "error",
        subject: KEY.minimum,
        at: node.at ?? minimum.at,
        message,
        changes,
      },
    ];
  }
  if (maximum.at === undefined || maximum.assumed) return [];
  const common = { severity: "note", subject: KEY.maximum, at: maximum.at } as const;
  const nodeMb = node.assumed || node.source === "default" ? Number.POSITIVE_INFINITY : node.value;
  if (maximum.value > nodeMb) {
    const message = `The maximum allocation is ${maximum.value} MB, but YARN lowers it to its largest node, which here offers ${nodeMb} MB.`;
    return [
      {
        ...common,
        code: "maximum-above-node",
        message,
        changes: [configuration.set(maximum.key ?? KEY.maximum, nodeMb)],
        advice: "Leave it if other nodes are larger.",
      },
    ];
  }
  if (step.assumed || maximum.value % step.value === 0 || maximum.value === nodeMb || maximum.value < step.value)
    return [];
  const message = `The maximum allocation, ${maximum.value} MB, is not a multiple of the step of ${step.value} MB, so the largest containers pack badly.`;
  const roundedMb = Math.min(nodeMb, floorTo(maximum.value, step.value) + step.value);
  return [
    {
      ...common,
      code: "maximum-off-step",
      message,
      changes: [configuration.set(maximum.key ?? KEY.maximum, roundedMb)],
    },
  ];
}

function vcoreProblems(configuration: Configuration, { nodeVcores, minimumVcores }: Cluster): Problem[] {
  const least = Math.max(1, minimumVcores.value);
  if (nodeVcores.assumed || minimumVcores.assumed || nodeVcores.value >= least) return [];
  const message = `A node offers ${nodeVcores.value} vcores (${nodeVcores.source}) and a container takes at least ${least}, so the node runs none.`;
  const change =
    nodeVcores.value < 1
      ? configuration.set(KEY.nodeVcores, UNDETECTED_VCORES)
      : configuration.set(minimumVcores.key ?? "", 1);
  const at = nodeVcores.at ?? minimumVcores.at;
  return [{ code: "node-below-minimum", severity: "error", subject: KEY.nodeVcores, at, message, changes: [change] }];
}

export function nodeProblems(configuration: Configuration, cluster: Cluster): Problem[] {
  return [wardenProblems, ramProblems, allocationProblems, vcoreProblems].flatMap((check) =>
    check(configuration, cluster),
  );
}

/** What holds containers to their grant. From 3.2 on, polling is skipped while `enforced` is true, cgroups or not. */
function enforcementOf(configuration: Configuration): "cgroups" | "polling" | "skipped" {
  const { major, minor } = configuration.installation.version;
  const on = (key: string): boolean => configuration.get(key, SWITCH).value;
  if (major === 2) return "polling";
  const [strict, elastic] = [on(KEY.enforced), on("yarn.nodemanager.elastic-memory-control.enabled")];
  if (elastic || (strict && on("yarn.nodemanager.resource.memory.enabled"))) return "cgroups";
  return strict && (minor === undefined || minor >= 2) ? "skipped" : "polling";
}

function physicalProblems(configuration: Configuration): Problem[] {
  const { version } = configuration.installation;
  const enforcement = enforcementOf(configuration);
  const physical = configuration.get(KEY.physicalCheck, SWITCH);
  const common = { code: "limits-not-enforced", subject: "physical" };
  if (enforcement === "cgroups" || physical.assumed) return [];
  if (!physical.value) {
    const which = configuration.get(KEY.virtualCheck, SWITCH).value
      ? "The physical memory check is"
      : "Both memory checks are";
    const message = `${which} off and no cgroup takes over, so one container can use up its node's RAM.`;
    return [
      {
        ...common,
        severity: "warning",
        at: physical.at,
        message,
        changes: [configuration.set(KEY.physicalCheck, true)],
      },
    ];
  }
  if (enforcement === "polling") return [];
  const message = `From Hadoop 3.2 to at least 3.4.1, the NodeManager skips its memory checks while ${KEY.enforced} is true, even with cgroups off as here. Nothing then holds a container to its grant.`;
  const at = configuration.get(KEY.enforced, SWITCH).at;
  return [
    {
      ...common,
      severity: version.assumed ? "note" : "warning",
      at,
      message,
      changes: [configuration.set(KEY.enforced, false)],
    },
  ];
}

function virtualProblems(configuration: Configuration, containers: readonly Container[]): Problem[] {
  const check = configuration.get(KEY.virtualCheck, SWITCH);
  const ratio = configuration.get(KEY.virtualRatio, DECIMAL);
  if (ratio.value <= 0.99) {
    const message = `${KEY.virtualRatio} is ${ratio.value}, and the NodeManager starts only with 1 or more.`;
    return [
      {
        code: "bad-value",
        severity: "error",
        subject: KEY.virtualRatio,
        at: ratio.at,
        message,
        changes: [configuration.set(KEY.virtualRatio, 2.1)],
      },
    ];
  }
  const enforcement = enforcementOf(configuration);
  if (!check.value || check.assumed || ratio.assumed || enforcement === "cgroups") return [];
  for (const { title, ask, grantedMb, heap, onlyIf } of containers) {
    if (grantedMb === undefined || heap === undefined || ask.assumed || heap.assumed || onlyIf) continue;
    const [limitMb, neededMb] = [Math.floor(grantedMb * ratio.value), heap.value + RESERVED_ADDRESS_SPACE_MB];
    if (neededMb <= limitMb) continue;
    const when = enforcement === "skipped" ? " once limits are enforced" : "";
    const message = `The virtual memory check gives ${title} ${limitMb} MB of address space (${grantedMb} x ${ratio.value}). A JVM with its heap reserves about ${neededMb} MB without using it, so it may be killed with memory to spare${when}.`;
    const changes = [configuration.set(KEY.virtualCheck, false)];
    return [
      {
        code: "virtual-memory-check",
        severity: when ? "note" : "warning",
        subject: "virtual",
        at: ratio.at ?? check.at,
        message,
        changes,
      },
    ];
  }
  return [];
}

export function enforcementProblems(configuration: Configuration, containers: readonly Container[]): Problem[] {
  return [...physicalProblems(configuration), ...virtualProblems(configuration, containers)];
}
