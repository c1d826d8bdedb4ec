import type { Change } from "../../../warden/conf/finding.js";
import { opening } from "./check-asks.js";
import type { Cluster } from "./cluster.js";
import { type Container, grantOf, nodeHolds, type Scene } from "./containers.js";
import { currentName, KEY } from "./keys.js";
import { advisedHeapMb, floorTo, type Problem } from "./problem.js";
import { optionProblems } from "./request.js";

/** A heap is too near its container when the rest is under both this and a tenth of the heap, which Spark too allows. */
const AMPLE_REST_MB = 1024;
const LOW_HEAP_SHARE = 0.6;
const LEAST_IDLE_MB = 512;
const LEAST_WASTE_SHARE = 0.05;
const SERIOUS_WASTE_SHARE = 0.1;
const MAX_SORT_MB = 2047;
const [ADVISED_BUFFER_SHARE, TIGHT_BUFFER_SHARE, FATAL_BUFFER_SHARE] = [0.4, 0.6, 0.9];

function isTooNear(heapMb: number, containerMb: number): boolean {
  return containerMb - heapMb < Math.min(AMPLE_REST_MB, Math.max(1, Math.floor(heapMb / 10)));
}

function percentOf(part: number, whole: number): string {
  return `${Math.round((100 * part) / whole)}%`;
}

/** The heap is judged against the grant, since that is what a container is killed for passing. */
export function heapProblems(container: Container): Problem[] {
  const { name, ask, heap, grantedMb, framework, options } = container;
  if (ask.assumed || heap?.assumed || ask.value <= 0 || options.some(({ assumed }) => assumed)) return [];
  // Flink's model leaves the rest of the JVM its room, and a JVM that does not start has no heap to judge.
  if (framework === "flink" || (heap === undefined && optionProblems(container.configuration, container).length > 0))
    return [];
  const sizeMb = Math.max(ask.value, grantedMb ?? 0);
  const advisedMb = advisedHeapMb(ask.value);
  const common = { subject: name, at: heap?.at ?? ask.at, changes: container.setHeap(advisedMb) };
  if (heap === undefined) {
    const message = `${opening(container)} has no -Xmx, so its JVM may take a quarter of the machine's RAM, whatever its container of ${sizeMb} MB.`;
    return [{ ...common, code: "heap-unset", severity: "warning", at: options.at(-1)?.at, message }];
  }
  const has = `${opening(container)} has a heap of ${heap.value} MB (${heap.source})`;
  const within = `a container of ${sizeMb} MB${sizeMb === ask.value ? "" : ` (asked ${ask.value})`}`;
  if (isTooNear(heap.value, sizeMb)) {
    const advice = `Or keep the heap, and ask for ${Math.ceil(heap.value / 0.8)} MB or more.`;
    if (heap.value >= sizeMb) {
      const message = `${has} in ${within}. Once the heap fills, the container is over its limit: it is killed, or takes what others were promised.`;
      return [
        { ...common, code: "heap-above-container", severity: container.onlyIf ? "warning" : "error", message, advice },
      ];
    }
    const message = `${has} in ${within}, which leaves ${sizeMb - heap.value} MB for the rest of the JVM, so expect a kill; ${advisedMb} would do.`;
    return [{ ...common, code: "heap-near-container", severity: "warning", message, advice }];
  }
  // What Spark asks for beside the heap is there on purpose.
  if (framework === "spark" || heap.value >= LOW_HEAP_SHARE * ask.value || ask.value - heap.value < LEAST_IDLE_MB)
    return [];
  const message = `${has}, ${percentOf(heap.value, ask.value)} of the ${ask.value} MB that it asks for. Unless it runs native code or other processes, the rest is held and never used.`;
  return [{ ...common, code: "heap-far-below-container", severity: common.at ? "warning" : "note", message }];
}

