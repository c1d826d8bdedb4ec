// Turns a MySQL SELECT into one that means the same in SQLite. No name or text of the user's is copied into it.
import { SqlError, unsupported } from "../../errors.js";
import type { Column } from "../../results.js";
import {
  aggregatesIn,
  type Block,
  blockOf,
  type Expression,
  type Join,
  type Query,
  type SelectItem,
  type Source,
  type Union,
} from "../../syntax/query-tree.js";
import type { Variable } from "../contract.js";
import type { Value } from "../values/value.js";
import { compare } from "./comparison.js";
import { bounded, type Compiled, ExpressionCompiler } from "./expression.js";
import {
  type Field,
  fieldsNamed,
  loose,
  onlyOne,
  type Relation,
  resolve,
  type Scope,
  sameName,
  selectedNamed,
} from "./scope.js";
import { collated, commonType, connect, convert, settled, sortKey, type Typed, truth } from "./typed.js";

const NO_TABLE: Relation = { sql: "", fields: [], visible: [] };

function clause(keyword: string, parts: readonly (string | undefined)[]): string {
  const present = parts.filter(Boolean);
  return present.length > 0 ? ` ${keyword} ${present.join(", ")}` : "";
}

class QueryCompiler extends ExpressionCompiler {
  constructor(
    private readonly views: ReadonlyMap<string, readonly Column[]>,
    variables: ReadonlyMap<string, Variable>,
  ) {
    super(variables);
  }

  query(query: Query, outer: Scope | undefined): Compiled {
    if (query.kind === "union") return bounded(this.union(query, outer));
    return bounded(this.block(query, query.from ? this.source(query.from, outer) : NO_TABLE, outer));
  }

  private table(sql: string, columns: readonly Column[], alias: string): Relation {
    const table = this.newTable();
    const fields = columns.map((column, at) => ({ ...column, table: alias, sql: `${table}.c${at}` }));
    return { sql: `${sql} ${table}`, fields, visible: fields };
  }

  private source(source: Source, outer: Scope | undefined): Relation {
    if (source.kind === "join") return bounded(this.join(source, outer));
    if (source.kind === "view") {
      const name = source.name.toUpperCase();
      return this.table(`"${name}"`, this.views.get(name) ?? [], source.alias);
    }
    const { sql, columns, mergeable } = this.query(source.query, outer);
    const repeated = columns.find(({ name }, at) => columns.findIndex((other) => sameName(other.name, name)) < at);
    if (repeated) throw new SqlError("duplicateColumn", `a derived table has two columns named '${repeated.name}'`);
    const relation = this.table(`(${sql})`, columns, source.alias);
    if (mergeable) return relation;
    const fields = relation.fields.map((field) => ({ ...field, ...settled(field) }));
    return { sql: relation.sql, fields, visible: fields };
  }

  private join(join: Join, outer: Scope | undefined): Relation {
    const [left, right] = [this.source(join.left, outer), this.source(join.right, outer)];
    const tables = new Set(left.fields.map((field) => field.table));
    const repeated = right.fields.find((field) => field.table && tables.has(field.table));
    if (repeated) throw new SqlError("duplicateTable", `the table or alias '${repeated.table}' is used twice`);
    const fields = [...left.fields, ...right.fields];
    const [kept, other] = join.side === "RIGHT" ? [right, left] : [left, right];
    const shared = join.using.map((name) => {
      const [a, b] = [kept, other].map((relation) => resolve({ clause: "USING", relation }, { kind: "column", name }));
      return { sqls: [a?.sql, b?.sql], test: compare("=", a ? [a] : [], b ? [b] : []).sql };
    });
    const isShared = (field: Field): boolean => shared.some(({ sqls }) => sqls.includes(field.sql));
    const unshared = [...kept.visible, ...other.visible].filter((field) => !isShared(field));
    const visible =
      shared.length > 0 ? [...kept.visible.filter(isShared), ...unshared] : [...left.visible, ...right.visible];
    const scope = { clause: "ON", relation: { sql: "", fields, visible }, outer };
    const tests = join.on ? [truth(this.expression(join.on, scope))] : shared.map(({ test }) => test);
    const on = tests.length > 0 ? ` ON ${connect("AND", tests)}` : "";
    const rightSql = join.right.kind === "join" ? `(${right.sql})` : right.sql;
    return { sql: `${left.sql} ${join.side} JOIN ${rightSql}${on}`, fields, visible };
  }

  private selectItem(item: SelectItem, scope: Scope): Field[] {
    if (item.kind === "one") return [{ ...this.expression(item.expression, scope), name: item.name }];
    const { fields, visible } = scope.relation;
    const chosen = item.table === undefined ? visible : fields.filter((field) => sameName(field.table, item.table));
    if (chosen.length > 0) return chosen.map((field) => loose(field, scope));
    if (item.table === undefined) throw new SqlError("noTables", "SELECT * needs a FROM");
    throw new SqlError("unknownTable", `unknown table '${item.table}' in the select list`);
  }

  /** A key is a position, a name from the select list, or an expression. GROUP BY tries columns before those names. */
  private key(expression: Expression, scope: Scope): Typed {
    if (expression.kind === "literal" && expression.type === "number" && /^\d+$/.test(expression.text)) {
      const item = scope.selected?.[Number(expression.text) - 1];
      if (item) return item;
      throw new SqlError("unknownColumn", `unknown column '${expression.text}' in ${scope.clause}`);
    }
    if (expression.kind !== "column") return this.expression(expression, scope);
    const columns = scope.clause === "GROUP BY" ? fieldsNamed(scope.relation, expression) : [];
    const column = columns.length === 1 ? onlyOne(columns, expression, scope.clause) : undefined;
    return column ?? selectedNamed(scope, expression) ?? this.expression(expression, scope);
  }

