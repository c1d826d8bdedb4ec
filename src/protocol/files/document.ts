import type { Document, Node, Pair } from "yaml";
import type { z } from "zod";
import { InputError } from "../../model/errors.js";
import { foldKey } from "./file-schema.js";

const PROBLEMS_SHOWN = 10;
/** The YAML parser needs over a gigabyte for more. */
const MAX_YAML_CHARACTERS = 32 * 1024 * 1024;
/** Finding a line means parsing the file as YAML, which is slow; in a larger file the entry alone is named. */
const MAX_LOCATED_CHARACTERS = 1024 * 1024;
const MAX_HINTED_CHARACTERS = 1000;

export interface Problem {
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

/** `units[3].memory`. */
export function formatPath(path: readonly PropertyKey[]): string {
  return path
    .map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`))
    .join("")
    .replace(/^\./, "");
}

const EXPECTED: Record<string, string> = { object: "a mapping", record: "a mapping", array: "a list", string: "text" };

/** Words zod's stock complaints for people who wrote a file and never saw its schema. */
function plainIssueMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is missing";
  if (issue.code === "invalid_type") return `expected ${EXPECTED[issue.expected] ?? `a ${issue.expected}`}`;
  if (issue.code === "invalid_value") return `expected ${issue.values.map(String).join(" or ")}`;
  if (issue.code === "invalid_key") return issue.issues[0]?.message;
  return undefined;
}

interface ParsedYaml {
  readonly document: Document;
  lineOf(path: readonly PropertyKey[]): number;
}

/** For slips that the parser's own words do not explain. It may trip some lines after a stray one. */
function syntaxHint(lines: readonly string[], line: number): string {
  const variable = /(?:^|[[{,])\s*[\w=./:-]*(\$\{\w+\})/.exec(lines[line - 1]?.slice(0, MAX_HINTED_CHARACTERS) ?? "");
  if (variable) return `; inside [ ] or { }, put a word with ${variable[1]} in quotes`;
  const stray = lines.findIndex((text, index) => (index === line - 1 ? /^\s*(```|\/\/)/ : /^(```|\/\/)/).test(text));
  return stray < 0 ? "" : `; remove line ${stray + 1}, which is neither YAML nor JSON`;
}

async function parseYaml(name: string, text: string): Promise<ParsedYaml> {
  if (text.length > MAX_YAML_CHARACTERS) throw new InputError(`${name}: above 32M, a file must be well-formed JSON`);
  const [yaml, { inlineAliases, isMergeKey }] = await Promise.all([import("yaml"), import("./yaml-aliases.js")]);
  const lineCounter = new yaml.LineCounter();
  const document = yaml.parseDocument(text.replace(/\r(?!\n)/g, "\n"), {
    lineCounter,
    prettyErrors: false,
    merge: true,
    logLevel: "error",
  });
  // The parser only warns of an unknown tag, and drops it: a password that starts with ! would come out empty.
  const error = document.errors[0] ?? document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
  if (error) {
    const { line, col } = lineCounter.linePos(error.pos[0]);
    if (error.code === "TAG_RESOLVE_FAILED")
      throw new InputError(`${name}:${line}:${col}: YAML takes this for a tag; put text that starts with ! in quotes`);
    const cause = error.code === "MULTIPLE_DOCS" ? "the file holds more than one YAML document" : error.message;
    const lines = text.split(/\r\n?|\n/);
    const shown = (lines[line - 1] ?? "").slice(0, 100).replaceAll("\u00a0", "<no-break space>");
    throw new InputError(`${name}:${line}:${col}: ${cause}, in: ${shown.trim()}${syntaxHint(lines, line)}`);
  }
  // In a command or an environment, 007 and 1.10 must not turn into 7 and 1.1.
  yaml.visit(document, {
    Scalar(_, scalar) {
      const isRespelt = ["number", "boolean"].includes(typeof scalar.value) && String(scalar.value) !== scalar.source;
      if (isRespelt) scalar.value = scalar.source;
    },
  });
  inlineAliases(document.contents, (node, cause) => {
    throw new InputError(`${name}:${lineCounter.linePos(node.range?.[0] ?? 0).line}: ${cause}`);
  });
  /** A mapping's own, then those that it merges. */
  const pairsOf = (node: unknown): Pair[] => {
    const pairs = yaml.isMap(node) ? node.items : [];
    const merged = pairs.filter(({ key }) => isMergeKey(key)).map(({ value }) => value);
    return [...pairs, ...merged.flatMap((value) => (yaml.isSeq(value) ? value.items : [value])).flatMap(pairsOf)];
  };
  const lineOf = (path: readonly PropertyKey[]): number => {
    let node: unknown = document.contents;
    let offset = document.contents?.range[0] ?? 0;
    for (const key of path) {
      const pair = pairsOf(node).find((item) => foldKey(String(item.key)) === foldKey(String(key)));
      const entry = (yaml.isSeq(node) ? node.items[Number(key)] : pair?.key) as Node | undefined;
      if (!entry?.range) break;
      offset = entry.range[0];
      node = pair ? pair.value : entry;
    }
    return lineCounter.linePos(offset).line;
  };
  return { document, lineOf };
}

async function parseText(name: string, text: string): Promise<unknown> {
  try {
    // JSON is YAML, but JSON.parse reads a large fleet a hundred times faster.
    return JSON.parse(text);
  } catch {
    const { document } = await parseYaml(name, text);
    try {
      return document.toJS();
    } catch (error) {
      throw new InputError(`${name}: ${(error as Error).message}`);
    }
  }
}

/** One error for all that is wrong in a file, each problem with its line and its entry. */
export async function documentError(name: string, text: string, problems: readonly Problem[]): Promise<InputError> {
  const yaml = text.length <= MAX_LOCATED_CHARACTERS ? await parseYaml(name, text) : undefined;
  const lines = problems.slice(0, PROBLEMS_SHOWN).map(({ path, message }) => {
    const place = yaml ? `${name}:${yaml.lineOf(path)}` : name;
    return path.length > 0 ? `${place}: ${formatPath(path)}: ${message}` : `${place}: ${message}`;
  });
  if (problems.length > PROBLEMS_SHOWN) lines.push(`and ${problems.length - PROBLEMS_SHOWN} more`);
  return new InputError(lines.join("\n"));
}

function parseValue<T>(data: unknown, schema: z.ZodType<T>, placeOf: (path: Problem["path"]) => string): T {
  const result = schema.safeParse(data, { error: plainIssueMessage });
  if (result.success) return result.data;
  const problems = result.error.issues.slice(0, PROBLEMS_SHOWN);
  throw new InputError(problems.map(({ path, message }) => `${placeOf(path)}: ${message}`).join("\n"));
}

/** Checks a value that came from no file, such as a caller's argument. `name` is how messages refer to it. */
export function parseData<T>(name: string, data: unknown, schema: z.ZodType<T>): T {
  return parseValue(data, schema, (path) => formatPath([name, ...path]));
}

/** Checks the fields of a request to the API. */
export function parseRequest<T>(fields: unknown, schema: z.ZodType<T>): T {
  return parseValue(fields, schema, (path) => formatPath(path) || "the request");
}

/** Reads JSON or YAML against a schema. `name` is how messages refer to the file. */
export async function parseDocument<T>(name: string, text: string, schema: z.ZodType<T>): Promise<T> {
  const data = await parseText(name, text);
  if (data === null || data === undefined) throw new InputError(`${name}: the file is empty`);
  // JSON has no comment in which to name its schema for an editor.
  if (data instanceof Object) Reflect.deleteProperty(data, "$schema");
  const result = schema.safeParse(data, { error: plainIssueMessage });
  if (result.success) return result.data;
  throw await documentError(name, text, result.error.issues);
}
