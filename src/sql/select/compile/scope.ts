// Which column a name means at some place in a query.
import { didYouMean } from "../../../model/text.js";
import { SqlError } from "../../errors.js";
import type { ColumnName } from "../../syntax/query-tree.js";
import type { Typed } from "./typed.js";

export interface Field extends Typed {
  readonly name: string;
  readonly table?: string;
}

/** What a FROM clause offers. */
export interface Relation {
  readonly sql: string;
  readonly fields: readonly Field[];
  /** Those that `*` and a bare name reach: a USING column is here only once. */
  readonly visible: readonly Field[];
}

export interface Scope {
  readonly clause: string;
  readonly relation: Relation;
  readonly outer?: Scope | undefined;
  /** The select list, in the clauses that can name its items. */
  readonly selected?: readonly Field[] | undefined;
  /** True in HAVING, where an item of the select list hides a column of its name, unless that column is grouped. */
  readonly selectedFirst?: boolean;
  /** Set where aggregates may stand. */
  readonly grouping?: Grouping | undefined;
}

export interface Grouping {
  /** The SQL of each GROUP BY key. */
  readonly keys: ReadonlySet<string>;
  readonly storesTotals: boolean;
  /** Beside MIN or MAX, SQLite takes an ungrouped column from the row that holds it, and MySQL from the first. */
  readonly pinsLooseColumns: boolean;
}

export function sameName(a: string | undefined, b: string | undefined): boolean {
  return a?.toUpperCase() === b?.toUpperCase();
}

export function fieldsNamed(relation: Relation, { table, name }: ColumnName): Field[] {
  const candidates = table === undefined ? relation.visible : relation.fields;
  return candidates.filter((field) => sameName(field.name, name) && sameName(field.table, table ?? field.table));
}

function written({ table, name }: ColumnName): string {
  return table === undefined ? name : `${table}.${name}`;
}

export function onlyOne(fields: readonly Field[], column: ColumnName, clause: string): Field | undefined {
  const [first] = fields;
  if (fields.every((field) => field.sql === first?.sql)) return first;
  throw new SqlError("ambiguousColumn", `column '${written(column)}' in ${clause} is ambiguous`);
}

export function selectedNamed({ selected = [], clause }: Scope, column: ColumnName): Field | undefined {
  const named = column.table === undefined ? selected.filter((field) => sameName(field.name, column.name)) : [];
  return onlyOne(named, column, clause);
}

function findIn(scope: Scope, column: ColumnName): Typed | undefined {
  const { relation, clause, grouping } = scope;
  const fields = fieldsNamed(relation, column);
  const isGrouped = fields.length === 1 && fields.every((field) => grouping?.keys.has(field.sql));
  const prefersSelected = fields.length === 0 || (scope.selectedFirst && !isGrouped);
  const selected = prefersSelected && selectedNamed(scope, column);
  if (selected) return selected;
  const field = onlyOne(fields, column, clause);
  return field && loose(field, scope);
}

/** A column as it is read outside any aggregate. */
export function loose(field: Field, { grouping }: Scope): Field {
  const isPinned = grouping?.pinsLooseColumns && !grouping.keys.has(field.sql);
  return isPinned ? { ...field, sql: `my_firstValue(${field.sql})` } : field;
}

export function resolve(scope: Scope, column: ColumnName): Typed {
  const found = findIn(scope, column);
  if (found) return { sql: found.sql, type: found.type };
  for (let outer = scope.outer; outer; outer = outer.outer) {
    const field = onlyOne(fieldsNamed(outer.relation, column), column, scope.clause);
    if (field) return field;
  }
  const known = fieldsNamed(scope.relation, { ...column, table: undefined }).length > 0 ? [] : scope.relation.fields;
  const hint = didYouMean(
    column.name.slice(0, 64),
    known.map((field) => field.name),
  );
  throw new SqlError("unknownColumn", `unknown column '${written(column)}' in ${scope.clause}${hint}`);
}
