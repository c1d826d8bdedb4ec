/** Hadoop makes 20 rounds, and the last must find nothing. */
export const MAX_SUBSTITUTIONS = 19;
export const REFERENCE = /\$\{([^}$ ]+)\}/;
const MAX_EXPANDED_LENGTH = 65_536;

/**
 * Leftmost innermost first. An unknown name ends the expansion, and all after it stays as written. Nothing if it does
 * not end. Hadoop 3 `forgives` a value that refers to itself, and leaves it as it is.
 */
export function expand(
  raw: string,
  lookUp: (name: string) => string | undefined,
  forgives: boolean,
): string | undefined {
  let text = raw;
  for (let round = 0; round <= MAX_SUBSTITUTIONS && text.length <= MAX_EXPANDED_LENGTH; round++) {
    const match = REFERENCE.exec(text);
    const value = match && lookUp(match[1] ?? "");
    if (!match || typeof value !== "string") return text;
    if (forgives && value.includes(match[0])) return raw;
    text = text.slice(0, match.index) + value + text.slice(match.index + match[0].length);
  }
  return undefined;
}
