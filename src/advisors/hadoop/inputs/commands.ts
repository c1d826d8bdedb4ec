import type { Command, SyntaxNode, Word } from "unbash";
import type { Finding } from "../../../warden/conf/finding.js";
import { followScript, Interpreter, type ShellVariable, type Truth, UNKNOWN } from "../shell.js";

export interface Argument {
  readonly text: string;
  readonly line: number;
}

export interface ScriptCommand {
  /** With the command's name. */
  readonly words: readonly Argument[];
  /** A variable as the command would see it. It holds only while the command is being reported. */
  variable(name: string): ShellVariable | undefined;
}

const WHOLE_ARRAY = /^"?\$\{(\w+)\[[@*]\]\}"?$/;
const MAX_WORDS = 10_000;

/** Visits every command that a script might run, with its words as far as they can be known. It runs none. */
class CommandFinder extends Interpreter {
  /** The caller's environment may hold it. */
  protected override readonly unsetValue: string = UNKNOWN;
  private readonly arrays = new Map<string, readonly Argument[]>();
  private readonly assigned: string[] = [];
  private readonly functions: SyntaxNode[] = [];

  constructor(
    file: string,
    text: string,
    private readonly report: (command: ScriptCommand) => void,
  ) {
    super(new Map(), file, text);
  }

  override run(node: SyntaxNode, conditional: boolean): Truth {
    switch (node.type) {
      case "Script":
        super.run(node, conditional);
        // Last, because a function sees what is set after its definition.
        for (const body of this.functions) this.perhaps([body]);
        return undefined;
      case "Function":
        this.functions.push(node.body);
        return true;
      case "If":
        return this.either([node, ...node.elif], node.else);
      case "AndOr":
        return this.chained(node.commands, node.operators);
      case "Case":
        return this.perhaps(node.items.map(({ body }) => body));
      case "Pipeline":
        return this.perhaps(node.commands);
      case "While":
        return this.perhaps([node.clause, node.body]);
      case "For":
      case "ArithmeticFor":
      case "Subshell":
        return this.perhaps([node.body]);
      case "Command":
        return this.visit(node);
      default:
        return super.run(node, conditional);
    }
  }

  protected override set(key: string, text: string, offset: number): void {
    this.assigned.push(key);
    super.set(key, text, offset, false);
  }

  /** Each of these may or may not run, so what one assigns is known inside it only. */
  private perhaps(nodes: readonly SyntaxNode[]): Truth {
    for (const node of nodes) {
      const start = this.assigned.length;
      this.run(node, false);
      for (const key of this.assigned.splice(start)) {
        const variable = this.variables.get(key);
        if (variable) this.variables.set(key, { ...variable, value: UNKNOWN });
        this.arrays.delete(key);
      }
    }
    return undefined;
  }

  private either(
    branches: readonly { clause: SyntaxNode; then: SyntaxNode }[],
    otherwise: SyntaxNode | undefined,
  ): Truth {
    const [first, ...later] = branches;
    if (first === undefined) return otherwise && this.run(otherwise, false);
    const truth = this.run(first.clause, false);
    if (truth !== undefined) return truth ? this.run(first.then, false) : this.either(later, otherwise);
    return this.perhaps([
      first.then,
      ...later.flatMap(({ clause, then }) => [clause, then]),
      ...(otherwise ? [otherwise] : []),
    ]);
  }

  private chained(commands: readonly SyntaxNode[], operators: readonly string[]): Truth {
    let truth: Truth;
    commands.forEach((command, index) => {
      if (index > 0 && truth === undefined) this.perhaps([command]);
      else if (index === 0 || truth !== (operators[index - 1] === "||")) truth = this.run(command, false);
    });
    return truth;
  }

  private split(word: Word): readonly Argument[] {
    const line = this.lineAt(word.pos);
    const array = this.arrays.get(WHOLE_ARRAY.exec(word.text)?.[1] ?? "");
    if (array) return array;
    const text = this.word(word);
    const unquoted = word.parts?.some(({ type }) => type === "SimpleExpansion" || type === "ParameterExpansion");
    return (unquoted ? (text.match(/\S+/g) ?? []) : [text]).map((part) => ({ text: part, line }));
  }

  private visit(command: Command): Truth {
    const words: Argument[] = [];
    const own = new Map<string, ShellVariable>();
    for (const part of [...command.prefix, ...(command.name ? [command.name] : []), ...command.args]) {
      if (part.type === "Word" && words.length < MAX_WORDS) words.push(...this.split(part));
      if (part.type !== "Assignment") continue;
      const { name: key, value, append, pos } = part;
      if (value.type === "Word") {
        own.set(key, { key, value: this.word(value), file: this.file, line: this.lineAt(pos) });
        const inner = value.parts?.flatMap((piece) => (piece.type === "DoubleQuoted" ? piece.parts : piece)) ?? [];
        for (const piece of inner) if (piece.type === "CommandExpansion") this.perhaps(piece.script?.commands ?? []);
        continue;
      }
      const before = append ? (this.arrays.get(key) ?? [{ text: UNKNOWN, line: this.lineAt(pos) }]) : [];
      const elements = value.elements.slice(0, MAX_WORDS).flatMap((element) => this.split(element));
      this.arrays.set(key, [...before, ...elements].slice(0, MAX_WORDS));
    }
    this.report({ words, variable: (name) => own.get(name) ?? this.variables.get(name) });
    return super.run(command, false);
  }
}

export function findCommands(file: string, text: string, report: (command: ScriptCommand) => void): Finding[] {
  return followScript(file, text, (filled) => new CommandFinder(file, filled, report));
}
