// Expressions, with MySQL's precedence. Special forms become plain calls: `CAST(x AS CHAR)` is a call of `CAST AS CHAR`.
import { unsupported } from "../errors.js";
import type { Cursor } from "./cursor.js";
import { type Aggregate, call, type Expression, literal, type Query, type SortKey } from "./query-tree.js";

/** Words that are never a bare column name or alias. */
export const RESERVED: ReadonlySet<string> = new Set(
  `ALL AND AS ASC BETWEEN BY CASE COLLATE CROSS DESC DISTINCT DIV ELSE EXCEPT EXISTS FOR FROM GROUP HAVING IN INNER
  INTERSECT INTERVAL INTO IS JOIN LEFT LIKE LIMIT LOCK MOD NATURAL NOT NULL ON OR ORDER OUTER REGEXP RIGHT RLIKE SELECT
  SEPARATOR STRAIGHT_JOIN THEN UNION USING WHEN WHERE WITH XOR`.split(/\s+/),
);
const AGGREGATES = ["COUNT", "SUM", "AVG", "MIN", "MAX", "GROUP_CONCAT"] as const;
const WITHOUT_BRACKETS = ["CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_USER", "UTC_TIMESTAMP", "LOCALTIMESTAMP"];
const SYNONYMS: Readonly<Record<string, string>> = { "||": "OR", "&&": "AND", "!=": "<>", "%": "MOD" };
const COMPARISONS = ["=", "<>", "<", "<=", ">", ">=", "<=>"];
const LACKING_OPERATORS = Object.fromEntries(
  ["REGEXP", "RLIKE", "COLLATE", "|", "&", "^", "<<", ">>", ":="].map((name) => [name, `the operator ${name}`]),
);

export abstract class ExpressionParser {
  constructor(protected readonly cursor: Cursor) {}

  abstract query(): Query;

  expression(): Expression {
    const and = (): Expression => this.connected("AND", () => this.negation());
    return this.connected("OR", () => this.chain(["XOR"], and));
  }

  protected sortKeys(): SortKey[] {
    return this.cursor.list(() => {
      const expression = this.expression();
      return { expression, descending: this.cursor.accept("ASC", "DESC") === "DESC" };
    });
  }

  protected get atQuery(): boolean {
    return ["SELECT", "WITH"].includes(this.cursor.keyword());
  }

  private operator(among: readonly string[]): string | undefined {
    const keyword = this.cursor.keyword();
    const name = SYNONYMS[keyword] ?? keyword;
    if (!among.includes(name)) return undefined;
    this.cursor.take();
    return name;
  }

  /** A long list of ORs is flat, so that it does not count as nesting. */
  private connected(name: string, operand: () => Expression): Expression {
    const first = operand();
    const args = [first];
    while (this.operator([name])) args.push(operand());
    return args.length === 1 ? first : { kind: "call", name, args };
  }

  private chain(operators: readonly string[], operand: () => Expression): Expression {
    const first = operand();
    const name = this.operator(operators);
    if (!name) return first;
    return this.cursor.nested((deepen) => {
      let left = call(name, first, operand());
      for (let next = this.operator(operators); next; next = this.operator(operators)) {
        deepen();
        left = call(next, left, operand());
      }
      return left;
    });
  }

  private negation(): Expression {
    const { cursor } = this;
    return cursor.nested((deepen) => {
      if (cursor.skip("NOT")) return call("NOT", this.negation());
      for (let left = this.predicate(); ; deepen()) {
        const name = this.operator([...COMPARISONS, "IS"]);
        if (!name) return left;
        cursor.refuse({ ANY: "ANY (subquery)", SOME: "SOME (subquery)", ALL: "ALL (subquery)" });
        left = name === "IS" ? this.test(left) : call(name, left, this.predicate());
      }
    });
  }

  private test(operand: Expression): Expression {
    const negated = this.cursor.accept("NOT");
    const value = this.cursor.expect("NULL", "TRUE", "FALSE", "UNKNOWN");
    const test = call(`IS ${value === "UNKNOWN" ? "NULL" : value}`, operand);
    return negated ? call("NOT", test) : test;
  }

