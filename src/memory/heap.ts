import { maxHeapMbOf } from "./jvm.js";

/** A JVM needs about this much beside its heap, for metaspace, compiled code, stacks and its collector. */
const LEAST_REST_MB = 48;
const LEAST_REST_SHARE = 0.1;

interface Launch {
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

function isJava([program = ""]: readonly string[]): boolean {
  return /(^|\/)java$/.test(program);
}

export function heapMbOf(memoryMb: number, heapPercent: number): number {
  return Math.floor((memoryMb * heapPercent) / 100);
}

/** The heap that a command sets for itself, in its arguments or in the variables that a JVM reads. */
function ownHeapMb(command: readonly string[], env: Readonly<Record<string, string>>): number | undefined {
  const wordsOf = (text: string | undefined): string[] => text?.match(/\S+/g) ?? [];
  const words = isJava(command) ? command : command.flatMap(wordsOf);
  const launcher = words.findIndex((word) => isJava([word]));
  const inCommand = launcher < 0 ? [] : words.slice(launcher);
  const strongestFirst = [
    wordsOf(env._JAVA_OPTIONS),
    inCommand,
    wordsOf(env.JDK_JAVA_OPTIONS),
    wordsOf(env.JAVA_TOOL_OPTIONS),
  ];
  return strongestFirst.map(maxHeapMbOf).find((heapMb) => heapMb !== undefined);
}

/** Gives any JVM that the command starts its heap, unless the command sizes that itself. */
export function withHeap(launch: Launch, heapMb: number, _memoryMb: number): Launch {
  const { command, env } = launch;
  const texts = [...command, env.JAVA_TOOL_OPTIONS, env.JDK_JAVA_OPTIONS];
  if (ownHeapMb(command, env) !== undefined || texts.some((text) => text?.includes("-XX:MaxRAM"))) return launch;
  const option = `-Xmx${heapMb}m`;
  // The variable also reaches a JVM under a start script, but makes it print a line, so `java` itself gets the option.
  if (isJava(command)) return { command: command.toSpliced(1, 0, option), env };
  return { command, env: { ...env, JAVA_TOOL_OPTIONS: `${option} ${env.JAVA_TOOL_OPTIONS ?? ""}`.trim() } };
}

/** A warning when a JVM's heap leaves too little of its memory for everything else. */
export function heapWarning(
  command: readonly string[],
  env: Readonly<Record<string, string>>,
  memoryMb: number,
  givenHeapMb: number,
): string | undefined {
  const heapMb = ownHeapMb(command, env) ?? (isJava(command) ? givenHeapMb : undefined);
  if (heapMb === undefined) return undefined;
  const neededMb = Math.max(LEAST_REST_MB, Math.floor(memoryMb * LEAST_REST_SHARE));
  if (memoryMb - heapMb >= neededMb) return undefined;
  const left = heapMb < memoryMb ? `leaves ${memoryMb - heapMb}M of ${memoryMb}M` : `leaves none of ${memoryMb}M`;
  const fittingMb = Math.min(heapMbOf(memoryMb, 80), memoryMb - neededMb);
  const cure = fittingMb > 0 ? `lower it to ${fittingMb}M or ask for more memory` : "ask for more memory";
  return `a heap of ${heapMb}M ${left} for the rest of the JVM, so expect a memory kill; ${cure}`;
}
