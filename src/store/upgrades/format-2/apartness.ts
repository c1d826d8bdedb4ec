import type { StoredTables } from "../tables.js";

/** Agents of format 1 kept apart only the tenants that named a user. */
export function sayWhoIsApart(tables: StoredTables): void {
  tables.rewrite<{ node: { enforcement: object } }>("servers", (server) => ({
    ...server,
    node: { ...server.node, enforcement: { apart: "users", ...server.node.enforcement } },
  }));
}
