/** How far a reading looks before the words that give a message away, and past the end that it reports. */
export const CONTEXT_CHARACTERS = 8000;
export const SENTENCE_CHARACTERS = 900;

const ABOVE_CHARACTERS = 1200;
const CONTAINER = /container_(?:e\d{1,9}_)?\d{1,20}_\d{1,9}_\d{1,9}_\d{1,9}/g;
const APPLICATION = /(?:application|container(?:_e\d{1,9})?|attempt|job|task|vertex|dag)_(\d{1,20}_\d{1,9})/g;
/** A message inside JSON has its breaks spelt out. */
const BREAK = /\n|\\n/;
const ESCAPES: Record<string, string> = {
  "&lt;": "<",
  "&gt;": ">",
  "\\u003c": "<",
  "\\u003e": ">",
  '\\"': '"',
  "\\'": "'",
};

/** A part of a string keeps the whole in memory, so what is kept is copied. */
export function copied(text: string): string {
  return Buffer.from(text).toString();
}

/** The last container that the text names. */
export function containerIn(text: string): string | undefined {
  return text.match(CONTAINER)?.at(-1);
}

/** The last application that the text names, by the part that all its ids share. */
export function applicationIn(text: string): string | undefined {
  return text.match(APPLICATION)?.at(-1)?.replace(APPLICATION, "$1");
}

export function sizeMb(amount: string = "", unit: string = ""): number {
  return Number(amount.replace(",", ".")) * 1024 ** (" KMGT".indexOf(unit.toUpperCase() || " ") - 2);
}

/** The text around one sign. */
export class Message {
  private linesAbove: string[] | undefined;

  constructor(
    readonly text: string,
    readonly index: number,
    readonly sign: string,
    /** Where looking back stops. */
    private readonly floor: number,
    /** In the output of `yarn logs`, the container whose own log this is. */
    readonly section: string | undefined,
  ) {}

  get signEnd(): number {
    return this.index + this.sign.length;
  }

  /** The sign's own line up to the sign, and then the lines above it, nearest first. */
  get above(): readonly string[] {
    this.linesAbove ??= this.linesWithin(ABOVE_CHARACTERS);
    return this.linesAbove;
  }

  linesWithin(characters: number): string[] {
    return this.text
      .slice(Math.max(this.floor, this.index - characters), this.index)
      .split(BREAK)
      .reverse();
  }

  /** The sign's own line from the sign on, and then the lines below it. */
  *below(): Generator<{ line: string; start: number }> {
    const rest = this.text.slice(this.index, this.index + CONTEXT_CHARACTERS);
    let from = 0;
    for (const { index, 0: found } of rest.matchAll(new RegExp(BREAK, "g"))) {
      yield { line: rest.slice(from, index), start: this.index + from };
      from = index + found.length;
    }
    yield { line: rest.slice(from), start: this.index + from };
  }

  /** The sign's line, as far as it is near. */
  line(reach: number): string {
    const before = this.text.slice(Math.max(this.floor, this.index - reach), this.index);
    const after = this.text.slice(this.index, this.signEnd + reach);
    return `${before.slice(before.lastIndexOf("\n") + 1)}${after.split("\n", 1)[0]}`;
  }

  /** From the sign on, as it was before it was wrapped or escaped. */
  get sentence(): string {
    return this.text
      .slice(this.index, this.index + SENTENCE_CHARACTERS)
      .replace(/&[lg]t;|\\u003[ce]|\\["']/g, (escaped) => ESCAPES[escaped] ?? escaped)
      .replace(/(?:\s|\\[nrt]){2,}|[^\S ]|\\[nrt]/g, " ");
  }

  /** The nearest lines, short of any that is about another container or application. */
  linesAbout(container: string | undefined, count: number): string[] {
    const application = applicationIn(container ?? this.above[0] ?? "");
    const lines = this.above.slice(0, count);
    const foreign = lines.findIndex(
      (line, at) =>
        at > 0 &&
        ((container !== undefined && (containerIn(line) ?? container) !== container) ||
          (application !== undefined && (applicationIn(line) ?? application) !== application)),
    );
    return foreign < 0 ? lines : lines.slice(0, foreign);
  }
}
