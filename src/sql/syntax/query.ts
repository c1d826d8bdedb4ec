import { ExpressionParser, RESERVED } from "./expression.js";
import { type Block, blockOf, type Join, type Query, type SelectItem, type Source } from "./query-tree.js";

const JOINS = {
  JOIN: "INNER",
  "INNER JOIN": "INNER",
  "CROSS JOIN": "INNER",
  STRAIGHT_JOIN: "INNER",
  "LEFT JOIN": "LEFT",
  "LEFT OUTER JOIN": "LEFT",
  "RIGHT JOIN": "RIGHT",
  "RIGHT OUTER JOIN": "RIGHT",
} as const;
const LACKING_CLAUSES = {
  EXCEPT: "EXCEPT",
  INTERSECT: "INTERSECT",
  INTO: "SELECT ... INTO",
  FOR: "SELECT ... FOR UPDATE",
  LOCK: "LOCK IN SHARE MODE",
  WINDOW: "WINDOW",
  FETCH: "FETCH FIRST",
};
const LACKING_JOINS = { NATURAL: "NATURAL JOIN", FULL: "FULL JOIN" };
const MAX_NAME_LENGTH = 255;

export class QueryParser extends ExpressionParser {
  /** The WITH tables in reach. Each use of one becomes a derived table. */
  private named: ReadonlyMap<string, Query> = new Map();

  query(): Query {
    const { cursor, named } = this;
    return cursor.nested(() => {
      if (cursor.skip("WITH")) cursor.list(() => this.namedQuery());
      const isBare = cursor.keyword() !== "(";
      const first = this.part();
      const parts = [{ query: first, all: true }];
      while (cursor.accept("UNION")) {
        const all = cursor.accept("ALL", "DISTINCT") === "ALL";
        parts.push({ all, query: this.part() });
      }
      const ordered = { orderBy: cursor.accept("ORDER BY") ? this.sortKeys() : [], limit: this.limit() };
      cursor.refuse(LACKING_CLAUSES);
      this.named = named;
      if (parts.length === 1 && isBare) return { ...first, ...ordered };
      if (parts.length === 1 && ordered.orderBy.length === 0 && !ordered.limit) return first;
      return { kind: "union", parts, ...ordered };
    });
  }

  private namedQuery(): void {
    const { cursor } = this;
    cursor.refuse({ RECURSIVE: "WITH RECURSIVE" });
    const name = cursor.value("a name", "word", "name").text.toUpperCase();
    cursor.refuse({ "(": "a list of columns after a WITH table's name" });
    cursor.expect("AS");
    this.named = new Map([...this.named, [name, cursor.bracketed(() => this.query())]]);
  }

  private part(): Query {
    const { cursor } = this;
    if (cursor.keyword() === "(") return cursor.bracketed(() => this.query());
    cursor.expect("SELECT");
    const distinct = cursor.accept("DISTINCT", "ALL") === "DISTINCT";
    cursor.refuse({ SQL_CALC_FOUND_ROWS: "SQL_CALC_FOUND_ROWS", SQL_NO_CACHE: "SQL_NO_CACHE" });
    const items = cursor.list(() => this.item());
    const from = cursor.accept("FROM") && !cursor.skip("DUAL") ? this.sources() : undefined;
    const where = cursor.accept("WHERE") && this.expression();
    const groupBy = cursor.accept("GROUP BY") ? this.sortKeys() : [];
    cursor.refuse({ WITH: "WITH ROLLUP" });
    const having = cursor.accept("HAVING") && this.expression();
    return blockOf(items, { distinct, from, where, groupBy, having });
  }

  private limit(): Block["limit"] {
    const { cursor } = this;
    if (!cursor.accept("LIMIT")) return undefined;
    const first = cursor.wholeNumber("a count of rows");
    const form = cursor.accept(",", "OFFSET");
    const second = form ? cursor.wholeNumber("a count of rows") : 0;
    return form === "," ? { offset: first, count: second } : { count: first, offset: second };
  }

  private item(): SelectItem {
    const { cursor } = this;
    if (cursor.accept("*")) return { kind: "all" };
    if (cursor.keyword(1) === "." && cursor.keyword(2) === "*") {
      const table = cursor.name("a table");
      cursor.skip(". *");
      return { kind: "all", table };
    }
    const first = cursor.peek();
    const expression = this.expression();
    const source = cursor.textFrom(first.start).slice(0, MAX_NAME_LENGTH);
    const written = /^(true|false|null)$/i.test(source) ? source.toUpperCase() : source;
    const isText = expression.kind === "literal" && expression.type === "text" && written !== "?";
    const ownName = expression.kind === "column" ? expression.name : isText ? expression.text : written;
    return { kind: "one", expression, name: this.alias() ?? ownName.slice(0, MAX_NAME_LENGTH) };
  }

  private alias(): string | undefined {
    const { cursor } = this;
    if (cursor.accept("AS")) return cursor.name("an alias");
    const { kind } = cursor.peek();
    const keyword = cursor.keyword();
    const startsClause = RESERVED.has(keyword) || keyword in LACKING_CLAUSES || cursor.keyword(1) === "OUTER";
    const isBare = kind === "word" && !startsClause && !(keyword === "FULL" && cursor.keyword(1) === "JOIN");
    return isBare || kind === "name" || kind === "string" ? cursor.take().text : undefined;
  }

  /** A comma binds less tightly than JOIN. */
  private sources(): Source {
    return this.cursor.nested((deepen) => {
      let left = this.joined();
      for (; this.cursor.accept(","); deepen())
        left = { kind: "join", side: "INNER", left, right: this.joined(), using: [] };
      return left;
    });
  }

  private joined(): Source {
    const { cursor } = this;
    return cursor.nested((deepen) => {
      for (let left = this.source(); ; deepen()) {
        cursor.refuse(LACKING_JOINS);
        const phrases = Object.keys(JOINS) as (keyof typeof JOINS)[];
        const mayJoin = phrases.some((phrase) => phrase.split(" ")[0] === cursor.keyword());
        const phrase = cursor.accept(...(mayJoin ? phrases : (["JOIN"] as const)));
        if (!phrase) return left;
        left = this.join(left, JOINS[phrase]);
      }
    });
  }

  private join(left: Source, side: Join["side"]): Join {
    const { cursor } = this;
    const right = this.source();
    const word = side === "INNER" ? cursor.accept("ON", "USING") : cursor.expect("ON", "USING");
    const using = word === "USING" ? cursor.bracketed(() => cursor.list(() => cursor.name("a column"))) : [];
    return { kind: "join", side, left, right, using, on: word === "ON" ? this.expression() : undefined };
  }

  private source(): Source {
    const { cursor } = this;
    if (cursor.keyword() === "(") return this.bracketedSource();
    if (RESERVED.has(cursor.keyword())) throw cursor.error("a view");
    const first = cursor.value("a view", "word", "name").text;
    const [schema, name] = cursor.skip(".") ? [first, cursor.value("a view", "word", "name").text] : [undefined, first];
    const alias = this.alias() ?? name;
    const query = schema === undefined ? this.named.get(name.toUpperCase()) : undefined;
    return query ? { kind: "derived", query, alias } : { kind: "view", schema, name, alias };
  }

  private bracketedSource(): Source {
    const { cursor } = this;
    const isQuery = ["SELECT", "WITH"].includes(cursor.keyword(cursor.keyword(1) === "(" ? 2 : 1));
    if (!isQuery) return cursor.bracketed(() => this.sources());
    const query = cursor.bracketed(() => this.query());
    return { kind: "derived", query, alias: this.alias() ?? "" };
  }
}
