import { dirname, isAbsolute, join, resolve } from "node:path";
import { InputError } from "../../model/errors.js";
import { kindOf } from "../../warden/conf/files.js";
import type { Finding, Place, Setting } from "../../warden/conf/finding.js";
import { childOf, readXml, textOf, type XmlElement } from "./xml.js";

/** An empty value defines nothing, though it can still be final. */
export interface SiteSetting extends Setting {
  readonly final?: boolean;
  /** Where Hadoop 2 reads another value: it takes only the first run of text, and no attributes. */
  readonly valueInHadoop2?: string;
  /** It is written over a file, and replaces that file's definitions of its key. */
  readonly overlay?: boolean;
  /** Ambari fills its template tags as it writes the file. */
  readonly rendered?: boolean;
}

interface Reading {
  readonly settings: SiteSetting[];
  readonly findings: Finding[];
  includes: number;
  characters: number;
}

const MAX_INCLUDES = 100;
const MAX_INCLUDE_DEPTH = 10;
const MAX_CHARACTERS = 16_000_000;

function settingOf(property: XmlElement, file: string): SiteSetting | undefined {
  const [name, value] = [childOf(property, "name"), childOf(property, "value")];
  const key = (textOf(name) ?? property.attributes.name)?.trim();
  if (!key) return undefined;
  // Unlike an empty element, an empty attribute does define the key, as white space does.
  const text = textOf(value) ?? property.attributes.value?.replace(/^$/, " ") ?? "";
  const older = (name && value?.texts[0]) ?? "";
  return {
    key,
    value: text,
    file,
    line: (value ?? name ?? property).line,
    final: (textOf(childOf(property, "final")) ?? property.attributes.final) === "true",
    valueInHadoop2: older === text ? undefined : older,
  };
}

function includeFault(reading: Reading, chain: readonly string[], target: string): string | undefined {
  if (chain.includes(resolve(target))) return "it includes itself";
  if (chain.length > MAX_INCLUDE_DEPTH) return `includes nest deeper than the limit of ${MAX_INCLUDE_DEPTH}`;
  if (++reading.includes > MAX_INCLUDES) return `there are more than the limit of ${MAX_INCLUDES} includes`;
  return reading.characters > MAX_CHARACTERS
    ? `the includes pass the limit of ${MAX_CHARACTERS} characters`
    : undefined;
}

function include(reading: Reading, element: XmlElement, file: string, chain: readonly string[]): void {
  const href = element.attributes.href ?? "";
  const at: Place = { file, line: element.line };
  const path = href.replace(/^file:(\/\/(?=\/))?/, "");
  const report = (code: string, severity: Finding["severity"], cause: string, fix: string): void => {
    if (reading.includes > MAX_INCLUDES + 1) return;
    reading.findings.push({ code, severity, at, message: `The include of ${href} is not read: ${cause}.`, fix });
  };
  // Two slashes name another machine on Windows.
  if (/^([a-z][a-z\d+.-]+:|[\\/]{2})/i.test(path)) {
    report("not-read", "warning", "nothing is fetched", "Save that file beside this one, and include it by name.");
    return;
  }
  const target = isAbsolute(path) ? path : join(dirname(file), path);
  const fallback = element.children.find(({ name }) => name.endsWith(":fallback"));
  try {
    const missing = kindOf(target) === "missing";
    const fault = missing ? "there is no such file, and Hadoop would stop" : includeFault(reading, chain, target);
    if (missing && fallback) collect(reading, fallback, file, chain);
    else if (fault) report("bad-include", "error", fault, "Correct the href, or remove the include.");
    else readInto(reading, target, chain);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    report("bad-include", "error", error.message, "Correct the href, or remove the include.");
  }
}

function collect(reading: Reading, parent: XmlElement, file: string, chain: readonly string[]): void {
  for (const element of parent.children) {
    if (element.name.endsWith(":include")) include(reading, element, file, chain);
    else {
      const setting = element.name === "property" ? settingOf(element, file) : undefined;
      if (setting) reading.settings.push(setting);
      // A property that was left open holds all the later ones.
      collect(reading, element, file, chain);
    }
  }
}

function readInto(reading: Reading, file: string, chain: readonly string[]): void {
  const { document, characters, findings } = readXml(file);
  reading.characters += characters;
  reading.findings.push(...findings);
  collect(reading, document, file, [...chain, resolve(file)]);
}

/** The properties of a Hadoop XML file in order, with those of its includes in their places. */
export function readSiteFile(file: string): { settings: SiteSetting[]; findings: Finding[] } {
  const reading: Reading = { settings: [], findings: [], includes: 0, characters: 0 };
  readInto(reading, file, []);
  return reading;
}
