export interface Place {
  readonly file: string;
  readonly line?: number;
}

/** One definition of a key. */
export interface Setting extends Place {
  readonly key: string;
  readonly value: string;
}

/** One edit. With a line it replaces or, lacking a value, deletes that definition; without one it adds to the file. */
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

export function placeText(place: Place): string {
  return place.line === undefined ? place.file : `${place.file}:${place.line}`;
}

export function placeOf({ file, line }: Place): Place {
  return { file, line };
}

export function findingText({ at, message, fix }: Finding): string {
  return `${at ? `${placeText(at)}: ` : ""}${message} Fix: ${fix}`;
}

const SEVERITIES = ["error", "warning", "note"];

export function worstFirst(findings: readonly Finding[]): Finding[] {
  return findings.toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}

/** The placeholder that Jinja, ERB, Template Toolkit or a build's substitution should have replaced. */
export function placeholderIn(text: string): string | undefined {
  return /\{\{.{0,200}?\}\}|\{%.{0,200}?%\}|\[%.{0,200}?%\]|<%.{0,200}?%>|\b__[A-Z][A-Z\d_]{0,60}__\b|@[A-Z][A-Z\d_]{1,60}@/s.exec(
    text,
  )?.[0];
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
