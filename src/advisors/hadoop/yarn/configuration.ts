import {
  type Change,
  placeholderIn,
  placeOf,
  type Sourced,
  shortPlaceText,
  templateTagIn,
} from "../../../warden/conf/finding.js";
import { plainName } from "../inputs/docker-names.js";
import { UNKNOWN } from "../shell.js";
import type { SiteSetting } from "../site-file.js";
import { removal, TRIED } from "./changes.js";
import { defaultOf } from "./defaults.js";
import type { Format } from "./formats.js";
import { type Installation, newFileFor } from "./installation.js";
import { currentName, familyOf, SPARK_FILE, SPARK_VARIABLES, takesReferences } from "./keys.js";
import { PLATFORMS } from "./platforms.js";
import type { Problem } from "./problem.js";
import { expand, MAX_SUBSTITUTIONS, REFERENCE } from "./references.js";

export interface Text extends Sourced<string> {
  /** With the white space around it. */
  readonly untrimmed?: string;
}

/** What the views of one installation share. */
interface Reading {
  readonly byFile: ReadonlyMap<string, ReadonlyMap<string, readonly SiteSetting[]>>;
  readonly problems: Map<string, Problem>;
  readonly leftToPlatform: Map<string, string>;
}

/** The last definition wins, unless an earlier one is final. To Hadoop, an empty one changes nothing. */
function winnerOf(key: string, definitions: readonly SiteSetting[]): SiteSetting | undefined {
  if (definitions.length === 0 || familyOf(key).foreign) return definitions.at(-1);
  const locked = definitions.findIndex((setting) => setting.final);
  return definitions.slice(0, locked < 0 ? undefined : locked + 1).findLast(({ value }) => value !== "");
}

function byKey(settings: readonly SiteSetting[]): Map<string, SiteSetting[]> {
  const index = new Map<string, SiteSetting[]>();
  for (const setting of settings) {
    const key = currentName(setting.key);
    const earlier = index.get(key);
    if (earlier === undefined || (setting.overlay && earlier[0]?.file !== setting.file)) index.set(key, [setting]);
    else earlier.push(setting);
  }
  return index;
}

export function shown(text: string): string {
  return text.length > 80 ? `${text.slice(0, 77)}...` : text;
}

/** An installation's values as the programs would read them. Each bad value that is met becomes a problem. */
export class Configuration {
  readonly installation: Installation;
  /** The job whose command line counts too. */
  readonly job?: string;
  private readonly reading: Reading;

  constructor(installation: Installation, view?: { job: string; of: Configuration }) {
    this.installation = installation;
    this.job = view?.job;
    this.reading = view
      ? view.of.reading
      : {
          byFile: new Map([...installation.settings].map(([name, settings]) => [name, byKey(settings)])),
          problems: new Map(),
          leftToPlatform: new Map(),
        };
  }

  forJob(job: string): Configuration {
    return new Configuration(this.installation, { job, of: this });
  }

  get badValues(): Problem[] {
    return [...this.reading.problems.values()];
  }

  /** The keys that were read and that EMR or Ambari decides, each with that platform. */
  get leftToPlatform(): ReadonlyMap<string, string> {
    return this.reading.leftToPlatform;
  }

  /** In load order, from the files that the key's readers load. */
  definitionsOf(key: string, files?: readonly string[]): SiteSetting[] {
    const name = currentName(key);
    const family = familyOf(name);
    const inFile = (file: string): readonly SiteSetting[] => this.reading.byFile.get(file)?.get(name) ?? [];
    if (files || this.job === undefined || family.home !== SPARK_FILE) return (files ?? family.files).flatMap(inFile);
    const skipped = this.installation.jobs.get(this.job)?.skipsDefaults ? SPARK_FILE : undefined;
    const shared = family.files.flatMap((file) =>
      inFile(file).filter((setting) => file !== skipped || setting.file === TRIED),
    );
    const isVariable = (setting: SiteSetting): boolean => Object.hasOwn(SPARK_VARIABLES, setting.key);
    const own = inFile(this.job);
    return [...own.filter(isVariable), ...shared, ...own.filter((setting) => !isVariable(setting))];
  }

  winner(key: string, files?: readonly string[]): SiteSetting | undefined {
    return winnerOf(key, this.definitionsOf(key, files));
  }

  /** The edit that gives a key this value, at the definition that counts if there is one. */
  set(key: string, value: string | number | boolean): Change {
    const name = currentName(key);
    const definitions = this.definitionsOf(name);
    const target = definitions.find((setting) => setting.final) ?? winnerOf(name, definitions);
    if (target && target.file !== TRIED) return { ...removal(target), value: String(value) };
    const section = familyOf(name).home;
    const job = section === SPARK_FILE && !target ? this.installation.jobs.get(this.job ?? "") : undefined;
    const home = this.installation.homes.get(section);
    return {
      ...(job ? placeOf(job) : { file: home?.file ?? newFileFor(this.installation, section) }),
      key: (job || target ? undefined : home?.spell?.(section, name)) ?? name,
      value: String(value),
    };
  }

  /** The edits that bring a key back to its default. */
  unset(key: string): Change[] {
    return this.definitionsOf(key).map(removal);
  }

