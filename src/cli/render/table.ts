import stringWidth from "string-width";
import { printable } from "../../model/text.js";

export type Cell = string | number | undefined;

/** Plain aligned columns, which `grep` and `awk` can read. A heading that starts with `>` aligns its column right. */
export function table(headings: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const lines = [headings.map((heading) => heading.replace(/^>/, "")), ...rows].map((row) =>
    row.map((cell) => printable(String(cell ?? "-")).replace(/[\n\t]/g, " ")),
  );
  const widths = headings.map((_, column) =>
    lines.reduce((widest, line) => Math.max(widest, stringWidth(line[column] ?? "")), 0),
  );
  const pad = (text: string, column: number): string => {
    const gap = " ".repeat(Math.max(0, (widths[column] ?? 0) - stringWidth(text)));
    return headings[column]?.startsWith(">") ? gap + text : text + gap;
  };
  return lines.map((line) => line.map(pad).join("  ").trimEnd()).join("\n");
}

/** A bar for a fraction of 1. */
export function bar(fraction: number, width: number = 20): string {
  const filled = Math.round(Math.min(1, Math.max(0, fraction)) * width);
  return "█".repeat(filled) + "░".repeat(width - filled);
}

export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, "  ");
}
