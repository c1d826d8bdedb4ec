import { capitalize, firstBy, sumBy } from "remeda";
import { KEY } from "../../yarn/keys.js";
import { narrowedByReport, rolesOfContainer } from "../clues.js";
import { type DumpedProcess, type FlinkSizes, readDump } from "../dump.js";
import { applicationIn, containerIn, type Message, SENTENCE_CHARACTERS, sizeMb } from "../message.js";
import { CONTAINERS, MASTERS, narrowed, type Roles, titleOf } from "../roles.js";
import { type Advice, type Reading, type Rule, type Scene, sentences } from "../rule.js";
import { FIGURES_WEIGHT } from "../tally.js";
import { GROWTH, heapCrowds, type Overrun, overrunRemedy, roomWords } from "./overrun.js";

interface Usage {
  readonly usedMb: number;
  readonly limitMb: number;
}

export interface Kill {
  readonly limit: "physical" | "virtual";
  readonly physical?: Usage;
  readonly virtual?: Usage;
  readonly processes: readonly DumpedProcess[];
  readonly flink?: FlinkSizes;
  readonly launchedHeapMb?: number;
}

const DEFAULT_RATIO = 2.1;
const SIZE = String.raw`(\d{1,15}(?:[.,]\d{1,3})?)\s?([KMGT]?)i?B`;
const USAGE = new RegExp(String.raw`${SIZE}\s+of\s+${SIZE}\s+(physical|virtual)\s+memory\s+used`, "gi");
/** How far the figures stand from the sign, and from each other. */
const USAGE_GAP_CHARACTERS = 120;
const FIGURES_CHARACTERS = 60;
/** YARN puts a line about its tracking page between the AM's status and the diagnostics. */
const REPORT_LINES = 4;

function readUsage(text: string, from: number): { physical?: Usage; virtual?: Usage; end: number } {
  const found: { physical?: Usage; virtual?: Usage; end: number } = { end: from };
  for (const match of text.slice(from, from + SENTENCE_CHARACTERS).matchAll(USAGE)) {
    const kind = match[5]?.toLowerCase() === "physical" ? "physical" : "virtual";
    const [usedMb, limitMb] = [sizeMb(match[1], match[2]), sizeMb(match[3], match[4])];
    if (found[kind] || from + match.index - found.end > USAGE_GAP_CHARACTERS || limitMb < 1) break;
    found[kind] = { usedMb, limitMb };
    found.end = from + match.index + match[0].length;
    if (kind === "virtual") break;
  }
  return found;
}

function isOver(usage: Usage | undefined): boolean {
  return usage !== undefined && usage.usedMb >= usage.limitMb;
}

/** What the report of a container's ending, and its id, say of what ran there. */
export function rolesOfEnded(message: Message, container: string | undefined, surest: Roles = CONTAINERS): Roles {
  const byId = rolesOfContainer(container);
  const first = narrowed(surest, byId === MASTERS ? byId : undefined);
  return narrowed(narrowedByReport(first, message.linesAbout(container, REPORT_LINES)), byId);
}

function readKill(message: Message): Reading<Kill> | undefined {
  const { text, index, sign } = message;
  const [line = "", lineAbove = ""] = message.above;
  const figuresOnly = sign.startsWith("al");
  const from = figuresOnly ? index - Math.min(FIGURES_CHARACTERS, line.length) : index;
  const { physical, virtual, end } = readUsage(text, from);
  if (figuresOnly && !isOver(physical) && !isOver(virtual)) return undefined;
  const named = /physical|virtual/i.exec(sign)?.[0].toLowerCase();
  const limit = (named ? named === "virtual" : isOver(virtual)) ? "virtual" : "physical";
  const container = containerIn(line) ?? (lineAbove.includes("Container [pid=") ? containerIn(lineAbove) : undefined);
  const { processes, flink, launchedHeapMb, ...dump } = readDump(text, Math.max(end, index));
  const facts: Kill = { limit, physical, virtual, processes, flink, launchedHeapMb };
  const bySpark = narrowed(dump.roles, sign.includes("exceeding") ? ["spark-executor"] : undefined);
  const usedMb = facts[limit]?.usedMb;
  return {
    facts,
    likeness: [limit, (physical ?? virtual)?.limitMb, heapOf(processes)].join(),
    roles: rolesOfEnded(message, container, bySpark),
    container,
    application: applicationIn(container ?? line),
    // A dump counts most, and then the larger use.
    weight: usedMb === undefined ? FIGURES_WEIGHT - 1 : FIGURES_WEIGHT + usedMb + (processes.length > 0 ? 2 ** 40 : 0),
    end: dump.end,
  };
}

function largest(processes: readonly DumpedProcess[], by: "residentMb" | "virtualMb"): DumpedProcess | undefined {
  return firstBy(processes, [(process) => process[by], "desc"]);
}

function mainJvm(processes: readonly DumpedProcess[]): DumpedProcess | undefined {
  const jvms = processes.filter(({ name }) => name === "java");
  return largest(jvms, "residentMb");
}

