// A SELECT as it was written. Names are not resolved yet.

export interface Literal {
  readonly kind: "literal";
  readonly type: "null" | "number" | "text";
  readonly text: string;
}

export interface ColumnName {
  readonly kind: "column";
  readonly table?: string | undefined;
  readonly name: string;
}

/** A function or an operator, by its name in upper case: `ROUND`, `+`, `IS NULL`. */
export interface Call {
  readonly kind: "call";
  readonly name: string;
  readonly args: readonly Expression[];
}

export interface Aggregate {
  readonly kind: "aggregate";
  readonly name: "COUNT" | "SUM" | "AVG" | "MIN" | "MAX" | "GROUP_CONCAT";
  readonly args: readonly Expression[];
  readonly distinct: boolean;
  readonly orderBy: readonly SortKey[];
  readonly separator: string;
}

export interface Subquery {
  /** `members` is the right side of an IN. */
  readonly kind: "subquery" | "exists" | "members";
  readonly query: Query;
}

export type Expression =
  | Literal
  | ColumnName
  | Call
  | Aggregate
  | Subquery
  | { readonly kind: "variable"; readonly name: string }
  | { readonly kind: "row"; readonly items: readonly Expression[] }
  | { readonly kind: "interval"; readonly amount: Expression; readonly unit: string };

export interface SortKey {
  readonly expression: Expression;
  readonly descending: boolean;
}

export type SelectItem =
  | { readonly kind: "all"; readonly table?: string | undefined }
  | { readonly kind: "one"; readonly name: string; readonly expression: Expression };

export interface Join {
  readonly kind: "join";
  readonly side: "INNER" | "LEFT" | "RIGHT";
  readonly left: Source;
  readonly right: Source;
  readonly on?: Expression | undefined;
  readonly using: readonly string[];
}

export interface ViewName {
  readonly kind: "view";
  readonly schema?: string | undefined;
  readonly name: string;
  readonly alias: string;
}

export type Source = Join | ViewName | { readonly kind: "derived"; readonly query: Query; readonly alias: string };

interface Ordered {
  readonly orderBy: readonly SortKey[];
  readonly limit?: { readonly count: number; readonly offset: number } | undefined;
}

export interface Block extends Ordered {
  readonly kind: "block";
  readonly distinct: boolean;
  readonly items: readonly SelectItem[];
  readonly from?: Source | undefined;
  readonly where?: Expression | undefined;
  readonly groupBy: readonly SortKey[];
  readonly having?: Expression | undefined;
}

export interface Union extends Ordered {
  readonly kind: "union";
  readonly parts: readonly { readonly query: Query; readonly all: boolean }[];
}

export type Query = Block | Union;

export function literal(type: Literal["type"], text: string): Literal {
  return { kind: "literal", type, text };
}

export function call(name: string, ...args: readonly Expression[]): Call {
  return { kind: "call", name, args };
}

export function blockOf(items: readonly SelectItem[], rest: Partial<Block> = {}): Block {
  return { kind: "block", distinct: false, items, groupBy: [], orderBy: [], ...rest };
}

/** A WITH table may be shared by many places, and is looked into once. */
function nodesOf<Node>(root: object, kind: string, enters: (field: string) => boolean): Node[] {
  const nodes = new Set<object>([root]);
  for (const node of nodes)
    for (const [field, child] of Object.entries(node)) if (child instanceof Object && enters(field)) nodes.add(child);
  return [...nodes].filter((node) => "kind" in node && node.kind === kind) as Node[];
}

export function viewsIn(query: Query): ViewName[] {
  return nodesOf(query, "view", () => true);
}

/** Those of subqueries are not counted. */
export function aggregatesIn(clauses: object): Aggregate[] {
  return nodesOf(clauses, "aggregate", (field) => field !== "query");
}
