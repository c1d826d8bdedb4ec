// A command is a list of words. People read and type it as a shell would, with nothing expanded.
import { quote, split } from "shlex";
import { InputError, messageOf } from "../../../src/model/errors.js";

/** A word with apostrophes goes in double quotes whole: shlex's own mixed quoting is noisy, and can lose a backslash. */
export function textOf(words: readonly string[]): string {
  return words.map((word) => (word.includes("'") ? `"${word.replace(/["\\]/g, "\\$&")}"` : quote(word))).join(" ");
}

export function wordsOf(text: string): string[] {
  try {
    return split(text);
  } catch (error) {
    throw new InputError(`the command cannot be read: ${messageOf(error).toLowerCase()}`);
  }
}
