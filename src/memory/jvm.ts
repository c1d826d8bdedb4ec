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

/** Drops what follows a `java` command's main class, jar or module: that is the program's, not the JVM's. */
export function jvmOptionsOf(args: readonly string[]): readonly string[] {
  const launcher = args.findIndex((word) => /(^|\/)java$/.test(word));
  for (let index = launcher + 1; launcher >= 0 && index < args.length; index++) {
    const word = args[index] ?? "";
    if (TAKES_VALUE.test(word)) index++;
    else if (/^([^-@]|--module=)/.test(word)) return args.slice(0, index);
  }
  return args;
}

/** The heap that a list of JVM options, or a whole command line, sets. The last setting wins. */
export function maxHeapMbOf(args: readonly string[]): number | undefined {
  const sizes = jvmOptionsOf(args).flatMap((option) => MAX_HEAP_OPTION.exec(option)?.[1] ?? []);
  const last = sizes.at(-1);
  return last === undefined ? undefined : jvmSizeMb(last);
}
