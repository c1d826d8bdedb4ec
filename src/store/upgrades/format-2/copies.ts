import type { StoredTables } from "../tables.js";

interface Placed {
  readonly unitId: number;
  readonly server: string;
}

/** Format 1 had a unit's home in its record, a move's other end in the move alone, and leftovers in a table of their own. */
export function recordCopies(tables: StoredTables): void {
  const copies = tables.table<Placed & { role: string }>("copies");
  const add = (role: string, copy: Placed): unknown =>
    copies.set(role === "home" ? String(copy.unitId) : `${role} ${copy.unitId}@${copy.server}`, { role, ...copy });
  tables.rewrite<{ id: number; server: string }>("units", ({ server, ...unit }) => {
    add("home", { unitId: unit.id, server });
    return unit;
  });
  const moves = tables.table<{ unitId: number; from: string; to: string; phase: string }>("migrations");
  for (const { unitId, from, to, phase } of moves.values()) {
    if (["done", "cancelled", "failed"].includes(phase)) continue;
    add("incoming", { unitId, server: copies.get(String(unitId))?.server === from ? to : from });
  }
  const leftovers = tables.table<Placed>("leftovers");
  for (const leftover of leftovers.values()) add("leftover", leftover);
  leftovers.clear();
}
