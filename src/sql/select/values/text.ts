// The collation utf8mb4_general_ci: letter case, accents and trailing spaces make no difference.

const SPACE = 0x20;
/** Every character beyond the first 65,536 weighs the same. */
const BEYOND = 0xfffd;
const ANY_RUN = -1;
const ANY_ONE = -2;
/** The collation folds the scripts in these blocks, and compares all others by their code. */
const FOLDED = /[\0-\u058f\u1e00-\u1fff\u2160-\u217f\u24b6-\u24e9\uff21-\uff5a]/;
/** Letters that it takes for another one, or keeps apart from the one that Unicode builds them on. */
const EXCEPTIONS: Readonly<Record<string, string>> = { ß: "S", й: "Й", Й: "Й" };

const weights = new Uint16Array(0x10000);

/** Changes the case of each character alone, as MySQL does, and so never changes the length. */
export function changeCase(text: string, to: "toUpperCase" | "toLowerCase"): string {
  return text.replace(/[\0-\x7f]+|./gsu, (run) => (run[to]().length === run.length ? run[to]() : run));
}

function weightOf(code: number): number {
  if (code > 0xffff) return BEYOND;
  const known = weights[code];
  if (known) return known;
  const character = String.fromCharCode(code);
  const parts = character.normalize("NFD");
  const base = EXCEPTIONS[character] ?? (parts.length > 1 && /^\p{L}/u.test(parts) ? parts.charAt(0) : character);
  weights[code] = FOLDED.test(character) ? changeCase(base, "toUpperCase").charCodeAt(0) : code;
  return weights[code];
}

function weightsOf(text: string): number[] {
  return Array.from(text, (character) => weightOf(character.codePointAt(0) ?? 0));
}

/** One UTF-16 unit for each character, so that a position in it is a position in the text. */
export function fold(text: string): string {
  return weightsOf(text)
    .map((weight) => String.fromCharCode(weight))
    .join("");
}

function sequenceLength(lead: number): number {
  return lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

function weightAt(bytes: Uint8Array, at: number, length: number): number {
  let code = (bytes[at] ?? 0) & (length === 1 ? 0x7f : 0xff >> (length + 1));
  for (let next = 1; next < length; next += 1) code = (code << 6) | ((bytes[at + next] ?? 0) & 0x3f);
  return weightOf(code);
}

/** Compares two stretches of UTF-8 where they lie: sorts and joins call this too often to make strings of them. */
export function compareText(bytes: Uint8Array, startA: number, endA: number, startB: number, endB: number): number {
  for (let a = startA, b = startB; a < endA || b < endB; ) {
    const lengthA = a < endA ? sequenceLength(bytes[a] ?? 0) : 0;
    const lengthB = b < endB ? sequenceLength(bytes[b] ?? 0) : 0;
    if (lengthA !== 1 || lengthB !== 1 || bytes[a] !== bytes[b]) {
      const order = (lengthA ? weightAt(bytes, a, lengthA) : SPACE) - (lengthB ? weightAt(bytes, b, lengthB) : SPACE);
      if (order !== 0) return order;
    }
    a += lengthA;
    b += lengthB;
  }
  return 0;
}

function readPattern(pattern: string, escapeCharacter: string): number[] {
  const characters = [...pattern];
  const steps: number[] = [];
  for (let at = 0; at < characters.length; at += 1) {
    const isEscaped = characters[at] === escapeCharacter && at + 1 < characters.length;
    if (isEscaped) at += 1;
    const character = characters[at] ?? "";
    const wildcard = isEscaped ? undefined : character === "%" ? ANY_RUN : character === "_" ? ANY_ONE : undefined;
    steps.push(wildcard ?? weightOf(character.codePointAt(0) ?? 0));
  }
  return steps;
}

/** Only the latest `%` is ever tried again, so no pattern takes more than its length times the text's. */
export function matchesLike(text: string, pattern: string, escapeCharacter: string): boolean {
  const [letters, steps] = [weightsOf(text), readPattern(pattern, escapeCharacter)];
  let retry: { step: number; at: number } | undefined;
  let step = 0;
  for (let at = 0; at < letters.length; ) {
    if (steps[step] === ANY_RUN) retry = { step: ++step, at };
    else if (steps[step] === ANY_ONE || steps[step] === letters[at]) [step, at] = [step + 1, at + 1];
    else if (retry) [step, at] = [retry.step, ++retry.at];
    else return false;
  }
  return steps.slice(step).every((rest) => rest === ANY_RUN);
}
