// Every megabyte of a server, as a tree in which each part's children add up to it exactly.
import { sumBy } from "remeda";
import type { ServerView, TaskView, UnitView } from "../../../src/protocol/api/views.js";

export type PartKind =
  | "physical"
  | "system"
  | "margin"
  | "unoffered"
  | "capacity"
  | "unit"
  | "held"
  | "service"
  | "task"
  | "spare"
  | "heap"
  | "rest"
  | "free";

export interface Part {
  /** Tells it from its siblings. */
  readonly key: string;
  readonly kind: PartKind;
  readonly label: string;
  /** What it is called when it is opened. */
  readonly title?: string;
  /** What is left over is negative when the others take more than there is. */
  readonly sizeMb: number;
  /** Absent where nothing is measured. */
  readonly usedMb?: number | undefined;
  readonly parts?: readonly Part[];
}

function plain(kind: PartKind, label: string, sizeMb: number): Part {
  return { key: kind, kind, label, sizeMb };
}

/** The parts, and then whatever they leave of `sizeMb`. */
function withRemainder(sizeMb: number, parts: readonly Part[], kind: PartKind, label: string): Part[] {
  const all = [...parts, plain(kind, label, sizeMb - sumBy(parts, (part) => part.sizeMb))];
  return all.filter((part) => part.sizeMb !== 0);
}

function heapOf(sizeMb: number, heapMb: number | undefined): Part[] | undefined {
  return heapMb ? withRemainder(sizeMb, [plain("heap", "heap", heapMb)], "rest", "everything else") : undefined;
}

function taskPart({ id, grantedMb: sizeMb, usedMb, heapMb }: TaskView): Part {
  const label = `task ${id}`;
  return { key: label, kind: "task", label, title: `Task ${id}`, sizeMb, usedMb, parts: heapOf(sizeMb, heapMb) };
}

export function unitAccount(unit: UnitView, tasks: readonly TaskView[]): Part {
  const { id, memoryMb: sizeMb, usedMb, heapMb } = unit;
  const owner = unit.tenant ?? unit.pool;
  const running = tasks.filter((task) => task.unit === id && task.state === "running").map(taskPart);
  // A task may borrow the memory of a stopped service.
  const leftMb = Math.max(0, sizeMb - sumBy(running, (task) => task.sizeMb));
  const serviceMb = unit.state === "stopped" ? Math.min(unit.serviceMb, leftMb) : unit.serviceMb;
  const service: Part = {
    ...plain("service", "service", serviceMb),
    title: `Service of ${owner}`,
    usedMb: unit.serviceUsedMb,
    parts: serviceMb === unit.serviceMb ? heapOf(serviceMb, heapMb) : undefined,
  };
  const parts = withRemainder(sizeMb, [service, ...running], "spare", "free for tasks");
  return { key: `unit ${id}`, kind: "unit", label: owner, title: `Unit ${id} of ${owner}`, sizeMb, usedMb, parts };
}

export function serverAccount(server: ServerView, units: readonly UnitView[], tasks: readonly TaskView[]): Part {
  const { address, budget, memoryMb, reservedMb, usedMb } = server;
  const own = units
    .filter((unit) => unit.server === address)
    .map((unit) => unitAccount(unit, tasks))
    .sort((a, b) => b.sizeMb - a.sizeMb);
  // Units on their way here, old copies not yet discarded, and room that a plan holds.
  const held = plain("held", "held for moves", Math.max(0, reservedMb - sumBy(own, (unit) => unit.sizeMb)));
  const parts = withRemainder(memoryMb, [...own, held], "free", "free");
  const capacity: Part = { ...plain("capacity", "capacity", memoryMb), title: "Capacity", usedMb, parts };
  if (!budget) return capacity;
  const measured = new Map(Object.entries(server.systemUsedMb));
  const services = budget.services.map(({ name, memoryMb: sizeMb }): Part => {
    return { key: `system ${name}`, kind: "system", label: name, sizeMb, usedMb: measured.get(name) };
  });
  const claims = [...services, plain("margin", "margin", budget.marginMb), capacity];
  return {
    ...plain("physical", "physical memory", budget.physicalMb),
    title: "Physical memory",
    parts: withRemainder(budget.physicalMb, claims, "unoffered", "not offered"),
  };
}

/** The levels on show: the whole, and then one opened part of each level. With none chosen, the largest is opened. */
export function levelsOf(whole: Part, chosen: readonly string[]): Part[] {
  const openable = whole.parts?.filter((part) => part.parts).toSorted((a, b) => b.sizeMb - a.sizeMb) ?? [];
  const next = openable.find((part) => part.key === chosen[0]) ?? openable[0];
  return [whole, ...(next ? levelsOf(next, chosen.slice(1)) : [])];
}

export interface Placed {
  readonly part: Part;
  readonly startMb: number;
}

/** Side by side from `startMb`. An overdraft takes no room: the others run past the end instead. */
export function placed(parts: readonly Part[], startMb: number = 0): Placed[] {
  let nextMb = startMb;
  return parts
    .filter((part) => part.sizeMb > 0)
    .map((part) => {
      nextMb += part.sizeMb;
      return { part, startMb: nextMb - part.sizeMb };
    });
}

/** The smallest parts whose use is measured, each at its true place in the whole. Heap is not measured apart. */
export function gaugesOf(part: Part, startMb: number = 0): Placed[] {
  if (!part.parts || part.kind === "service" || part.kind === "task") return [{ part, startMb }];
  return placed(part.parts, startMb).flatMap((child) => gaugesOf(child.part, child.startMb));
}
