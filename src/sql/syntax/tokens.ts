import { SqlError } from "../errors.js";

export interface Token {
  /** A `name` is in backquotes. A `null` is a NULL that was bound to a placeholder. */
  readonly kind: "word" | "name" | "string" | "number" | "variable" | "symbol" | "null" | "end";
  /** Without its quotes and escapes. */
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

/** The value for a `?`. It takes the placeholder's place as one token, so it is never read as SQL. */
export type Bound = Pick<Token, "kind" | "text">;

const SPACE = /\s+|(?:#|--(?=\s|$)).*/y;
const VERSIONED_COMMENT = /\/\*!\d*/y;
/** A no-break space, as in SQL pasted from a web page, is a space. */
const WORD_CHARACTER = String.raw`(?:[\w$]|[^\0-\x7f\s])`;
/** Names may start with a digit, as in `2c5g`, so digits are a number only where no letter follows. */
const NUMBER = new RegExp(String.raw`(?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+(?:e[+-]?\d+)?(?!${WORD_CHARACTER})`, "iy");
const WORD = new RegExp(`${WORD_CHARACTER}+`, "y");
const VARIABLE = /@@?[\w$.]+/y;
const SYMBOL = /<=>|<>|<=|>=|!=|:=|<<|>>|&&|\|\||\\[gG]|./sy;
const PATTERNS = [
  ["number", NUMBER],
  ["word", WORD],
  ["variable", VARIABLE],
  ["symbol", SYMBOL],
] as const;
const ESCAPES: Readonly<Record<string, string>> = {
  0: "\0",
  b: "\b",
  n: "\n",
  r: "\r",
  t: "\t",
  Z: "\x1a",
  "%": "\\%",
  _: "\\_",
};
const NEAR_CHARACTERS = 30;

export function syntaxError(source: string, offset: number, cause: string): SqlError {
  const lines = source.slice(0, offset).split("\n");
  const near = source.slice(offset, offset + NEAR_CHARACTERS).split(/[\r\n]/)[0];
  const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
  return new SqlError("syntax", `syntax error at ${place}, ${near ? `near '${near}'` : "at the end"}: ${cause}`);
}

/** Reads MySQL's tokens one at a time. */
export class Scanner {
  private offset = 0;
  private inVersionedComment = false;

  constructor(readonly source: string) {}

  next(): Token {
    this.skipSpace();
    const start = this.offset;
    const first = this.source.charAt(start);
    if (first === "") return { kind: "end", text: "", start, end: start };
    if ("'\"`".includes(first)) return this.quoted(first);
    const [kind] = PATTERNS.find(([, pattern]) => this.skip(pattern)) ?? ["symbol"];
    return { kind, text: this.source.slice(start, this.offset), start, end: this.offset };
  }

  private skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.offset;
    if (!pattern.test(this.source)) return false;
    this.offset = pattern.lastIndex;
    return true;
  }

  /** What stands in a comment that opens with an exclamation mark is code, as in MySQL. */
  private skipSpace(): void {
    for (;;) {
      if (this.skip(SPACE)) continue;
      if (this.skip(VERSIONED_COMMENT)) this.inVersionedComment = true;
      else if (this.inVersionedComment && this.skip(/\*\//y)) this.inVersionedComment = false;
      else if (!this.source.startsWith("/*", this.offset)) return;
      else if (!this.skip(/\/\*.*?\*\//sy))
        throw syntaxError(this.source, this.offset, "expected */ to end the comment");
    }
  }

  private quoted(quote: string): Token {
    const { source, offset: start } = this;
    const special = quote === "`" ? /`/g : new RegExp(String.raw`[${quote}\\]`, "g");
    let text = "";
    for (let from = start + 1; ; ) {
      special.lastIndex = from;
      const at = special.exec(source)?.index;
      if (at === undefined) throw syntaxError(source, start, `expected a closing ${quote}`);
      text += source.slice(from, at);
      const following = source.charAt(at + 1);
      if (source[at] === quote && following !== quote) {
        this.offset = at + 1;
        return { kind: quote === "`" ? "name" : "string", text, start, end: this.offset };
      }
      text += ESCAPES[following] ?? following;
      from = at + 2;
    }
  }
}
