import { groupBy } from "remeda";
import { CAPACITY_FILE } from "../yarn/keys.js";
import { dockerName, parseDockerName } from "./docker-names.js";
import type { Input } from "./input.js";

/** Compose takes `:` as well as `=`. */
const ASSIGNMENT = /^\s*(?:export\s+)?([\w.-]+)\s*[=:](.*)$/;

function valueIn(text: string): string {
  return /^(["'])(.*?)\1/.exec(text.trim())?.[2] ?? text.replace(/\s#.*/, "").trim();
}

/** An environment file of a Hadoop image. Nothing if no variable in it sets a key. */
export function readDockerEnv(file: string, text: string): Input | undefined {
  const variables = text.split("\n").flatMap((line, index) => {
    const [, key = "", value = ""] = ASSIGNMENT.exec(line) ?? [];
    const name = parseDockerName(key);
    // Apache's image writes each file anew, which matters for the one file whose stock content is needed.
    const overlay = name?.escaped || name?.section !== CAPACITY_FILE;
    return name ? [{ name, setting: { key, value: valueIn(value), file, line: index + 1, overlay } }] : [];
  });
  const escaped = variables[0]?.name.escaped;
  if (escaped === undefined) return undefined;
  const sections = Object.entries(groupBy(variables, ({ name }) => name.section));
  return {
    platform: "Docker",
    sections: sections.map(([name, list]) => ({ name, settings: list.map(({ setting }) => setting) })),
    spell: (section, key) => dockerName({ section, key, escaped }),
  };
}
