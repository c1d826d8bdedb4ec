import { type Change, placeholderIn, placeOf, type Sourced, shortPlaceText, templateTagIn } from "../finding.js";
import { UNKNOWN } from "../shell.js";
import type { SiteSetting } from "../site-file.js";
import type { Format } from "./formats.js";
import { homeOf, type Installation } from "./installation.js";
import { currentName, defaultOf, type Family, familyOf, SPARK_FILE } from "./keys.js";
import type { Problem } from "./problem.js";

/** The file name of a value given on the command line. */
export const TRIED = "--set";

/** Hadoop makes 20 rounds, and the last must find nothing. */
const MAX_SUBSTITUTIONS = 19;
const MAX_EXPANDED_LENGTH = 65_536;
const REFERENCE = /\$\{([^}$ ]+)\}/;

/** The last definition wins, unless an earlier one is final. An empty one changes nothing. */
function winnerOf(definitions: readonly SiteSetting[]): SiteSetting | undefined {
  const locked = definitions.findIndex((setting) => setting.final);
  return definitions.slice(0, locked < 0 ? undefined : locked + 1).findLast(({ value }) => value !== "");
}

export function shown(text: string): string {
  return text.length > 80 ? `${text.slice(0, 77)}...` : text;
}

/** An installation's values as Hadoop would read them. Each bad value that is met becomes a problem. */
export class Configuration {
  readonly installation: Installation;
  readonly #byFile = new Map<string, Map<string, SiteSetting[]>>();
  readonly #problems = new Map<string, Problem>();

  constructor(installation: Installation) {
    this.installation = installation;
    for (const [name, settings] of installation.settings) {
      const byKey = new Map<string, SiteSetting[]>();
      for (const setting of settings) {
        const definitions = byKey.get(currentName(setting.key)) ?? [];
        definitions.push(setting);
        byKey.set(currentName(setting.key), definitions);
      }
      this.#byFile.set(name, byKey);
    }
  }

  get badValues(): Problem[] {
    return [...this.#problems.values()];
  }

  /** In load order, from the files that the key's readers load. */
  definitionsOf(key: string, files: readonly string[] = familyOf(key).files): SiteSetting[] {
    return files.flatMap((name) => this.#byFile.get(name)?.get(key) ?? []);
  }

  winner(key: string, files?: readonly string[]): SiteSetting | undefined {
    return winnerOf(this.definitionsOf(key, files));
  }

  /** The edit that gives a key this value, at the definition that counts if there is one. */
  set(key: string, value: string | number | boolean): Change {
    const definitions = this.definitionsOf(key);
    const target = definitions.find((setting) => setting.final) ?? winnerOf(definitions);
    const inFile = target && target.file !== TRIED;
    return {
      ...(inFile ? placeOf(target) : { file: homeOf(this.installation, key) }),
      key: target?.key ?? key,
      value: String(value),
    };
  }

  /** The edits that bring a key back to its default. */
  unset(key: string): Change[] {
    return this.definitionsOf(key).map(removal);
  }

  text(key: string): Sourced<string> {
    const setting = this.winner(key);
    const fallback = defaultOf(key, this.installation.version);
    if (setting === undefined) return { value: fallback, key, source: "default" };
    const tag = templateTagIn(setting.value);
    if (tag !== undefined) return this.#unfilled(key, setting, tag, fallback);
    const value = this.#expand(setting.value, familyOf(key));
    if (value === undefined) {
      const message = `${setting.key} refers to itself or needs more than ${MAX_SUBSTITUTIONS} substitutions, which Hadoop refuses.`;
      return this.#standIn(key, setting, { code: "bad-value", severity: "error", message }, fallback);
    }
    const source = `${shortPlaceText(setting)}${setting.final ? ", final" : ""}`;
    return { value: value.trim(), key: setting.key, at: placeOf(setting), source };
  }

  /** For a key that has no default. */
  optional<T>(key: string, format: Format<T>): Sourced<T> | undefined {
    const text = this.text(key);
    const parsed = format.parse(text.value);
    if (parsed !== undefined) return { ...text, value: parsed };
    const setting = this.winner(key);
    if (setting === undefined || text.assumed) return undefined;
    const standIn = this.#bad(key, setting, text.value, format);
    const value = format.parse(standIn.value);
    return value === undefined ? undefined : { ...standIn, value };
  }

  get<T>(key: string, format: Format<T>): Sourced<T> {
    const sourced = this.optional(key, format);
    if (sourced === undefined) throw new Error(`${key} has no default`);
    return sourced;
  }

  #bad<T>(key: string, setting: SiteSetting, text: string, format: Format<T>): Sourced<string> {
    const fallback = defaultOf(key, this.installation.version);
    const placeholder = placeholderIn(text);
    if (placeholder !== undefined) return this.#unfilled(key, setting, placeholder, fallback);
    const reference = REFERENCE.exec(text)?.[0];
    if (reference !== undefined) {
      const message = `${setting.key} refers to ${shown(reference)}, which these files do not define. Unless the JVM is given it, the value cannot be read.`;
      return this.#standIn(key, setting, { code: "unresolved-reference", severity: "warning", message }, fallback);
    }
    const outcome = format.lenient ? `so the default, ${fallback}, is used` : "and whatever reads it will stop";
    const message = `${setting.key} is "${shown(text)}", which is not ${format.expected}, ${outcome}.`;
    const problem = { code: "bad-value", severity: format.lenient ? "warning" : "error", message } as const;
    const standIn = this.#standIn(key, setting, problem, fallback, format.mend?.(text));
    return format.lenient ? { value: fallback, key, source: "default" } : standIn;
  }

  #unfilled(key: string, setting: SiteSetting, placeholder: string, fallback: string): Sourced<string> {
    const message = `${setting.key} holds the unfilled placeholder ${shown(placeholder)}. Checks that need its value are left out.`;
    const advice = "Or check the folder that the template produces.";
    return this.#standIn(key, setting, { code: "unfilled-template", severity: "error", message, advice }, fallback);
  }

