import { type Finding, type Sourced, shortPlaceText } from "../../../../warden/conf/finding.js";
import { childOf, readXml, textOf, type XmlElement } from "../../xml.js";
import type { Amount } from "./amount.js";

/** Sizes, or where `relative`, parts of the cluster. */
export interface Resources extends Amount {
  readonly relative: boolean;
}

export interface FairQueue {
  readonly path: string;
  readonly parent: boolean;
  readonly children: readonly FairQueue[];
  readonly weight?: Sourced<number>;
  readonly most?: Sourced<Resources>;
  readonly container?: Sourced<Resources>;
  readonly masterShare?: Sourced<number>;
  readonly mostJobs?: Sourced<number>;
}

/** The Fair scheduler's allocation file. */
export interface Allocations {
  readonly file: string;
  readonly root: FairQueue;
  /** For queues that do not set their own. */
  readonly defaults: Pick<FairQueue, "most" | "masterShare" | "mostJobs">;
  readonly mostJobsOfUser?: Sourced<number>;
  /** The names of its placement rules, if it has a policy. */
  readonly rules?: readonly string[];
  readonly findings: readonly Finding[];
  /** Values at which the Fair scheduler stops. */
  readonly faults: readonly Finding[];
}

const NUMBER = String.raw`(\d+(?:\.\d*)?)`;
/** The patterns of a memory and of a vcore figure in each form. Only the last must have both. */
const FORMS: readonly [sign: string, memory: string, vcores: string][] = [
  ["=", `memory-mb *= *${NUMBER} *%? *(?:,|$)`, `vcores *= *${NUMBER}`],
  ["%", `${NUMBER} *% *(?:memory|$)`, `${NUMBER} *% *(?:cpu|$)`],
  ["", `${NUMBER} *mb`, `${NUMBER} *vcores`],
];

function parseResources(written: string): Resources | undefined {
  const text = written.toLowerCase().replace(/\s+/g, " ");
  const [sign, ...patterns] = FORMS.find(([mark]) => text.includes(mark)) ?? [];
  const relative = text.includes("%");
  const [mb, vcores] = patterns.map((pattern, index) => {
    const figure = new RegExp(pattern).exec(text)?.[1];
    if (figure !== undefined) return Number(figure) / (relative ? 100 : 1);
    return sign === "=" && !text.includes(index === 0 ? "memory" : "vcores") ? Number.POSITIVE_INFINITY : undefined;
  });
  return mb === undefined || vcores === undefined ? undefined : { mb, vcores, relative };
}

const KINDS = {
  resources: { expected: "like 4096 mb, 4 vcores", parse: parseResources },
  number: {
    expected: "a number",
    parse: (text: string) => (/^-?\d*\.?\d+f?$/.test(text) ? Number.parseFloat(text) : undefined),
  },
};

export function readAllocations(file: string): Allocations {
  const { document, findings } = readXml(file);
  const faults: Finding[] = [];
  const read = <T>(
    parent: XmlElement,
    name: string,
    { expected, parse }: { expected: string; parse(text: string): T | undefined },
  ): Sourced<T> | undefined => {
    const element = childOf(parent, name);
    if (element === undefined) return undefined;
    const at = { file, line: element.line };
    const text = textOf(element)?.trim().slice(0, 200) ?? "";
    const value = parse(text);
    if (value !== undefined) return { value, key: name, at, source: shortPlaceText(at) };
    const message = `<${name}> is "${text}", which is not ${expected}, so the ResourceManager does not start.`;
    faults.push({ code: "bad-queues", severity: "error", at, message, fix: "Correct the value." });
    return undefined;
  };
  const queuesIn = (element: XmlElement): XmlElement[] =>
    element.children.filter(({ name }) => name === "queue" || name === "pool");
  const queueOf = (element: XmlElement, path: string): FairQueue => {
    read(element, "minResources", KINDS.resources);
    return {
      path,
      parent: path === "root" || element.attributes.type === "parent" || queuesIn(element).length > 0,
      children: queuesIn(element).map((child) => queueOf(child, `${path}.${child.attributes.name?.trim()}`)),
      weight: read(element, "weight", KINDS.number),
      most: read(element, "maxResources", KINDS.resources),
      container: read(element, "maxContainerAllocation", KINDS.resources),
      masterShare: read(element, "maxAMShare", KINDS.number),
      mostJobs: read(element, "maxRunningApps", KINDS.number),
    };
  };
  const top = childOf(document, "allocations") ?? document;
  const named = queuesIn(top).find(({ attributes }) => attributes.name?.toLowerCase() === "root");
  if (named && queuesIn(top).length > 1) {
    const message = "A queue is defined beside root, so the ResourceManager does not start.";
    const fix = "Put every other queue inside root.";
    faults.push({ code: "bad-queues", severity: "error", at: { file, line: named.line }, message, fix });
  }
  return {
    file,
    root: queueOf(named ?? { ...top, children: queuesIn(top) }, "root"),
    defaults: {
      most: read(top, "queueMaxResourcesDefault", KINDS.resources),
      masterShare: read(top, "queueMaxAMShareDefault", KINDS.number),
      mostJobs: read(top, "queueMaxAppsDefault", KINDS.number),
    },
    mostJobsOfUser: read(top, "userMaxAppsDefault", KINDS.number),
    rules: childOf(top, "queuePlacementPolicy")?.children.map(({ attributes }) => attributes.name ?? ""),
    findings,
    faults,
  };
}