  private sum(): Expression {
    const sum = this.chain(["+", "-"], () => this.chain(["*", "/", "DIV", "MOD"], () => this.signed()));
    this.cursor.refuse(LACKING_OPERATORS);
    return sum;
  }

  private predicate(): Expression {
    const { cursor } = this;
    const left = this.sum();
    const negated = cursor.skip("NOT");
    cursor.refuse(LACKING_OPERATORS);
    const name = negated ? cursor.expect("IN", "LIKE", "BETWEEN") : this.operator(["IN", "LIKE", "BETWEEN"]);
    if (!name) return left;
    const test: Expression = { kind: "call", name, args: [left, ...this.predicateOperands(name)] };
    return negated ? call("NOT", test) : test;
  }

  private predicateOperands(name: string): Expression[] {
    const { cursor } = this;
    if (name === "IN")
      return cursor.bracketed(() =>
        this.atQuery ? [{ kind: "members", query: this.query() }] : cursor.list(() => this.expression()),
      );
    const first = this.sum();
    if (name === "LIKE") return [first, cursor.skip("ESCAPE") ? this.primary() : literal("text", "\\")];
    cursor.expect("AND");
    return [first, cursor.nested(() => this.predicate())];
  }

  private signed(): Expression {
    const sign = this.operator(["-", "+", "!"]);
    if (!sign) return this.primary();
    const operand = this.cursor.nested(() => this.signed());
    const isPositive = operand.kind === "literal" && operand.type === "number" && !operand.text.startsWith("-");
    if (sign === "-" && isPositive) return literal("number", `-${operand.text}`);
    return sign === "+" ? operand : call(sign === "-" ? "UNARY -" : "NOT", operand);
  }

  private primary(): Expression {
    const { cursor } = this;
    const { kind, text } = cursor.peek();
    const keyword = cursor.keyword();
    cursor.refuse({ "~": "the operator ~", BINARY: "the operator BINARY" });
    if (kind === "string") return this.text();
    if (kind === "number") return literal("number", cursor.take().text);
    if (kind === "variable") return { kind: "variable", name: cursor.take().text };
    if (kind === "null" || keyword === "NULL") return literal("null", cursor.take().text);
    if (cursor.skip("TRUE") || cursor.skip("FALSE")) return literal("number", keyword === "TRUE" ? "1" : "0");
    if (cursor.skip("CASE")) return this.cases();
    if (cursor.skip("EXISTS")) return { kind: "exists", query: cursor.bracketed(() => this.query()) };
    if (cursor.skip("INTERVAL")) return { kind: "interval", amount: this.expression(), unit: this.unit() };
    if (keyword === "(") return cursor.bracketed(() => this.inBrackets());
    const isCall = cursor.keyword(1) === "(" && (!RESERVED.has(keyword) || ["LEFT", "RIGHT", "MOD"].includes(keyword));
    if (kind === "word" && isCall) return this.functionCall();
    if (kind !== "name" && (kind !== "word" || RESERVED.has(keyword))) throw cursor.error("an expression");
    if (WITHOUT_BRACKETS.includes(keyword)) return call(cursor.take().text.toUpperCase());
    const prefixed = cursor.peek(1).kind === "string" && /^([XBN]|_.*|DATE|TIME|TIMESTAMP)$/.test(keyword);
    if (prefixed || /^0(X[\dA-F]+|B[01]+)$/.test(keyword)) return this.prefixedLiteral(text);
    return this.column();
  }

  private prefixedLiteral(prefix: string): Expression {
    if (!/^(n|_utf8(mb[34])?)$/i.test(prefix)) throw unsupported(`a literal that starts with ${prefix}`);
    this.cursor.take();
    return this.text();
  }

  private text(): Expression {
    let text = "";
    while (this.cursor.peek().kind === "string") text += this.cursor.take().text;
    return literal("text", text);
  }