  #standIn(
    key: string,
    setting: SiteSetting,
    problem: Omit<Problem, "subject">,
    fallback: string,
    mended?: string,
  ): Sourced<string> {
    const value = mended ?? fallback;
    // -1 asks Hadoop 3 to work the value out, which is said more plainly by leaving the key out.
    const changes = value === "" || value === "-1" ? this.unset(key) : [this.set(key, value)];
    this.#problems.set(key, { ...problem, subject: key, at: placeOf(setting), changes });
    return {
      value,
      key,
      at: placeOf(setting),
      source: `assumed: ${shortPlaceText(setting)} cannot be read`,
      assumed: true,
    };
  }

  /** Leftmost innermost first. An unknown name ends the expansion, and all after it stays as written. */
  #expand(raw: string, family: Family): string | undefined {
    let text = raw;
    if (family.home === SPARK_FILE) return text;
    for (let round = 0; round <= MAX_SUBSTITUTIONS && text.length <= MAX_EXPANDED_LENGTH; round++) {
      const match = REFERENCE.exec(text);
      const value = match && this.#lookUp(match[1] ?? "", family);
      if (!match || typeof value !== "string") return text;
      if (this.installation.version.major === 3 && value.includes(match[0])) return raw;
      text = text.slice(0, match.index) + value + text.slice(match.index + match[0].length);
    }
    return undefined;
  }

  #lookUp(name: string, family: Family): string | undefined {
    const { version, heaps } = this.installation;
    const [, variable, operator, fallback] = /^env\.(\w+)(?:(:?-)(.*))?$/s.exec(name) ?? [];
    if (variable === undefined || version.major === 2) {
      return this.winner(currentName(name), family.files)?.value ?? (defaultOf(name, version) || undefined);
    }
    // The scripts' environment, never that of whoever runs this check.
    const value = heaps.variablesOf("nodemanager").get(variable)?.value;
    if (value?.includes(UNKNOWN)) return undefined;
    return value === undefined || (value === "" && operator === ":-") ? fallback : value;
  }
}

export function removal({ file, line, key }: SiteSetting): Change {
  return { file, line, key };
}
