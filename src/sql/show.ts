// What each SHOW statement lists. LIKE and WHERE are then applied as for any view.
import { tenantNamed } from "../root/core/state/look-up.js";
import type { RootState } from "../root/core/state/state.js";
import { TEXT, typeName } from "./results.js";
import type { Variable } from "./select/contract.js";
import { blockOf, call, literal, type Query } from "./syntax/query-tree.js";
import type { Show } from "./syntax/statement.js";
import { checkSchema, SCHEMA, VIEWS, viewFor } from "./views/catalogue.js";
import { parameterListing } from "./views/parameters.js";
import { type Contents, contentsOf } from "./views/view.js";

type Cells = readonly (string | null)[];

function quoted(text: string): string {
  return `'${text.replace(/['\\]/g, "\\$&")}'`;
}

function createTenantText(state: RootState, name: string): string {
  const { id, options } = tenantNamed(state, name);
  const list = (names: readonly string[]): string => `(${names.map(quoted).join(", ")})`;
  const { LOCKED: _, ENABLE_REBALANCE: __, READ_ONLY, ZONE_LIST, ...rest } = options;
  const assignments = (pattern: RegExp): string[] =>
    Object.entries(rest).flatMap(([key, value]) => (pattern.test(key) ? `${key} = ${quoted(value)}` : []));
  const clauses = [
    `RESOURCE_POOL_LIST = ${list(state.poolsOfTenant.get(id).map((pool) => pool.name))}`,
    ...(ZONE_LIST ? [`ZONE_LIST = ${list(ZONE_LIST.split(";"))}`] : []),
    ...(READ_ONLY === "YES" ? ["READ ONLY"] : []),
    ...assignments(/^[A-Z]/),
  ];
  const variables = assignments(/^[^A-Z]/).join(", ");
  return `CREATE TENANT \`${name}\` ${clauses.join(", ")}${variables && ` SET ${variables}`}`;
}

export function listingFor(
  { what, subject }: Show,
  state: RootState,
  variables: ReadonlyMap<string, Variable>,
): Contents {
  const table = (headings: readonly string[], rows: readonly Cells[]): Contents =>
    contentsOf<Cells>(
      `SHOW ${what}`,
      rows,
      Object.fromEntries(headings.map((name, at) => [name, [TEXT, (row: Cells) => row[at]] as const])),
    );
  if (what === "PARAMETERS")
    return parameterListing(
      state,
      /^(sys|all|all_user|all_meta)$/i.test(subject ?? "sys") ? undefined : tenantNamed(state, subject ?? ""),
    );
  if (what === "DATABASES") return table(["Database"], [[SCHEMA]]);
  if (what === "CREATE TENANT")
    return table(["Tenant", "Create Tenant"], [[subject ?? "", createTenantText(state, subject ?? "")]]);
  if (what === "VARIABLES") {
    const rows = [...variables]
      .filter(([name]) => name.startsWith("@@"))
      .map(([name, { text }]) => [name.slice(2), text]);
    return table(["Variable_name", "Value"], rows.sort());
  }
  if (what === "COLUMNS") {
    const rows = viewFor({ name: subject ?? "" }).columns.map(({ name, type }) => [
      name,
      typeName(type),
      "YES",
      "",
      null,
      "",
    ]);
    return table(["Field", "Type", "Null", "Key", "Default", "Extra"], rows);
  }
  checkSchema(subject ?? SCHEMA);
  const rows = VIEWS.map(({ name }) => [name, "SYSTEM VIEW"]);
  return table([`Tables_in_${SCHEMA}`, ...(what === "FULL TABLES" ? ["Table_type"] : [])], rows);
}

export function queryFor({ what, like, where }: Show, { view, columns }: Contents): Query {
  const name = what === "PARAMETERS" ? "name" : (columns[0]?.name ?? "");
  const matches =
    like === undefined
      ? undefined
      : call("LIKE", { kind: "column", name }, literal("text", like), literal("text", "\\"));
  return blockOf([{ kind: "all" }], { from: { kind: "view", name: view, alias: view }, where: where ?? matches });
}
