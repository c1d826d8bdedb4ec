import type { BudgetReport } from "../../advisors/hadoop/node-report.js";
import type { CheckReport, ContainerReport } from "../../advisors/hadoop/yarn/check.js";

/** A stretch of memory, and what it is made of. */
export interface Bar {
  readonly label: string;
  readonly sizeMb: number;
  readonly kind: "whole" | "service" | "margin" | "jobs" | "heap" | "rest" | "lost" | "free";
  readonly parts?: readonly Bar[];
}

/** Past this many, containers are drawn as one stretch. */
const MAX_DRAWN = 6;

function containerBar({ name, askedMb, grantedMb, heapMb }: ContainerReport): Bar {
  const sizeMb = grantedMb ?? askedMb;
  const shownHeapMb = Math.min(heapMb ?? 0, sizeMb);
  const usedMb = Math.max(askedMb, shownHeapMb);
  const overflows = (heapMb ?? 0) >= sizeMb;
  const parts: Bar[] = [
    {
      label: overflows ? `heap of ${heapMb} overflows` : "heap",
      sizeMb: shownHeapMb,
      kind: overflows ? "lost" : "heap",
    },
    { label: "beside the heap", sizeMb: usedMb - shownHeapMb, kind: "rest" },
    { label: "rounding", sizeMb: sizeMb - usedMb, kind: "lost" },
  ];
  return { label: grantedMb === null ? `${name}, refused` : name, sizeMb, kind: "jobs", parts };
}

/** A node as one job fills it: its AM, then as many of one kind of task as fit. */
function filledNode(nodeMb: number, master: ContainerReport | undefined, task: ContainerReport): Bar[] {
  const first = master?.grantedMb ? [containerBar(master)] : [];
  const roomMb = nodeMb - (master?.grantedMb ?? 0);
  const taskMb = task.grantedMb ?? 0;
  const count = taskMb > 0 ? Math.min(task.perNode ?? 0, Math.floor(roomMb / taskMb)) : 0;
  const drawn = count > MAX_DRAWN ? 1 : count;
  return [
    ...first,
    ...Array.from({ length: drawn }, () => containerBar(task)),
    { label: `${count - drawn} more`, sizeMb: (count - drawn) * taskMb, kind: "jobs" },
    { label: "free", sizeMb: roomMb - count * taskMb, kind: "free" },
  ];
}

export function budgetBar(report: BudgetReport, inYarn?: readonly Bar[]): Bar {
  const services = report.services.map(
    ({ name, memoryMb }): Bar => ({ label: name, sizeMb: memoryMb, kind: "service" }),
  );
  const label = report.remainder?.to === "yarn" || inYarn ? "YARN" : "available";
  const parts: Bar[] = [
    { label: "services", sizeMb: report.servicesMb, kind: "rest", parts: services },
    { label: "margin", sizeMb: report.marginMb, kind: "margin" },
    { label, sizeMb: report.availableMb, kind: "free", parts: inYarn },
  ];
  return {
    label: report.availableMb < 0 ? `${-report.availableMb} MB more than the RAM of` : "RAM",
    sizeMb: report.physicalMb,
    kind: "whole",
    parts,
  };
}

export function realBar({ services, realTotalMb, physicalMb }: BudgetReport): Bar[] {
  if (realTotalMb === undefined) return [];
  const parts = services.map(({ name, realMb, memoryMb }): Bar => {
    return { label: name, sizeMb: realMb ?? memoryMb, kind: (realMb ?? 0) > memoryMb ? "lost" : "service" };
  });
  const restMb = parts.reduce((left, { sizeMb }) => left - sizeMb, realTotalMb);
  const label = `With every heap full, on ${physicalMb} MB of RAM:`;
  return [
    {
      label,
      sizeMb: realTotalMb,
      kind: "whole",
      parts: [...parts, { label: "remainder", sizeMb: restMb, kind: "free" }],
    },
  ];
}

/** The whole machine where its RAM is known, then each kind of container at a size that can be read. */
export function checkBars({ containers, nodeMb, physicalMb }: CheckReport, budget: BudgetReport | undefined): Bar[] {
  const [master, map] = ["am", "map"].map((name) => containers.find((container) => container.name === name));
  const each = containers.map(containerBar);
  if (nodeMb === null || map === undefined) return [...(budget ? [budgetBar(budget)] : []), ...each];
  const parts = filledNode(nodeMb, master, map);
  if (budget?.availableMb === nodeMb) return [budgetBar(budget, parts), ...each];
  const yarn: Bar = { label: "YARN, filled by one MapReduce job", sizeMb: nodeMb, kind: "free", parts };
  if (physicalMb === null || physicalMb < nodeMb) return [yarn, ...each];
  const system: Bar = { label: "system and daemons", sizeMb: physicalMb - nodeMb, kind: "service" };
  return [{ label: "RAM", sizeMb: physicalMb, kind: "whole", parts: [system, yarn] }, ...each];
}
