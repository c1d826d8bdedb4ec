import { didYouMean } from "../../model/text.js";
import { SqlError, unsupported } from "../errors.js";
import { MAX_NESTING, MAX_STATEMENT_TOKENS } from "../limits.js";
import { type Bound, Scanner, syntaxError, type Token } from "./tokens.js";

const TERMINATORS = [";", "\\G", "\\g"];

/** Walks through a script's tokens, and remembers what would have been accepted where it stands. */
export class Cursor {
  placeholders = 0;
  private readonly scanner: Scanner;
  private readonly ahead: Token[] = [];
  private expected: string[] = [];
  private lastEnd = 0;
  private taken = 0;
  private depth = 0;

  /** `bind` gives the value of each `?` in turn. Without it, a `?` is an error. */
  constructor(
    source: string,
    private readonly bind?: (position: number) => Bound,
  ) {
    this.scanner = new Scanner(source);
  }

  peek(distance: number = 0): Token {
    for (;;) {
      const known = this.ahead[distance];
      if (known) return known;
      const token = this.scanner.next();
      const bound = token.kind === "symbol" && token.text === "?" && this.bind?.(this.placeholders++);
      this.ahead.push(bound ? { ...token, ...bound } : token);
    }
  }

  take(): Token {
    const token = this.peek();
    this.taken += 1;
    if (this.taken > MAX_STATEMENT_TOKENS)
      throw new SqlError("tooBig", `the statement has more than ${MAX_STATEMENT_TOKENS} words and symbols`);
    this.ahead.shift();
    this.expected = [];
    this.lastEnd = token.end;
    return token;
  }

  /** The keyword or symbol at that distance, in upper case; empty for any other token. */
  keyword(distance: number = 0): string {
    const { kind, text } = this.peek(distance);
    return kind === "word" || kind === "symbol" ? text.toUpperCase() : "";
  }

  /** Takes these keywords or symbols, separated by spaces, if all are next. Errors do not mention them. */
  skip(phrase: string): boolean {
    const words = phrase.split(" ");
    if (!words.every((word, distance) => this.keyword(distance) === word)) return false;
    for (const _ of words) this.take();
    return true;
  }

  /** Takes one of these phrases, and gives it. Once a phrase's first word is there, the rest must follow. */
  accept<const Phrase extends string>(...phrases: readonly Phrase[]): Phrase | undefined {
    let candidates = phrases.map((phrase) => ({ phrase, words: phrase.split(" ") }));
    for (let position = 0; ; position += 1) {
      const matching = candidates.filter(({ words }) => words[position] === this.keyword());
      if (matching.length === 0) {
        this.expected.push(...candidates.map(({ words }) => words.slice(position).join(" ")).filter(Boolean));
        const complete = candidates.find(({ words }) => words.length === position);
        if (complete || position === 0) return complete?.phrase;
        throw this.error();
      }
      this.take();
      candidates = matching;
    }
  }

  expect<const Phrase extends string>(...phrases: readonly Phrase[]): Phrase {
    const phrase = this.accept(...phrases);
    if (phrase === undefined) throw this.error();
    return phrase;
  }

  /** Takes a token of one of these kinds. `what` is how an error describes it. */
  value(what: string, ...kinds: readonly Token["kind"][]): Token {
    const { kind } = this.peek();
    // While a statement is being prepared, each placeholder is NULL and may stand for any string.
    if (!kinds.includes(kind === "null" && !kinds.includes(kind) ? "string" : kind)) throw this.error(what);
    return this.take();
  }

  /** Bare, or in any kind of quotes. */
  name(what: string): string {
    return this.value(what, "word", "name", "string").text;
  }

  /** A driver may bind it as a double or as text. */
  wholeNumber(what: string): number {
    const { kind, text } = this.peek();
    const number = /^\d/.test(text) && (kind === "number" || kind === "string") ? Number(text) : Number.NaN;
    if (!Number.isInteger(number) && kind !== "null") throw this.error(what);
    this.take();
    return Math.min(number || 0, Number.MAX_SAFE_INTEGER);
  }

  list<Item>(item: () => Item): Item[] {
    const items = [item()];
    while (this.accept(",")) items.push(item());
    return items;
  }

  bracketed<Inner>(inner: () => Inner): Inner {
    this.expect("(");
    const result = inner();
    this.expect(")");
    return result;
  }

  /** `deepen` counts each further link of a chain, since `a + b + c` nests as deeply as `(a + b) + c`. */
  nested<Inner>(inner: (deepen: () => void) => Inner): Inner {
    const { depth } = this;
    const deepen = (): void => {
      this.depth += 1;
      if (this.depth > MAX_NESTING) throw unsupported(`nesting deeper than ${MAX_NESTING} levels`);
    };
    deepen();
    const result = inner(deepen);
    this.depth = depth;
    return result;
  }

  /** Refuses by name the valid SQL that Ballast lacks, so that it is not taken for a typing mistake. */
  refuse(features: Readonly<Record<string, string>>): void {
    const keyword = this.keyword();
    if (Object.hasOwn(features, keyword)) throw unsupported(features[keyword] ?? keyword);
  }

  /** The source from `start` to the end of the last token taken. */
  textFrom(start: number): string {
    return this.scanner.source.slice(start, this.lastEnd);
  }

  get atStatementEnd(): boolean {
    const { kind, text } = this.peek();
    return kind === "end" || (kind === "symbol" && TERMINATORS.includes(text));
  }

  /** Passes over terminators, and tells whether a statement follows. */
  nextStatement(): boolean {
    while (this.atStatementEnd && this.peek().kind !== "end") this.take();
    this.taken = 0;
    return !this.atStatementEnd;
  }

  error(...also: readonly string[]): SqlError {
    const { kind, text, start } = this.peek();
    const expected = [...new Set([...this.expected, ...also])];
    const shown = expected.map((phrase) => (/^\w/.test(phrase) ? phrase : `'${phrase}'`));
    const choice = shown.length > 1 ? `${shown.slice(0, -1).join(", ")} or ${shown.at(-1)}` : shown.join();
    const keywords = expected.filter((phrase) => /^[A-Z]{3}/.test(phrase)).map((phrase) => phrase.replace(/ .*/, ""));
    const hint = kind === "word" && text.length > 3 && text.length < 64 ? didYouMean(text, keywords) : "";
    return syntaxError(this.scanner.source, start, `expected ${choice}${hint}`);
  }
}
