import {
  type ArithmeticExpression,
  type Assignment,
  type Command,
  parse,
  type SyntaxNode,
  type Word,
  type WordPart,
} from "unbash";
import { lineFinder, readConfigurationFile } from "../../warden/conf/files.js";
import { type Finding, type Setting, templateTagIn } from "../../warden/conf/finding.js";

/** Stands in a value for what only running the script would tell. */
export const UNKNOWN = "\uFFFD";

export interface ShellVariable extends Setting {
  /** It was set under a condition that cannot be decided without running anything. */
  readonly conditional?: boolean;
}

export type ShellVariables = Map<string, ShellVariable>;

/** `undefined` where only running it would tell. */
export type Truth = boolean | undefined;

const NAME = /^[A-Za-z_]/;
const MAX_VALUE_LENGTH = 16_384;
const DECLARING = ["export", "declare", "local", "readonly", "typeset"];
const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => Math.trunc(left / right),
};

function not(truth: Truth): Truth {
  return truth === undefined ? undefined : !truth;
}

/** The forms of `test` that compare text. */
function compare(words: readonly string[]): Truth {
  const [first, second, third] = words;
  if (words.some((word) => word.includes(UNKNOWN))) return undefined;
  if (first === "!") return not(compare(words.slice(1)));
  if (words.length === 1) return first !== "";
  if (words.length === 2 && (first === "-z" || first === "-n")) return (second === "") === (first === "-z");
  if (words.length === 3 && /^[!=]?=$/.test(second ?? "")) return (first === third) === (second !== "!=");
  return undefined;
}

/** Follows a script's assignments and plain conditions. It runs no command and opens no other file. */
export class Interpreter {
  protected readonly variables: ShellVariables;
  protected readonly file: string;
  protected readonly lineAt: (offset: number) => number;

  /** What a variable holds that the script has not set. */
  protected readonly unsetValue: string = "";

  constructor(variables: ShellVariables, file: string, text: string) {
    this.variables = variables;
    this.file = file;
    this.lineAt = lineFinder(text);
  }

  run(node: SyntaxNode, conditional: boolean): Truth {
    switch (node.type) {
      case "Script":
      case "CompoundList":
        return node.commands.map((statement) => this.run(statement, conditional)).at(-1);
      case "Statement":
      case "Redirected":
        return this.run(node.command, conditional);
      case "BraceGroup":
        return this.run(node.body, conditional);
      case "Command":
        return this.command(node, conditional);
      case "If":
        return this.branch([node, ...node.elif], node.else, conditional);
      case "AndOr":
        return this.chain(node.commands, node.operators, conditional);
      case "TestCommand":
        return this.run(node.expression, conditional);
      case "TestUnary":
        return compare([node.operator, this.word(node.operand)]);
      case "TestBinary":
        return compare([this.word(node.left), node.operator, this.word(node.right)]);
      default:
        return undefined;
    }
  }

  private branch(
    branches: readonly { clause: SyntaxNode; then: SyntaxNode }[],
    otherwise: SyntaxNode | undefined,
    conditional: boolean,
  ): Truth {
    for (const { clause, then } of branches) {
      const truth = this.run(clause, conditional);
      if (truth !== false) return this.run(then, conditional || truth === undefined);
    }
    return otherwise && this.run(otherwise, conditional);
  }

  private chain(commands: readonly SyntaxNode[], operators: readonly string[], conditional: boolean): Truth {
    let truth: Truth;
    commands.forEach((command, index) => {
      const doubtful = index > 0 && truth === undefined;
      if (index > 0 && truth === (operators[index - 1] === "||")) return;
      const outcome = this.run(command, conditional || doubtful);
      truth = doubtful ? undefined : outcome;
    });
    return truth;
  }

  private command({ name, prefix, args }: Command, conditional: boolean): Truth {
    const words = args.flatMap((argument) => (argument.type === "Word" ? this.word(argument) : []));
    if (name === undefined || DECLARING.includes(name.value)) {
      for (const part of [...prefix, ...args]) if (part.type === "Assignment") this.assign(part, conditional);
      return true;
    }
    if (name.value === "unset") for (const word of words) this.variables.delete(word);
    if (name.value === "test") return compare(words);
    return name.value === "[" ? compare(words.slice(0, -1)) : undefined;
  }

  private assign({ name, value, append, pos }: Assignment, conditional: boolean): void {
    const text = value.type === "Word" ? this.word(value) : UNKNOWN;
    this.set(name, append ? this.valueOf(name) + text : text, pos, conditional);
  }

