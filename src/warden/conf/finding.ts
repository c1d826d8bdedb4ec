import { basename } from "node:path";

export interface Place {
  readonly file: string;
  readonly line?: number;
}

/** One definition of a key. */
export interface Setting extends Place {
  readonly key: string;
  readonly value: string;
}

/** One edit: the key gets this value or, lacking one, its definition goes. A key that is new to the file has no line. */
export interface Change extends Place {
  readonly key: string;
  readonly value?: string;
}

export interface Finding {
  readonly code: string;
  readonly severity: "error" | "warning" | "note";
  readonly message: string;
  /** What to do, in words. */
  readonly fix: string;
  /** The same as data, where the fix is a matter of keys and values. */
  readonly changes?: readonly Change[];
  readonly at?: Place;
}

/** A value with where it came from. */
export interface Sourced<T> {
  readonly value: T;
  /** `file:line`, `default`, or how it was derived. */
  readonly source: string;
  readonly key?: string;
  /** Absent for a default. */
  readonly at?: Place;
  /** The real value cannot be read, and this one stands in. Nothing may be blamed on it. */
  readonly assumed?: boolean;
}

export function placeText(place: Place): string {
  return place.line === undefined ? place.file : `${place.file}:${place.line}`;
}

/** Without the folder, for tables. */
export function shortPlaceText({ file, line }: Place): string {
  return placeText({ file: basename(file), line });
}

export function placeOf({ file, line }: Place): Place {
  return { file, line };
}

export function findingText({ at, message, fix }: Finding): string {
  return `${at ? `${placeText(at)}: ` : ""}${message} Fix: ${fix}`;
}

const SEVERITIES = ["error", "warning", "note"];

export function worstFirst<T extends Pick<Finding, "severity">>(findings: readonly T[]): T[] {
  return findings.toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}

/** `{{HOME}}` is left out: that is YARN's own way to name a variable. */
const TEMPLATE_TAG = /\{\{(?![A-Z_]+\}\}).{0,200}?\}\}|\{%.{0,200}?%\}|\[%.{0,200}?%\]|<%.{0,200}?%>/s;
/** What sed, envsubst, a format string or a reader is meant to replace. */
const SUBSTITUTED_WORDS = [
  /@[\w.-]{1,80}@|%[\w.-]{1,80}%|#[\w.-]{1,80}#/,
  /__\w{1,80}__/,
  /#?\{\{?[\w.-]{0,80}\}\}?/,
  /<[\w. -]{1,80}>/,
  /%(\(\w{1,80}\))?[sd]/,
  /\$[A-Za-z_]\w*/,
  /[A-Z][A-Z\d]*(_[A-Z\d]+)+|TODO|TBD|CHANGEME|XXX+/,
];
/** Real values hold such words too, so they count only in place of a number or a switch. A unit may follow. */
const SUBSTITUTED_WORD = new RegExp(`^(${SUBSTITUTED_WORDS.map(({ source }) => source).join("|")})[kmgKMG]?$`);

/** The tag that Jinja, ERB or Template Toolkit should have replaced, in a value of any kind. */
export function templateTagIn(text: string): string | undefined {
  return TEMPLATE_TAG.exec(text)?.[0];
}

/** The same, where a number or a switch belongs. */
export function placeholderIn(text: string): string | undefined {
  return templateTagIn(text) ?? SUBSTITUTED_WORD.exec(text.trim())?.[1];
}

export function unfilledTemplate(setting: Setting, placeholder: string): Finding {
  return {
    code: "unfilled-template",
    severity: "error",
    at: placeOf(setting),
    message: `${setting.key} holds the unfilled placeholder ${placeholder}, so the default is assumed here.`,
    fix: `Give ${setting.key} its value, or check the folder that the template produces.`,
  };
}