  private block(block: Block, relation: Relation, outer: Scope | undefined): Compiled {
    const aggregates = aggregatesIn([block.items, block.having, block.orderBy]);
    const isGrouped = block.groupBy.length > 0;
    const isSummary = isGrouped || aggregates.length > 0;
    const storesTotals = isGrouped && !aggregates.some(({ name, distinct }) => distinct || name === "GROUP_CONCAT");
    const plain = { relation, outer, grouping: { keys: new Set<string>(), storesTotals, pinsLooseColumns: false } };
    const selectIn = (scope: Omit<Scope, "clause">): Field[] =>
      block.items.flatMap((item) => this.selectItem(item, { ...scope, clause: "the select list" }));
    const plainItems = selectIn(plain);
    const groupScope = { clause: "GROUP BY", relation, outer, selected: plainItems };
    const groups = block.groupBy.map((key) => ({ ...key, value: this.key(key.expression, groupScope) }));
    const pinsLooseColumns = aggregates.some(({ name }) => name === "MIN" || name === "MAX");
    const grouping = { keys: new Set(groups.map(({ value }) => value.sql)), storesTotals, pinsLooseColumns };
    const selected = pinsLooseColumns ? selectIn({ relation, outer, grouping }) : plainItems;
    const late = { relation, outer, grouping, selected };
    const where = block.where && truth(this.expression(block.where, { clause: "WHERE", relation, outer }));
    const having =
      block.having && truth(this.expression(block.having, { ...late, clause: "HAVING", selectedFirst: true }));
    const orders = block.orderBy.map((key) => ({
      ...key,
      value: this.key(key.expression, { ...late, clause: "ORDER BY" }),
    }));
    // SQLite sees a summary only in its select list, and takes HAVING only in a summary.
    if (isSummary && !isGrouped && aggregatesIn(block.items).length === 0)
      throw unsupported("an aggregate in HAVING or ORDER BY alone, without GROUP BY,");
    const filters = [where, isSummary ? undefined : having].filter((test) => test !== undefined);
    const shown = selected.map((item, at) => `${block.distinct ? sortKey(item) : item.sql} AS c${at}`);
    const sql = [
      clause(block.distinct ? "SELECT DISTINCT" : "SELECT", shown),
      clause("FROM", [relation.sql]),
      clause("WHERE", [filters.length > 0 ? connect("AND", filters) : undefined]),
      clause(
        "GROUP BY",
        groups.map(({ value }) => sortKey(value)),
      ),
      clause("HAVING", [isSummary ? having : undefined]),
      clause(
        "ORDER BY",
        (orders.length > 0 ? orders : groups).map(
          ({ value, descending }) => `${sortKey(value)} ${descending ? "DESC" : "ASC"}`,
        ),
      ),
      clause("LIMIT", [block.limit && `${block.limit.count} OFFSET ${block.limit.offset}`]),
    ].join("");
    const mergeable = Boolean(block.from) && !isSummary && !block.distinct && !block.limit && !block.having;
    return { sql, columns: selected.map(({ name, type }) => ({ name, type })), mergeable };
  }

  private union(union: Union, outer: Scope | undefined): Compiled {
    const parts = union.parts.map(({ query, all }) => ({ all, ...this.query(query, outer) }));
    const columns = (parts[0]?.columns ?? []).map(({ name }, at) => {
      return { name, type: commonType(parts.flatMap((part) => part.columns[at]?.type ?? [])) };
    });
    const selects = parts.map((part) => {
      if (part.columns.length !== columns.length)
        throw new SqlError("unionWidth", "the parts of a UNION have different numbers of columns");
      const { sql, fields } = this.table(`(${part.sql})`, part.columns, "");
      const shown = fields.map(
        (field, at) => `${collated(settled(convert(field, columns[at]?.type ?? field.type)))} AS c${at}`,
      );
      return { all: part.all, sql: `SELECT ${shown.join(", ")} FROM ${sql}` };
    });
    // DISTINCT keeps the first of equal rows, as MySQL does; SQLite's UNION would keep any.
    const distinct = columns.map(({ type }, at) => `${collated({ sql: `c${at}`, type })} AS c${at}`).join(", ");
    const lastDistinct = selects.findLastIndex(({ all }) => !all);
    const joined = (some: typeof selects): string => some.map(({ sql }) => sql).join(" UNION ALL ");
    const head =
      lastDistinct < 0
        ? []
        : [{ all: true, sql: `SELECT DISTINCT ${distinct} FROM (${joined(selects.slice(0, lastDistinct + 1))})` }];
    const relation = this.table(`(${joined([...head, ...selects.slice(lastDistinct + 1)])})`, columns, "");
    const whole = blockOf([{ kind: "all" }], { orderBy: union.orderBy, limit: union.limit });
    return this.block(whole, relation, outer);
  }
}

export function compileQuery(
  query: Query,
  views: ReadonlyMap<string, readonly Column[]>,
  variables: ReadonlyMap<string, Variable>,
): Compiled & { readonly values: readonly Value[] } {
  const compiler = new QueryCompiler(views, variables);
  const compiled = compiler.query(query, undefined);
  return { ...compiled, values: compiler.values };
}