  protected set(key: string, text: string, offset: number, conditional: boolean): void {
    const value = text.length > MAX_VALUE_LENGTH ? UNKNOWN : text;
    // `X=${X:-1}` leaves an earlier value with the line that gave it.
    if (this.variables.get(key)?.value === value) return;
    this.variables.set(key, { key, value, file: this.file, line: this.lineAt(offset), conditional });
  }

  private valueOf(name: string): string {
    return NAME.test(name) ? (this.variables.get(name)?.value ?? this.unsetValue) : UNKNOWN;
  }

  protected word(word: Word): string {
    return word.parts ? this.parts(word.parts) : word.value;
  }

  private parts(parts: readonly WordPart[]): string {
    let text = "";
    for (const part of parts) text = text.length > MAX_VALUE_LENGTH ? text : text + this.part(part);
    return text;
  }

  private part(part: WordPart): string {
    if (part.type === "DoubleQuoted") return this.parts(part.parts);
    if (part.type === "SimpleExpansion") return this.valueOf(part.text.slice(1));
    if (part.type === "ArithmeticExpansion") {
      const number = this.calculate(part.expression);
      return Number.isSafeInteger(number) ? String(number) : UNKNOWN;
    }
    if (part.type === "BraceExpansion") return part.text;
    if (part.type !== "ParameterExpansion") return "value" in part ? part.value : UNKNOWN;
    const { parameter, operation, prefix, index } = part;
    if (prefix || index || (operation && operation.type !== "Default")) return UNKNOWN;
    const value = this.valueOf(parameter);
    if (operation === undefined || operation.operator.endsWith("?")) return value;
    const isSet = this.variables.has(parameter) || !NAME.test(parameter);
    const present = isSet && (value !== "" || !operation.operator.startsWith(":"));
    if (operation.operator.endsWith("+")) return present ? this.word(operation.operand) : "";
    if (present) return value;
    const fallback = this.word(operation.operand);
    if (operation.operator.endsWith("=")) this.set(parameter, fallback, part.pos, false);
    return fallback;
  }

  private calculate(expression: ArithmeticExpression | undefined): number {
    if (expression?.type === "ArithmeticGroup") return this.calculate(expression.expression);
    if (expression?.type === "ArithmeticWord") {
      const name = /^\$?\{?([A-Za-z_]\w*)\}?$/.exec(expression.value)?.[1];
      return Number(name === undefined ? expression.value : this.valueOf(name) || Number.NaN);
    }
    if (expression?.type !== "ArithmeticBinary") return Number.NaN;
    return (
      ARITHMETIC[expression.operator]?.(this.calculate(expression.left), this.calculate(expression.right)) ?? Number.NaN
    );
  }
}

function templateFinding(file: string, text: string): Finding[] {
  const lines = text.split("\n");
  const index = lines.findIndex((line) => !/^\s*#/.test(line) && (templateTagIn(line) ?? /\{\{\w+\}\}/.test(line)));
  if (index < 0) return [];
  const message = "The script is an unfilled template; heaps that it sets through a placeholder are not known.";
  return [
    {
      code: "unfilled-template",
      severity: "warning",
      at: { file, line: index + 1 },
      message,
      fix: "Check the folder that the template produces.",
    },
  ];
}

/** Follows a script with an interpreter that is made for its text, and says what could not be followed. */
export function followScript(file: string, text: string, interpreterFor: (text: string) => Interpreter): Finding[] {
  // A placeholder with spaces inside would be read as a command.
  const filled = text.replace(/\{\{[^\n}]{0,200}\}\}|<%=[^\n%]{0,200}%>|\[%[^\n%]{0,200}%\]/g, UNKNOWN);
  const script = parse(filled);
  const templated = templateFinding(file, text);
  let fault = script.errors?.[0];
  try {
    interpreterFor(filled).run(script, false);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    fault ??= { message: "it nests too deeply", pos: 0 };
  }
  if (fault === undefined || templated.length > 0) return templated;
  const message = `The script does not parse (${fault.message}), so some of its settings may be missed.`;
  const at = { file, line: lineFinder(filled)(fault.pos) };
  return [{ code: "malformed-script", severity: "warning", at, message, fix: "Mend the script at that line." }];
}

/** Adds to `variables` what the script would set. */
export function readShellFile(
  file: string,
  variables: ShellVariables,
  text: string = readConfigurationFile(file),
): Finding[] {
  return followScript(file, text, (filled) => new Interpreter(variables, file, filled));
}
