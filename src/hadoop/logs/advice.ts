import { capitalize, firstBy } from "remeda";
import { type Finding, worstFirst } from "../finding.js";
import { familyOf, KEY, MAPREDUCE_KEYS } from "../yarn/keys.js";
import { advisedHeapMb } from "../yarn/problem.js";
import { DEFAULT_OVERHEAD, largestHeapMb } from "../yarn/spark.js";
import type { DumpedProcess, Incident, IncidentGroup, Kill, Refusal, Role, Usage } from "./incident.js";

export interface LogFinding extends Finding {
  /** How many containers, or how many messages where they name none. */
  readonly count: number;
  readonly container?: string;
  readonly grantedMb?: number;
  readonly process?: DumpedProcess;
}

type Advice = Omit<LogFinding, "count" | "at">;
type Settings = readonly (readonly [key: string, value: string | number])[];

interface RoleKeys {
  readonly title: string;
  /** The container's size or, for Spark, its heap. */
  readonly size: string;
  readonly options?: string;
  readonly vcores: string;
}

const DEFAULT_RATIO = 2.1;
const STEP_MB = 512;
const GROWTH = 1.25;
const TIGHT_HEAP_SHARE = 0.85;

const MAP_KEYS = { ...MAPREDUCE_KEYS.map, vcores: "mapreduce.map.cpu.vcores" };
const ROLES: Record<Role, RoleKeys> = {
  am: { title: "the MapReduce AM", ...MAPREDUCE_KEYS.am, vcores: "yarn.app.mapreduce.am.resource.cpu-vcores" },
  map: { title: "a map task", ...MAP_KEYS },
  task: { title: "a MapReduce task", ...MAP_KEYS },
  reduce: { title: "a reduce task", ...MAPREDUCE_KEYS.reduce, vcores: "mapreduce.reduce.cpu.vcores" },
  "spark-executor": { title: "a Spark executor", size: "spark.executor.memory", vcores: "spark.executor.cores" },
  "spark-driver": { title: "the Spark driver", size: "spark.driver.memory", vcores: "spark.driver.cores" },
  "spark-am": { title: "the Spark AM", size: "spark.yarn.am.memory", vcores: "spark.yarn.am.cores" },
  "tez-am": {
    title: "the Tez AM",
    size: "tez.am.resource.memory.mb",
    options: "tez.am.launch.cmd-opts",
    vcores: "tez.am.resource.cpu.vcores",
  },
  "tez-task": {
    title: "a Tez task",
    size: "tez.task.resource.memory.mb",
    options: "tez.task.launch.cmd-opts",
    vcores: "tez.task.resource.cpu.vcores",
  },
};

/** What the log leaves open about the keys. */
const KEY_REMARKS: Partial<Record<Role | "unknown", string>> = {
  task: "For a reduce task, use the mapreduce.reduce keys.",
  "tez-task": "Under Hive, the keys are hive.tez.container.size and hive.tez.java.opts.",
  unknown: "The log does not show what ran there; for anything but a map task, use its own keys.",
};

function fixOf(settings: Settings, ...remarks: (string | undefined)[]): Pick<Finding, "fix" | "changes"> {
  const changes = settings.map(([key, value]) => ({ file: familyOf(key).home, key, value: String(value) }));
  const set = `Set ${changes.map(({ key, value }) => `${key}=${value}`).join(" and ")} in ${changes[0]?.file}.`;
  return { fix: [set, ...remarks].filter(Boolean).join(" "), changes };
}

function roundUp(sizeMb: number): number {
  return Math.ceil(sizeMb / STEP_MB) * STEP_MB;
}

function usageText({ usedMb, limitMb }: Usage): string {
  return `${Math.round(usedMb)} of ${Math.round(limitMb)} MB`;
}

function subjectOf(role: Role | undefined): string {
  return capitalize(role ? ROLES[role].title : "a container");
}