  private column(): Expression {
    const { cursor } = this;
    const path = [cursor.take().text];
    while (path.length < 3 && cursor.skip(".")) path.push(cursor.value("a column", "word", "name").text);
    return { kind: "column", table: path.at(-2), name: path.at(-1) ?? "" };
  }

  private inBrackets(): Expression {
    if (this.atQuery) return { kind: "subquery", query: this.query() };
    const items = this.cursor.list(() => this.expression());
    return items.length === 1 && items[0] ? items[0] : { kind: "row", items };
  }

  /** Its arguments are each condition and its result, and last the result when none holds. */
  private cases(): Expression {
    const { cursor } = this;
    const subject = cursor.keyword() === "WHEN" ? undefined : this.expression();
    const args: Expression[] = [];
    for (let word: string = cursor.expect("WHEN"); ; word = cursor.expect("WHEN", "ELSE", "END")) {
      if (word === "END") return { kind: "call", name: "CASE WHEN", args: [...args, literal("null", "NULL")] };
      const value = this.expression();
      cursor.expect(word === "WHEN" ? "THEN" : "END");
      if (word === "ELSE") return { kind: "call", name: "CASE WHEN", args: [...args, value] };
      args.push(subject ? call("WHEN =", subject, value) : value, this.expression());
    }
  }

  private unit(): string {
    return this.cursor.value("a unit of time, such as HOUR", "word").text.toUpperCase();
  }

  private functionCall(): Expression {
    const { cursor } = this;
    const name = cursor.take().text.toUpperCase();
    const aggregate = AGGREGATES.find((known) => known === name);
    const result = cursor.bracketed(() => (aggregate ? this.aggregate(aggregate) : this.arguments(name)));
    cursor.refuse({ OVER: `the window function ${name}() OVER` });
    return result;
  }

  private arguments(name: string): Expression {
    const { cursor } = this;
    if (cursor.keyword() === ")") return call(name);
    if (name === "TRIM") cursor.refuse({ LEADING: "TRIM LEADING", TRAILING: "TRIM TRAILING", BOTH: "TRIM BOTH" });
    const args = [/^TIMESTAMP(DIFF|ADD)$/.test(name) ? literal("text", this.unit()) : this.expression()];
    if (name === "CAST" || name === "CONVERT") return this.cast(name, args);
    if (/^SUBSTR(ING)?$/.test(name)) while (this.operator(["FROM", "FOR"])) args.push(this.expression());
    cursor.refuse({ FROM: `${name}(... FROM ...)` });
    while (cursor.accept(",")) args.push(this.expression());
    return { kind: "call", name, args };
  }

  private cast(name: string, args: readonly Expression[]): Expression {
    const { cursor } = this;
    cursor.refuse({ USING: "CONVERT(... USING ...)" });
    cursor.expect(name === "CAST" ? "AS" : ",");
    const type = cursor.value("a type", "word").text.toUpperCase();
    if (type.endsWith("SIGNED")) this.operator(["INT", "INTEGER"]);
    const size = (): Expression => literal("number", String(cursor.wholeNumber("a size")));
    const sizes = cursor.keyword() === "(" ? cursor.bracketed(() => cursor.list(size)) : [];
    return { kind: "call", name: `CAST AS ${type}`, args: [...args, ...sizes] };
  }

  private aggregate(name: Aggregate["name"]): Aggregate {
    const { cursor } = this;
    const distinct = this.operator(["DISTINCT", "ALL"]) === "DISTINCT";
    const joins = name === "GROUP_CONCAT";
    const everyRow = name === "COUNT" && !distinct && cursor.accept("*");
    const several = joins || (name === "COUNT" && distinct);
    const args = everyRow ? [] : several ? cursor.list(() => this.expression()) : [this.expression()];
    const orderBy = joins && cursor.accept("ORDER BY") ? this.sortKeys() : [];
    const separator = joins && cursor.accept("SEPARATOR") ? cursor.value("a string", "string").text : ",";
    cursor.refuse({ LIMIT: `LIMIT inside ${name}` });
    return { kind: "aggregate", name, args, distinct, orderBy, separator };
  }
}
