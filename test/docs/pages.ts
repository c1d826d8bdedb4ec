// Reads the Markdown pages. CONTRIBUTING.md describes the marks.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { marked, type Token } from "marked";

export const CHECKOUT = fileURLToPath(new URL("../../", import.meta.url));

export const PAGES = ["", "docs/start", "docs/guides", "docs/reference", "docs/internals"].flatMap((folder) =>
  readdirSync(join(CHECKOUT, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name)),
);

const SHELLS = ["sh", "bash", "shell"];

export type Step =
  | { kind: "run" | "parse" | "setup"; text: string }
  | { kind: "file"; text: string; name: string }
  | { kind: "no example cluster" };

export function readPage(page: string) {
  return readFileSync(join(CHECKOUT, page), "utf8");
}

/** Nested ones too, in reading order. */
export function tokensOf(markdown: string) {
  const tokens: Token[] = [];
  marked.walkTokens(marked.lexer(markdown), (token) => void tokens.push(token));
  return tokens;
}

export function stepsOf(markdown: string) {
  const steps: Step[] = [];
  let next: { name?: string; parseOnly?: boolean } = {};
  for (const token of tokensOf(markdown)) {
    for (const [comment, body] of token.type === "html" ? token.text.matchAll(/<!--\s*(.*?)\s*-->/gs) : []) {
      const [, mark, value] = /^(not run|file|setup):\s*(.+)$/s.exec(body) ?? [];
      if (body === "no example cluster") steps.push({ kind: body });
      else if (mark === "setup") steps.push({ kind: mark, text: value! });
      else if (mark === "file") next.name = value;
      else if (mark === "not run") next.parseOnly = true;
      else throw new Error(`${comment} is no mark; CONTRIBUTING.md lists them`);
    }
    if (token.type !== "code") continue;
    if (next.name) steps.push({ kind: "file", name: next.name, text: token.text });
    else if (SHELLS.includes(token.lang)) steps.push({ kind: next.parseOnly ? "parse" : "run", text: token.text });
    next = {};
  }
  return steps;
}