export function bufferProblems(container: Container): Problem[] {
  const { configuration } = container;
  const heapMb = container.heap?.assumed ? undefined : container.heap?.value;
  return container.buffers.flatMap(({ key = "", value, at, assumed, source }): Problem[] => {
    const isMapSort = currentName(key) === KEY.sort;
    const advisedMb = heapMb === undefined ? 100 : Math.max(1, Math.floor(ADVISED_BUFFER_SHARE * heapMb));
    const changes = [configuration.set(currentName(key), Math.min(isMapSort ? MAX_SORT_MB : advisedMb, advisedMb))];
    const common = {
      code: "sort-buffer-too-large",
      subject: `${container.name} ${currentName(key)}`,
      at: at ?? container.heap?.at,
      changes,
    };
    if (assumed) return [];
    if (isMapSort && (value < 0 || value > MAX_SORT_MB)) {
      return [
        {
          ...common,
          severity: "error",
          message: `${key} is ${value}, and every map task fails unless it is from 0 to ${MAX_SORT_MB}.`,
        },
      ];
    }
    if (heapMb === undefined || heapMb <= 1 || value <= TIGHT_BUFFER_SHARE * heapMb) return [];
    const fatal = value >= FATAL_BUFFER_SHARE * heapMb;
    const outcome = fatal
      ? "The task fails for lack of heap as it starts."
      : `That leaves ${heapMb - value} MB for the task's own work, which risks an OutOfMemoryError.`;
    const message = `${key} takes ${value} MB (${source}) from the ${heapMb} MB heap of ${container.title}. ${outcome}`;
    return [{ ...common, severity: fatal ? "error" : "warning", message }];
  });
}

/** A finer step that grants the ask exactly, and keeps every exact grant exact. */
function finerStepMb({ step, scheduler, minimum }: Cluster, askMb: number): number | undefined {
  const fair = scheduler.value === "fair";
  if (askMb < minimum.value) return undefined;
  return (fair ? [1024, 512, 256, 128] : [1024, 512]).find(
    (sizeMb) => step.value % sizeMb === 0 && askMb % sizeMb === 0,
  );
}

function gainsContainers({ cluster, containers }: Scene, stepMb: number): boolean {
  const step = { ...cluster.step, value: stepMb };
  const finer = { ...cluster, step, minimum: cluster.scheduler.value === "fair" ? cluster.minimum : step };
  return containers.some(({ ask, limits, grantedVcores, perNode }) => {
    const { byMemory, byVcores } = nodeHolds(finer, grantOf(finer, limits, ask.value), grantedVcores);
    return perNode === undefined || Math.min(byMemory, byVcores) > perNode;
  });
}

/** A finer step, unless vcores would keep the freed memory idle; otherwise an ask that uses what is granted. */
function endWaste(scene: Scene, container: Container, grantedMb: number): Change[] {
  const { configuration, cluster } = scene;
  const { ask, heap, framework } = container;
  const stepMb = finerStepMb(cluster, ask.value);
  const { byMemory, byVcores } = nodeHolds(cluster, grantedMb, container.grantedVcores);
  if (stepMb !== undefined && (byMemory < byVcores || gainsContainers(scene, stepMb)))
    return [configuration.set(cluster.step.key ?? "", stepMb)];
  const belowMb = floorTo(ask.value, cluster.step.value);
  const justOver =
    ask.value - belowMb <= cluster.step.value / 10 && belowMb >= Math.max(cluster.minimum.value, container.leastMb);
  const heapFits = framework === "spark" || heap?.at === undefined || !isTooNear(heap.value, belowMb);
  return container.resize(justOver && heapFits ? belowMb : grantedMb);
}

export function wasteProblems(scene: Scene, container: Container): Problem[] {
  const { cluster } = scene;
  const { name, ask, grantedMb, onlyIf } = container;
  const { step, minimum } = cluster;
  if (grantedMb === undefined || ask.assumed || step.assumed || minimum.assumed || onlyIf) return [];
  const { byMemory, byVcores } = nodeHolds(cluster, grantedMb, container.grantedVcores);
  // Where vcores run out first, the memory that rounding takes would only be idle.
  if (byVcores < byMemory) return [];
  const lostMb = grantedMb - ask.value;
  if (lostMb <= 1 || lostMb < LEAST_WASTE_SHARE * grantedMb) return [];
  const rule =
    grantedMb === minimum.value
      ? `the minimum is ${minimum.value} (${minimum.source})`
      : `asks are rounded up to a multiple of ${step.key}, ${step.value} (${step.source})`;
  const message = `${opening(container)} asks for ${ask.value} MB and is granted ${grantedMb}, because ${rule}. Each one holds ${lostMb} MB that it was not sized to use.`;
  const severity = ask.at && lostMb >= SERIOUS_WASTE_SHARE * grantedMb ? "warning" : "note";
  return [
    {
      code: "rounding-waste",
      severity,
      subject: name,
      at: ask.at,
      message,
      changes: endWaste(scene, container, grantedMb),
    },
  ];
}
