import { type Finding, type Sourced, shortPlaceText } from "../finding.js";
import { childOf, readXml, textOf, type XmlElement } from "../xml.js";

export interface FairQueue {
  readonly maximumMb?: Sourced<number>;
  readonly masterShare?: Sourced<number>;
}

/** The Fair scheduler's allocation file. */
export interface Allocations {
  readonly file: string;
  /** By path, such as `root.etl`. */
  readonly queues: ReadonlyMap<string, FairQueue>;
  readonly masterShare?: Sourced<number>;
  readonly findings: readonly Finding[];
}

function numberIn(parent: XmlElement, name: string, pattern: RegExp, file: string): Sourced<number> | undefined {
  const element = childOf(parent, name);
  const digits = pattern
    .exec(textOf(element)?.slice(0, 200) ?? "")
    ?.slice(1)
    .find(Boolean);
  if (element === undefined || digits === undefined) return undefined;
  const at = { file, line: element.line };
  return { value: Number(digits), key: name, at, source: shortPlaceText(at) };
}

const SHARE = /^\s*(-?\d*\.?\d+)f?\s*$/;
const MEMORY = /memory-mb\s*=\s*(\d+)|(\d+)\s*mb/i;

export function readAllocations(file: string): Allocations {
  const { document, findings } = readXml(file);
  const top = childOf(document, "allocations") ?? document;
  const queues = new Map<string, FairQueue>();
  const visit = (parent: XmlElement, parentPath: string): void => {
    for (const queue of parent.children.filter(({ name }) => name === "queue" || name === "pool")) {
      const path =
        parent === top && queue.attributes.name === "root" ? "root" : `${parentPath}.${queue.attributes.name}`;
      const maximumMb = numberIn(queue, "maxContainerAllocation", MEMORY, file) ?? queues.get(parentPath)?.maximumMb;
      queues.set(path, { maximumMb, masterShare: numberIn(queue, "maxAMShare", SHARE, file) });
      visit(queue, path);
    }
  };
  visit(top, "root");
  return { file, queues, masterShare: numberIn(top, "queueMaxAMShareDefault", SHARE, file), findings };
}