function virtualAdvice({ physical, virtual, role, processes }: Kill): Advice {
  const process = firstBy(processes, [({ virtualMb }) => virtualMb, "desc"]);
  const grantedMb = physical ? Math.round(physical.limitMb) : virtual && Math.round(virtual.limitMb / DEFAULT_RATIO);
  const ratio = physical && virtual ? Number((virtual.limitMb / physical.limitMb).toFixed(1)) : DEFAULT_RATIO;
  const alsoPhysical = physical !== undefined && physical.usedMb > physical.limitMb;
  const sentences = [
    `${subjectOf(role)} was killed by the virtual memory check${alsoPhysical ? "" : ", not for a lack of memory"}.`,
    virtual &&
      `It had reserved ${usageText(virtual)} of address space${physical ? ` and used ${usageText(physical)} of physical memory` : ""}.`,
    virtual && `The grant was ${grantedMb} MB at ratio ${ratio}${physical ? "" : ", if the ratio is the default"}.`,
    process && `${process.name} (pid ${process.pid}) had reserved ${process.virtualMb} MB.`,
    alsoPhysical && "It was over its physical limit too, so it also needs a larger container or a smaller heap.",
  ];
  const enough =
    virtual && grantedMb
      ? `Or raise ${KEY.virtualRatio} to ${Math.ceil((GROWTH * virtual.usedMb) / grantedMb)}.`
      : undefined;
  const fix = fixOf([[KEY.virtualCheck, "false"]], "Restart the NodeManagers.", enough);
  return {
    code: "virtual-memory-kill",
    severity: "error",
    message: sentences.filter(Boolean).join(" "),
    ...fix,
    grantedMb,
    process,
  };
}

function physicalFix(
  role: Role | undefined,
  { usedMb, limitMb }: Usage,
  heapMb: number | undefined,
  heapTooLarge: boolean,
): Pick<Finding, "fix" | "changes"> {
  const keys = ROLES[role ?? "map"];
  const remark = KEY_REMARKS[role ?? "unknown"];
  const largerMb = roundUp(GROWTH * Math.max(usedMb, limitMb, heapTooLarge ? (heapMb ?? 0) : 0));
  if (keys.options === undefined) {
    // Without the heap, the overhead is taken to have been the default.
    const overheadMb = largerMb - (heapMb ?? largestHeapMb(Math.round(limitMb), DEFAULT_OVERHEAD));
    return fixOf([[`${keys.size}Overhead`, overheadMb]], "A larger heap would not help.");
  }
  if (heapTooLarge) {
    return fixOf(
      [[keys.options, `-Xmx${advisedHeapMb(Math.round(limitMb))}m`]],
      `If it needs that heap, raise ${keys.size} to ${largerMb} instead.`,
      remark,
    );
  }
  const keptHeap: Settings = heapMb === undefined ? [] : [[keys.options, `-Xmx${heapMb}m`]];
  return fixOf(
    [[keys.size, largerMb], ...keptHeap],
    heapMb === undefined ? "Keep -Xmx at 80% of that or less." : undefined,
    remark,
  );
}

function physicalAdvice({ physical, role, processes }: Kill): Advice {
  const common = { code: "physical-memory-kill", severity: "error" } as const;
  const killed = `${subjectOf(role)} was killed for passing its physical memory limit`;
  if (physical === undefined) {
    return {
      ...common,
      message: `${killed}. This log has no figures.`,
      fix: "Run this on the NodeManager's log, which has the usage and the process dump.",
    };
  }
  const process = firstBy(processes, [({ residentMb }) => residentMb, "desc"]);
  const heapMb = firstBy(
    processes.filter(({ name }) => name === "java"),
    [({ residentMb }) => residentMb, "desc"],
  )?.heapMb;
  const heapTooLarge =
    process?.name === "java" &&
    heapMb !== undefined &&
    heapMb > TIGHT_HEAP_SHARE * physical.limitMb &&
    !role?.startsWith("spark");
  const sentences = [`${killed}: it used ${usageText(physical)}.`];
  if (process === undefined) sentences.push("There is no process dump to show what held it.");
  else {
    const namesakes = processes.filter(({ name }) => name === process.name);
    const together =
      namesakes.length > 1
        ? `, and the ${namesakes.length} ${process.name} processes ${namesakes.reduce((total, { residentMb }) => total + residentMb, 0)} MB together`
        : "";
    sentences.push(`${process.name} (pid ${process.pid}) held ${process.residentMb} MB${together}.`);
    if (process.name !== "java") sentences.push("That is outside any JVM's heap.");
    else if (heapMb === undefined) sentences.push("Its command shows no -Xmx.");
    else if (heapTooLarge)
      sentences.push(
        `Its heap of ${heapMb} MB leaves ${Math.max(0, Math.round(physical.limitMb) - heapMb)} MB for the rest of the JVM.`,
      );
    else sentences.push(`Its heap is at most ${heapMb} MB, so the rest is native memory or other processes.`);
  }
  return {
    ...common,
    message: sentences.join(" "),
    ...physicalFix(role, physical, heapMb, heapTooLarge),
    grantedMb: Math.round(physical.limitMb),
    process,
  };
}