function heapOf(processes: readonly DumpedProcess[]): number | undefined {
  return mainJvm(processes)?.heapMb;
}

function overrunOf({ usedMb, limitMb }: Usage, { processes, flink = {}, launchedHeapMb }: Kill): Overrun {
  const jvm = mainJvm(processes);
  const heapMb = jvm ? jvm.heapMb : launchedHeapMb;
  const outsideMb = Math.max(0, usedMb - Math.min(heapMb ?? 0, jvm?.residentMb ?? usedMb));
  return { usedMb, limitMb: Math.round(limitMb), heapMb, outsideMb, flink };
}

function usageText({ usedMb, limitMb }: Usage): string {
  return `${Math.round(usedMb)} of ${Math.round(limitMb)} MB`;
}

function virtualAdvice(kill: Kill, scene: Scene): Advice {
  const { physical, virtual, processes } = kill;
  const process = largest(processes, "virtualMb");
  const grantedMb = physical ? Math.round(physical.limitMb) : virtual && Math.round(virtual.limitMb / DEFAULT_RATIO);
  const ratio = physical && virtual ? Number((virtual.limitMb / physical.limitMb).toFixed(1)) : DEFAULT_RATIO;
  const overrun = physical && isOver(physical) ? overrunOf(physical, kill) : undefined;
  const enough = virtual && grantedMb && Math.ceil((GROWTH * virtual.usedMb) / grantedMb);
  return {
    code: "virtual-memory-kill",
    message: sentences(
      `${capitalize(titleOf(scene.roles))} was killed by the virtual memory check${overrun ? "" : ", not for a lack of memory"}.`,
      virtual &&
        `It had reserved ${usageText(virtual)} of address space${physical ? ` and used ${usageText(physical)} of physical memory` : ""}.`,
      virtual && `The grant was ${grantedMb} MB at ratio ${ratio}${physical ? "" : ", if the ratio is the default"}.`,
      process && `${process.name} (pid ${process.pid}) had reserved ${process.virtualMb} MB.`,
      overrun && "It had reached its physical limit too.",
    ),
    settings: [[KEY.virtualCheck, "false"]],
    words: sentences(
      "Restart the NodeManagers.",
      !!enough && `To keep the check, raise ${KEY.virtualRatio} to ${enough} instead.`,
    ),
    byRole: overrun && ((role) => overrunRemedy(role, overrun, scene)),
    grantedMb,
    process,
  };
}

function holderText(process: DumpedProcess, processes: readonly DumpedProcess[], overrun: Overrun): string {
  const { heapMb, limitMb } = overrun;
  const namesakes = processes.filter(({ name }) => name === process.name);
  const together = `, and the ${namesakes.length} ${process.name} processes ${sumBy(namesakes, ({ residentMb }) => residentMb)} MB together`;
  const held = `${process.name} (pid ${process.pid}) held ${process.residentMb} MB${namesakes.length > 1 ? together : ""}.`;
  if (process.name !== "java") return `${held} That is outside any JVM's heap.`;
  if (heapMb === undefined) return `${held} Its command shows no -Xmx.`;
  return heapCrowds(overrun)
    ? `${held} Its heap of ${heapMb} MB leaves ${Math.max(0, limitMb - heapMb)} MB for the rest of the JVM.`
    : `${held} Its heap is at most ${heapMb} MB, so the rest is native memory or other processes.`;
}

function physicalAdvice(kill: Kill, scene: Scene): Advice {
  const { physical, processes } = kill;
  const code = "physical-memory-kill";
  const killed = `${capitalize(titleOf(scene.roles))} was killed for passing its physical memory limit`;
  if (physical === undefined) {
    return {
      code,
      message: `${killed}. This log has no figures.`,
      words: sentences(
        roomWords(scene.roles),
        "For the amount, run this on the NodeManager's log, which has the usage and the process dump.",
      ),
      unknown: ["how much the container used"],
    };
  }
  // A dump that is cut short may lack the process that matters.
  const whole = sumBy(processes, ({ residentMb }) => residentMb) > physical.usedMb / 2;
  const process = whole ? largest(processes, "residentMb") : undefined;
  const overrun = overrunOf(physical, kill);
  return {
    code,
    message: sentences(
      `${killed}: it used ${usageText(physical)}.`,
      process
        ? holderText(process, processes, overrun)
        : `${processes.length > 0 ? "The process dump is too short" : "There is no process dump"} to show what held it.`,
    ),
    byRole: (role) => overrunRemedy(role, overrun, scene),
    grantedMb: overrun.limitMb,
    process,
  };
}

export function killAdvice(kill: Kill, scene: Scene): Advice {
  return kill.limit === "virtual" ? virtualAdvice(kill, scene) : physicalAdvice(kill, scene);
}

/** In the words of Hadoop 2, Hadoop 3 or Spark, or as the figures alone. */
export const KILL: Rule<Kill> = {
  sign: /beyond (?:the \\?')?(?:physical|virtual|PHYSICAL|VIRTUAL)|for exceeding (?:physical |virtual )?memory|al memory used/,
  reports: "ending",
  read: readKill,
  advise: killAdvice,
};
