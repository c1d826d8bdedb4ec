import { SaxesParser } from "saxes";
import { lineFinder, readConfigurationFile } from "../../warden/conf/files.js";
import type { Finding } from "../../warden/conf/finding.js";

export interface XmlElement {
  readonly name: string;
  readonly attributes: Readonly<Record<string, string>>;
  readonly line: number;
  readonly children: XmlElement[];
  /** The runs of text directly inside it. A comment or a CDATA section starts a new one. */
  readonly texts: string[];
}

export interface XmlFile {
  /** Holds the root element, or the several of a fragment. */
  readonly document: XmlElement;
  readonly characters: number;
  readonly findings: Finding[];
}

const FRAGMENT = "it is a fragment, with no root element";
const MAX_DEPTH = 100;
const MAX_ERRORS = 1000;
const MAX_ENTITY_CHARACTERS = 1_000_000;

// Stand-ins from the private use area. A parser that meets a bare & or <% loses the rest of the file.
const BARE_AMPERSAND = "\uE000";
const TEMPLATE_BRACKET = "\uE001";

class TooMuch extends Error {}

function restore(text: string): string {
  return text.replaceAll(BARE_AMPERSAND, "&").replaceAll(TEMPLATE_BRACKET, "<");
}

/** Internal entities expand under one allowance for the file. External ones are never opened; their names are given. */
function declareEntities(parser: SaxesParser, doctype: string): string[] {
  const external: string[] = [];
  let allowance = MAX_ENTITY_CHARACTERS;
  for (const [, name = "", quoted] of doctype.matchAll(/<!ENTITY\s+([\w.-]+)\s+("[^"]*"|'[^']*')?/g)) {
    if (quoted === undefined) external.push(name);
    const value = (quoted ?? "").slice(1, -1).replace(/&([\w.-]+);/g, (text, inner) => parser.ENTITIES[inner] ?? text);
    const get = (): string => {
      allowance -= value.length;
      if (allowance < 0) throw new TooMuch(`its entities expand past the limit of ${MAX_ENTITY_CHARACTERS} characters`);
      return value;
    };
    Object.defineProperty(parser.ENTITIES, name, { get, configurable: true });
  }
  return external;
}

function malformed(file: string, line: number, cause: string): Finding {
  return {
    code: "malformed-xml",
    severity: "error",
    at: { file, line },
    message: `The file is not well-formed XML (${cause}), and Hadoop would stop at it. What could be read is still checked.`,
    fix:
      cause === FRAGMENT
        ? "Put the properties between <configuration> and </configuration>."
        : "Mend the XML at that line.",
  };
}

function externalEntities(file: string, line: number, names: readonly string[]): Finding {
  return {
    code: "not-read",
    severity: "warning",
    at: { file, line },
    message: `External entities are not opened, so whatever ${names.slice(0, 5).join(", ")} would bring in is not checked.`,
    fix: "Use xi:include in their place.",
  };
}

/** Reads as much as it can. The first fault is a finding, since the later ones mostly follow from it. */
export function readXml(file: string): XmlFile {
  const text = readConfigurationFile(file)
    .replace(/&(?!#?[\w.-]{1,60};)/g, BARE_AMPERSAND)
    .replaceAll("<%", `${TEMPLATE_BRACKET}%`);
  const document: XmlElement = { name: "", attributes: {}, line: 1, children: [], texts: [] };
  const open = [document];
  const findings: Finding[] = [];
  const parser = new SaxesParser();
  let errors = 0;
  const fault = (cause: string, line: number = parser.line): void => {
    if (errors++ === 0) findings.push(malformed(file, line, cause));
    if (errors > MAX_ERRORS) throw new TooMuch("too many faults");
  };
  parser.on("error", ({ message }) => fault(message.replace(/^\d+:\d+: |\.$/g, "")));
  parser.on("doctype", (doctype) => {
    const external = declareEntities(parser, doctype);
    if (external.length > 0) findings.push(externalEntities(file, parser.line, external));
  });
  parser.on("opentag", ({ name, attributes }) => {
    if (open.length > MAX_DEPTH) throw new TooMuch(`it nests deeper than the limit of ${MAX_DEPTH}`);
    if (open.length === 1 && name === "property") fault(FRAGMENT);
    const element = { name, attributes, line: parser.line, children: [], texts: [] };
    open.at(-1)?.children.push(element);
    open.push(element);
  });
  parser.on("closetag", () => open.length > 1 && open.pop());
  parser.on("cdata", (run) => open.at(-1)?.texts.push(restore(run)));
  parser.on("text", (run) => {
    const bare = errors === 0 ? run.indexOf(BARE_AMPERSAND) : -1;
    if (bare >= 0) fault("a bare & must be written &amp;", parser.line + 1 - lineFinder(run.slice(bare))(run.length));
    open.at(-1)?.texts.push(restore(run));
  });
  try {
    parser.write(text).close();
  } catch (error) {
    if (!(error instanceof TooMuch)) throw error;
    if (errors <= MAX_ERRORS) {
      const message = `The rest of the file is not read, because ${error.message}.`;
      findings.push({
        code: "not-read",
        severity: "error",
        at: { file, line: parser.line },
        message,
        fix: "Write the properties out plainly.",
      });
    }
  }
  return { document, characters: text.length, findings };
}

export function childOf(element: XmlElement, name: string): XmlElement | undefined {
  return element.children.findLast((child) => child.name === name);
}

export function textOf(element: XmlElement | undefined): string | undefined {
  return element?.texts.join("");
}
