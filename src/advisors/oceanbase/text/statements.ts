import { foldHeading } from "../columns.js";

/** `obclient [oceanbase]>`, `obclient(root@sys)[(none)]>`, `MySQL [test]>`, `mysql>`. */
const PROMPT = /^\s*(?:obclient|mysql|mariadb|oceanbase|sql)(?:\s*(?:\([^)]*\)|\[[^\]]*\]))*\s*>/i;
const CONTINUATION = /^\s*->/;
/** A comment, a quoted text, a word, `\G`, or any one character. */
const TOKEN = /\/\*.*?(?:\*\/|$)|--\s[^\n]*|'[^']*'|"[^"]*"|`[^`]*`|[\p{L}\p{N}_$]+|\\g|./gisu;
/** A sentence may start with "Select" or "Show" too. */
const STATEMENT = /(;|\\g)\s*$|\bfrom\s+\S*(ob_|__all_|v\$)|^show\s+(parameters|variables)/i;
const AWAITS_SELECT = /(\(|\b(union|all|distinct))\s*$/i;
const MAX_STATEMENT_LENGTH = 100_000;
const MAX_WAITING = 50;

export function isPrompt(line: string): boolean {
  return PROMPT.test(line);
}

function tokensOf(text: string): string[] {
  return (text.match(TOKEN) ?? []).map((token) => (/^(\/\*|--\s)/.test(token) ? " " : token));
}

/** The outer SELECT's items, as expressions by their folded headings. Bare columns and `*` are left out. */
export function aliasesOf(query: string): Map<string, string> {
  const items: string[][] = [[]];
  let depth = 0;
  for (const token of tokensOf(query.replace(/^select\s+(distinct\s)?/i, ""))) {
    if (depth === 0 && /^from$/i.test(token)) break;
    depth += Number(token === "(") - Number(token === ")");
    if (depth === 0 && token === ",") items.push([]);
    else if (token.trim() !== "") items.at(-1)?.push(token);
  }
  const aliases = new Map<string, string>();
  for (const item of items) {
    const alias = item.pop() ?? "";
    if (/^as$/i.test(item.at(-1) ?? "")) item.pop();
    const followsValue = /[\p{L}\p{N}_)`'"]$/u.test(item.at(-1) ?? "");
    if (followsValue && /^[\p{L}\p{N}_`'"]/u.test(alias)) aliases.set(foldHeading(alias), item.join(" "));
  }
  return aliases;
}

/** Follows the text between a transcript's tables, to pair each table with the statement that gave it. */
export class Statements {
  private waiting: string[] = [];
  private typed: string | undefined;

  /** True within a SELECT, whose list of columns looks much like a CSV header. */
  get isOpen(): boolean {
    return this.typed !== undefined;
  }

  read(line: string): void {
    if (isPrompt(line)) [this.waiting, this.typed] = [[], undefined];
    if (/^\s*(ERROR \d+|Empty set)/.test(line)) this.waiting.shift();
    // With --verbose, clients print a statement between two rules, and no semicolon.
    else if (/^-{10,}\s*$/.test(line)) this.finish();
    else
      for (const part of line
        .replace(PROMPT, "")
        .replace(CONTINUATION, "")
        .split(/(?<=;|\\g)/i))
        this.add(part);
  }

  /** The first unanswered statement that could have given these headings. */
  take(headings: readonly string[]): string | undefined {
    this.finish();
    const folded = new Set(headings.map(foldHeading));
    const index = this.waiting.findIndex((query) => [...aliasesOf(query).keys()].every((name) => folded.has(name)));
    return this.waiting.splice(0, index + 1).at(-1);
  }

  private add(part: string): void {
    if (/^\s*select\b/i.test(part) && !AWAITS_SELECT.test(this.typed?.slice(-200) ?? "")) this.finish();
    const start = this.isOpen ? 0 : part.search(/(?<=^\s{0,80}|-\w{0,9}e ?["'])(select|show)\b/i);
    if (start < 0) return;
    if ((this.typed?.length ?? 0) < MAX_STATEMENT_LENGTH) this.typed = `${this.typed ?? ""}${part.slice(start)}\n`;
    if (/(;|\\g)$/i.test(part)) this.finish();
  }

  private finish(): void {
    if (STATEMENT.test(this.typed ?? ""))
      this.waiting.push(
        tokensOf(this.typed ?? "")
          .join("")
          .replaceAll("\\$", "$"),
      );
    if (this.waiting.length > MAX_WAITING) this.waiting.shift();
    this.typed = undefined;
  }
}
