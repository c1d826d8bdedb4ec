import { BYTES_PER_MB } from "../model/quantities.js";

const BYTES_PER_UNIT: Record<string, number> = { "": 1, k: 2 ** 10, m: 2 ** 20, g: 2 ** 30, t: 2 ** 40 };
const MAX_HEAP_OPTION = /^(?:-Xmx|-XX:MaxHeapSize=)(.*)$/s;

/** Launcher options whose value is the next word, which is therefore not the main class. */
const TAKES_VALUE =
  /^(-cp|-classpath|-p|--(class-path|module-path|upgrade-module-path|add-(modules|reads|exports|opens)|limit-modules|patch-module|enable-native-access|source))$/;

/** A size as the JVM's options write it: decimal or hex digits, then k, m, g or t in either case, or bytes. */
export function jvmSizeMb(text: string): number | undefined {
  const [, digits, unit = ""] = /^(0x[\da-f]+|\d+)([kmgt]?)$/.exec(text.toLowerCase()) ?? [];
  if (digits === undefined) return undefined;
  return Math.floor((Number(digits) * (BYTES_PER_UNIT[unit] ?? 1)) / BYTES_PER_MB);
}

/** The words that the JVM itself reads. Whatever follows the main class, jar or module is the program's. */
function jvmOptionsOf(args: readonly string[]): string[] {
  const options: string[] = [];
  for (let index = /(^|\/)java$/.test(args[0] ?? "") ? 1 : 0; index < args.length; index++) {
    const word = args[index] ?? "";
    if (!/^[-@]/.test(word) || word.startsWith("--module=")) break;
    if (TAKES_VALUE.test(word)) index++;
    else options.push(word);
  }
  return options;
}

/** The heap that a `java` command line sets, with or without its first word. The last setting wins. */
export function maxHeapMbOf(args: readonly string[]): number | undefined {
  const sizes = jvmOptionsOf(args).flatMap((option) => MAX_HEAP_OPTION.exec(option)?.[1] ?? []);
  const last = sizes.at(-1);
  return last === undefined ? undefined : jvmSizeMb(last);
}