function refusalAdvice({ resource, asked, maximum, configured, role }: Refusal): Advice {
  const common = { code: "request-refused", severity: "error" } as const;
  const keys = role && ROLES[role];
  const asks = `${capitalize(keys?.title ?? "a job")} asked for a container of ${asked}`;
  if (resource === "vcores") {
    const raise = `${KEY.nodeVcores} must be as high on some node.`;
    const fix = keys
      ? fixOf([[keys.vcores, maximum]], `Or raise ${KEY.maximumVcores} to ${asked}; ${raise}`)
      : fixOf([[KEY.maximumVcores, asked]], raise, `Or ask for ${maximum}.`);
    return { ...common, message: `${asks} vcores, and the most that YARN grants is ${maximum}.`, ...fix };
  }
  const byNode = configured !== undefined && configured > maximum;
  const cause = byNode ? ` The maximum is set to ${configured}, but no node offers more than ${maximum}.` : "";
  const message = `${asks} MB${role?.startsWith("spark") ? " with overhead" : ""}, and the most that YARN grants is ${maximum} MB.${cause}`;
  const limits = byNode && configured >= asked ? [KEY.node] : [KEY.maximum, KEY.node];
  const raise = `Or raise ${limits.join(" and ")} to at least ${asked}, where the RAM allows.`;
  if (keys?.options !== undefined) {
    return {
      ...common,
      message,
      ...fixOf(
        [
          [keys.size, maximum],
          [keys.options, `-Xmx${advisedHeapMb(maximum)}m`],
        ],
        raise,
        KEY_REMARKS[role ?? "unknown"],
      ),
    };
  }
  const heapMb = largestHeapMb(maximum, DEFAULT_OVERHEAD);
  if (keys && heapMb > 0) {
    const client = role === "spark-driver" ? "In client mode the key is spark.yarn.am.memory." : undefined;
    return {
      ...common,
      message,
      ...fixOf([[keys.size, `${heapMb}m`]], "That is the largest that fits with the default overhead.", client, raise),
    };
  }
  const lower =
    asked === 1536
      ? `1536 is the default of ${MAPREDUCE_KEYS.am.size}: or lower that to ${maximum}, with its heap.`
      : `Or ask for at most ${maximum}.`;
  const nodeToo =
    limits.length > 1 ? `${KEY.node} must be as high on some node.` : "The node must have the RAM for it.";
  return { ...common, message, ...fixOf([[limits[0] ?? KEY.maximum, asked]], nodeToo, lower) };
}

const SYMPTOMS = {
  sigterm: {
    code: "exit-143",
    severity: "note",
    message:
      "A container ended with exit code 143, which is SIGTERM. That alone says nothing about memory: an AM also ends finished, speculative and preempted containers that way.",
    fix: "If the job failed, run this on the NodeManager's log, which names any limit that was passed.",
  },
  sigkill: {
    code: "exit-137",
    severity: "warning",
    message:
      "A container ended with exit code 137, which is SIGKILL, and YARN names no limit. A cgroup, the kernel's out-of-memory killer or a person may have sent it.",
    fix: "Look for the kill in the node's kernel log (dmesg), and run `ballast yarn check --memory` to see whether the node offers more than it has.",
  },
  "heap-full": {
    code: "heap-exhausted",
    severity: "error",
    message:
      "A JVM ran out of heap. That is its own -Xmx, not YARN's limit, and a larger container alone would not help.",
    fix: "Raise that JVM's -Xmx, and its container with it, so that the heap stays at 80% or less.",
  },
} as const;

function adviceFor(incident: Incident): Advice {
  if (incident.kind === "refusal") return refusalAdvice(incident);
  if (incident.kind !== "kill") return SYMPTOMS[incident.kind];
  return incident.limit === "virtual" ? virtualAdvice(incident) : physicalAdvice(incident);
}

export function explainIncidents(groups: readonly IncidentGroup[], file: string): LogFinding[] {
  return worstFirst(
    groups.map(({ incident, line, count }) => {
      const advice = adviceFor(incident);
      const which = [
        incident.container && `This was ${incident.container}.`,
        count > 1 && `The log has ${count} like it.`,
      ];
      return {
        ...advice,
        message: [advice.message, ...which].filter(Boolean).join(" "),
        at: { file, line },
        count,
        container: incident.container,
      };
    }),
  );
}