  text(key: string): Text {
    const setting = this.winner(key);
    if (setting === undefined) return this.default(key);
    const tag = setting.rendered ? undefined : templateTagIn(setting.value);
    if (tag !== undefined) return this.unreadable(key, tag);
    if (setting.value.includes(UNKNOWN)) return this.unreadable(key, UNKNOWN);
    const { foreign } = familyOf(key);
    const forgives = foreign === true || this.installation.version.major === 3;
    const value = takesReferences(key)
      ? expand(setting.value, (name) => this.lookUp(name, key), forgives)
      : setting.value;
    if (value === undefined) {
      const message = `${setting.key} refers to itself or needs more than ${MAX_SUBSTITUTIONS} substitutions, which Hadoop refuses.`;
      return this.standIn(key, { code: "bad-value", severity: "error", message, changes: this.mending(key) });
    }
    const source = `${shortPlaceText(setting)}${setting.final ? ", final" : ""}`;
    return { value: value.trim(), untrimmed: value, key: plainName(setting.key), at: placeOf(setting), source };
  }

  /** For a key that has no default. */
  optional<T>(key: string, format: Format<T>): Sourced<T> | undefined {
    const { untrimmed, ...text } = this.text(key);
    const read = format.exact ? (untrimmed ?? text.value) : text.value;
    const parsed = format.parse(read);
    if (parsed !== undefined) return { ...text, value: parsed };
    if (text.at === undefined || text.assumed) return undefined;
    const standIn = this.bad(key, read, format);
    const value = format.parse(standIn.value) ?? format.parse(this.default(key).value);
    return value === undefined ? undefined : { ...standIn, value };
  }

  get<T>(key: string, format: Format<T>): Sourced<T> {
    const sourced = this.optional(key, format);
    if (sourced === undefined) throw new Error(`${key} has no default`);
    return sourced;
  }

  /** Reports that a part of a key's value is filled in elsewhere. No fix touches such a value, and the default stands in. */
  unreadable(key: string, part: string): Sourced<string> {
    const name = this.winner(key)?.key ?? key;
    const lacks = `the value of ${name}`;
    if (part === UNKNOWN || (REFERENCE.test(part) && takesReferences(key))) {
      const cause =
        part === UNKNOWN
          ? "depends on how its script is run"
          : `refers to ${shown(part)}, which these files do not define`;
      const message = `${name} ${cause}. Checks that need its value are left out.`;
      const advice = `Give the value that it will have with --set ${key}=VALUE.`;
      return this.standIn(key, { code: "unresolved-reference", severity: "warning", message, advice, lacks });
    }
    const message = `${name} holds the unfilled placeholder ${shown(part)}. Checks that need its value are left out.`;
    const advice = `Check the files that the template produces, or give the value with --set ${key}=VALUE.`;
    return this.standIn(key, { code: "unfilled-template", severity: "error", message, advice, lacks });
  }

  private default(key: string): Sourced<string> {
    const value = defaultOf(key, this.installation.version);
    const name = this.installation.homes.get(familyOf(key).home)?.platform;
    const platform = name && PLATFORMS[name];
    if (name && platform?.decides.test(key) && this.winner(key) === undefined) {
      this.reading.leftToPlatform.set(key, name);
      return { value, key, source: `assumed: ${name} sets it`, assumed: true };
    }
    const own = platform?.defaults[key];
    return own === undefined ? { value, key, source: "default" } : { value: own, key, source: `${name}'s default` };
  }

  private bad<T>(key: string, text: string, format: Format<T>): Sourced<string> {
    const part = placeholderIn(text) ?? REFERENCE.exec(text)?.[0];
    if (part !== undefined) return this.unreadable(key, part);
    const fallback = this.default(key);
    const outcome = format.lenient
      ? `so the default, ${fallback.value}, is used`
      : `and whatever reads it will stop${format.onlyIf ? ` in ${format.onlyIf}` : ""}`;
    const message = `${this.winner(key)?.key} is "${shown(text.replaceAll("\n", "\\n"))}", which is not ${format.expected}, ${outcome}.`;
    const mended = [text.trim(), format.mend?.(text.trim())].find((value) => format.parse(value ?? "") !== undefined);
    const severity = format.lenient || format.onlyIf ? "warning" : "error";
    const standIn = this.standIn(key, { code: "bad-value", severity, message, changes: this.mending(key, mended) });
    return format.lenient ? fallback : { ...standIn, value: mended ?? standIn.value };
  }

  private mending(key: string, value: string = this.default(key).value): Change[] {
    // -1 asks Hadoop 3 to work the value out, which is said more plainly by leaving the key out.
    return value === "" || value === "-1" ? this.unset(key) : [this.set(key, value)];
  }

  private standIn(key: string, problem: Omit<Problem, "subject">): Sourced<string> {
    const at = placeOf(this.winner(key) ?? { file: "" });
    const subject =
      this.job !== undefined && this.definitionsOf(key, [this.job]).length > 0 ? `${key} ${this.job}` : key;
    this.reading.problems.set(subject, { ...problem, subject, at });
    const { value } = this.default(key);
    return { value, key, at, source: `assumed: ${shortPlaceText(at)} cannot be read`, assumed: true };
  }

  private lookUp(name: string, referrer: string): string | undefined {
    const { version, heaps } = this.installation;
    const { files, foreign } = familyOf(referrer);
    if (foreign)
      return familyOf(name).foreign ? (this.winner(name)?.value ?? (defaultOf(name, version) || undefined)) : undefined;
    const [, variable, operator, fallback] = /^env\.(\w+)(?:(:?-)(.*))?$/s.exec(name) ?? [];
    if (variable === undefined || version.major === 2) {
      return this.winner(name, files)?.value ?? (defaultOf(name, version) || undefined);
    }
    // The scripts' environment, never that of whoever runs this check.
    const value = heaps.variablesOf("nodemanager").get(variable)?.value;
    if (value?.includes(UNKNOWN)) return undefined;
    return value === undefined || (value === "" && operator === ":-") ? fallback : value;
  }
}
