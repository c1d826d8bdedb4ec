import { maxHeapMbOf } from "../../memory/jvm.js";
import { BYTES_PER_MB } from "../../model/quantities.js";
import type { DumpedProcess, Incident, Kill, Refusal, Role, Usage } from "./incident.js";

/** How far a reading looks before the words that give a message away, and past the end that it reports. */
export const CONTEXT_CHARACTERS = 1000;
const SENTENCE_CHARACTERS = 700;
const PAGES_PER_MB = 256;
const MAX_PROCESSES = 200;

/** The NodeManager's routine usage lines come first, so that their figures are passed over. */
export const SIGNS =
  /(?<routine>usage of ProcessTree[^\n]{0,300})|(?<kill>beyond\s+(?:the\s+\\?')?(?:physical|virtual|PHYSICAL|VIRTUAL)|for\s+exceeding\s+(?:physical\s+|virtual\s+)?memory)|(?<usage>al\s+memory\s+used)|(?<refusal>requestedMemory=|requestedVirtualCores=|Requested\s+(?:resource|TaskResource)=|capability\s+required\s+is\s+more|Required\s+(?:executor|AM)\s+memory)|[eE]xit ?(?:[cC]ode|[sS]tatus)(?: is)?[ :=]{1,3}(?<status>143|137|-10[34])\b|(?<heap>OutOfMemoryError: (?:Java heap|GC overhead))/g;

export interface Reading {
  readonly incident?: Incident;
  /** Where the search goes on. */
  readonly end: number;
}

const SIZE = String.raw`(\d{1,15}(?:[.,]\d{1,3})?)\s?([KMGT]?)i?B`;
const USAGE = new RegExp(String.raw`${SIZE}\s+of\s+${SIZE}\s+(physical|virtual)\s+memory\s+used`, "gi");
const DUMP_ROW = /\|-\s+(\d+)\s+\d+\s+\d+\s+\d+\s+\((.{0,40}?)\)\s+\d+\s+\d+\s+(\d+)\s+(\d+)((?:(?!\\n|\|-)[^\n])*)/y;
const CONTAINER = /container_(?:e\d+_)?\d+_\d+_\d+_\d+/g;
const ROLE_SIGNS: readonly [RegExp, Role][] = [
  [/MRAppMaster/, "am"],
  [/ExecutorBackend|ExecutorLostFailure|Lost executor/, "spark-executor"],
  [/yarn\.ExecutorLauncher/, "spark-am"],
  [/deploy\.yarn\.ApplicationMaster/, "spark-driver"],
  [/DAGAppMaster/, "tez-am"],
  [/TezChild/, "tez-task"],
  [/attempt_\d+_\d+_m_/, "map"],
  [/attempt_\d+_\d+_r_/, "reduce"],
  [/YarnChild/, "task"],
];

/** A part of a string keeps the whole in memory, so what is kept is copied. */
function copied(text: string): string {
  return Buffer.from(text).toString();
}

function sizeMb(amount: string = "", unit: string = ""): number {
  return Number(amount.replace(",", ".")) * 1024 ** (" KMGT".indexOf(unit.toUpperCase() || " ") - 2);
}

function roleIn(text: string): Role | undefined {
  return ROLE_SIGNS.find(([sign]) => sign.test(text))?.[1];
}

/** The text from the start of the line, or of the `lines` before it, up to `index`. */
function leadUp(text: string, index: number, lines: number = 0): string {
  return text
    .slice(Math.max(0, index - CONTEXT_CHARACTERS), index)
    .split("\n")
    .slice(-1 - lines)
    .join("\n");
}

function containerIn(text: string): string | undefined {
  const id = text.match(CONTAINER)?.at(-1);
  return id && copied(id);
}

/** Rows follow each other closely, though a scheduler may put its own prefix on each line. */
function readDump(text: string, from: number): { processes: DumpedProcess[]; role?: Role; end: number } {
  const processes: DumpedProcess[] = [];
  let [end, searchFrom]: [number, number] = [from, from];
  let role: Role | undefined;
  while (processes.length < MAX_PROCESSES) {
    const gap = text.slice(searchFrom, searchFrom + SENTENCE_CHARACTERS);
    const offset = gap.search(/\|-\s+\d/);
    if (offset < 0 || /memory\s+(limit|used)/.test(gap.slice(0, offset))) break;
    DUMP_ROW.lastIndex = searchFrom + offset;
    const [, pid, name = "", bytes, pages, command = ""] = DUMP_ROW.exec(text) ?? [];
    if (pid === undefined) break;
    end = searchFrom = DUMP_ROW.lastIndex;
    const heapMb = name === "java" ? maxHeapMbOf(command.match(/(?<=\s)(-Xmx|-XX:MaxHeapSize=)\w+/g) ?? []) : undefined;
    processes.push({
      pid: Number(pid),
      name: copied(name),
      residentMb: Math.round(Number(pages) / PAGES_PER_MB),
      virtualMb: Math.round(Number(bytes) / BYTES_PER_MB),
      heapMb,
    });
    role ??= roleIn(command);
  }
  return { processes, role, end };
}

/** The usage figures that start within `reach` of `from`, and follow each other. */
function readUsage(text: string, from: number, reach: number): { physical?: Usage; virtual?: Usage; end: number } {
  const found: { physical?: Usage; virtual?: Usage; end: number } = { end: from };
  for (const match of text.slice(from, from + SENTENCE_CHARACTERS).matchAll(USAGE)) {
    const kind = match[5]?.toLowerCase() === "physical" ? "physical" : "virtual";
    if (found[kind] || from + match.index - found.end > reach) break;
    found[kind] = { usedMb: sizeMb(match[1], match[2]), limitMb: sizeMb(match[3], match[4]) };
    found.end = from + match.index + match[0].length;
  }
  return found;
}

function isOver(usage: Usage | undefined): boolean {
  return usage !== undefined && usage.usedMb >= usage.limitMb;
}

/** `sign` names the limit, or is absent where only the figures were pasted. */
function readKill(text: string, index: number, sign: string | undefined): Reading {
  const from = sign === undefined ? index - Math.min(60, leadUp(text, index).length) : index;
  const { physical, virtual, end } = readUsage(text, from, 120);
  if (sign === undefined && !isOver(physical) && !isOver(virtual)) return { end };
  const named = /physical|virtual/i.exec(sign ?? "")?.[0].toLowerCase();
  const limit = (named ? named === "virtual" : isOver(virtual)) ? "virtual" : "physical";
  const before = leadUp(text, index, 1);
  const container =
    containerIn(leadUp(text, index)) ??
    (/Container \[pid=[^\n]*\n[^\n]*$/.test(before) ? containerIn(before) : undefined);
  const dump = readDump(text, Math.max(end, index));
  const bySpark = sign?.includes("exceeding") ? "spark-executor" : undefined;
  const role = (dump.role === "task" ? undefined : dump.role) ?? bySpark ?? roleIn(before) ?? dump.role;
  const kill: Kill = { kind: "kill", limit, physical, virtual, role, processes: dump.processes };
  return { incident: { ...kill, container }, end: dump.end };
}

function refusalOf(
  asked: readonly number[],
  maximum: readonly number[],
  rest: Partial<Refusal> = {},
): Refusal | undefined {
  const at = [0, 1].find((index) => (asked[index] ?? 0) > (maximum[index] ?? Number.POSITIVE_INFINITY));
  if (at === undefined) return undefined;
  const refusal = { kind: "refusal", ...rest, asked: asked[at] ?? 0, maximum: maximum[at] ?? 0 } as const;
  return at === 0 ? { ...refusal, resource: "memory" } : { ...refusal, resource: "vcores", configured: undefined };
}

function readRefusal(before: string, sentence: string): Refusal | undefined {
  const spark = /^Required\s+(executor|AM)\s+memory(.*?)above\s+the\s+max\s+threshold\s+\((\d+)/s.exec(sentence);
  if (spark) {
    const asked = (spark[2]?.match(/\d+/g) ?? []).reduce((total, part) => total + Number(part), 0);
    return refusalOf([asked], [Number(spark[3])], { role: spark[1] === "AM" ? "spark-driver" : "spark-executor" });
  }
  const task = /(MAP|REDUCE)\s+$/.exec(before)?.[1];
  const role =
    task === "MAP" ? "map" : task === "REDUCE" ? "reduce" : sentence.includes("TaskResource=") ? "tez-task" : undefined;
  const older = /^requested(Memory|VirtualCores)=(\d+),\s+max\w+=(\d+)/.exec(sentence);
  if (older) {
    const [asked, maximum] = [Number(older[2]), Number(older[3])];
    return older[1] === "Memory" ? refusalOf([asked], [maximum]) : refusalOf([0, asked], [0, maximum]);
  }
  const pairs = [...sentence.matchAll(/<memory:(\d+),\s+(?:max memory:\d+,\s+)?vCores:(\d+)/g)].map((pair) => [
    Number(pair[1]),
    Number(pair[2]),
  ]);
  const oldest = /ResourceReqt:\s*(\d+)\s+maxContainerCapability:\s*(\d+)/.exec(sentence);
  const [asked = [], maximum = [], configured = []] = oldest ? [[Number(oldest[1])], [Number(oldest[2])]] : pairs;
  return refusalOf(asked, maximum, {
    role,
    configured: /configured\s+maximum/.test(sentence) ? configured[0] : undefined,
  });
}

/** Reads the message that a match of SIGNS belongs to. */
export function readIncident(text: string, match: RegExpExecArray): Reading {
  const { index, groups = {} } = match;
  const end = index + match[0].length;
  if (groups.routine) return { end };
  if (groups.kill || groups.usage) {
    const reading = readKill(text, index, groups.kill);
    return { ...reading, end: Math.max(end, reading.end) };
  }
  if (groups.refusal)
    return { incident: readRefusal(leadUp(text, index, 1), text.slice(index, index + SENTENCE_CHARACTERS)), end };
  if (groups.heap) return { incident: { kind: "heap-full" }, end };
  const line = leadUp(text, index);
  const container = containerIn(line);
  if (groups.status === "143" || groups.status === "137")
    return { incident: { kind: groups.status === "143" ? "sigterm" : "sigkill", container }, end };
  return {
    incident: { kind: "kill", limit: groups.status === "-103" ? "virtual" : "physical", processes: [], container },
    end,
  };
}
